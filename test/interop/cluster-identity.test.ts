import { X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { IstioCertificateRequestSchema, IstioCertificateResponseSchema } from "../../core/index.ts";
import { ca, istioLayout, tlsLayout } from "../identity/authorities.ts";
import { bearer, CREATE_CERTIFICATE, leafOf, NEW_KEY, openssl, opensslVerify } from "../identity/support.ts";
import { signingRequest } from "../identity/support.ts";
import { ADS, request } from "../node/client.ts";
import { folder, writeFiles } from "../support/cli.ts";
import { eventually, LUFF, Network, REPOSITORY, startKubernetes } from "./harness/index.ts";

const SYSTEM = "istio-system";
const CART = "spiffe://cluster.local/ns/shop/sa/cart";
const DAY = 86_400_000;

let network, kubernetes, kubectl, kubeconfig, token;
const running = [];
let ports = 16_000;

const pod = (name) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, namespace: "shop" },
  spec: { serviceAccountName: "cart", containers: [{ name: "app", image: "app" }] },
});

const mint = async (...flags) => (await kubectl("create", "token", "cart", "-n", "shop", ...flags)).trim();
const boundTo = (name) => mint("--audience=istio-ca", "--bound-object-kind=Pod", `--bound-object-name=${name}`);

beforeAll(async () => {
  network = new Network();
  await network.start();
  kubernetes = await startKubernetes(network.hub);
  ({ kubectl } = kubernetes);
  kubeconfig = await kubernetes.admitLuff();
  await kubernetes.apply([
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } },
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "cart", namespace: "shop" } },
    ...["cart-1", "cart-2", "doomed"].map(pod),
  ]);
  token = await boundTo("cart-1");
});
afterAll(() => network?.close());

afterEach(async () => {
  await Promise.all(running.splice(0).map((program) => program.stop()));
  await kubectl("delete", "secrets,leases", "--all", "-n", SYSTEM);
  await kubectl("delete", "configmaps", "-A", "-l", "istio.io/config=true");
});

function launch(flags = [], env = {}) {
  const address = `127.0.0.1:${ports++}`;
  const off = ["grpc", "http", "monitoring", "webhook"].map((name) => `--${name}-addr=`);
  const command = [...LUFF, "serve", "--kubeconfig", kubeconfig, "--secure-grpc-addr", address, ...off, ...flags];
  const program = network.hub.spawn(command, { env });
  running.push(program);
  return { address, program };
}

async function start(flags = [], env = {}) {
  const server = launch(flags, env);
  await server.program.until(() => expect(server.program.logged("serving")).toHaveLength(1));
  return server;
}

async function refusedStart(flags = []) {
  const { program } = launch(flags);
  expect(await program.exited).toBe(1);
  return program.stderr.split("\n").at(-2);
}

const luff = (...args) => network.hub.run([...LUFF, ...args, "--kubeconfig", kubernetes.kubeconfig]);
const status = async (command = "status") => JSON.parse(await luff("ca", command, "-o", "json"));
const get = async (...args) => JSON.parse(await kubectl("get", ...args, "-o", "json"));

const recoded = (data, from, to) =>
  Object.fromEntries(Object.entries<string>(data).map(([key, text]) => [key, Buffer.from(text, from).toString(to)]));
const secret = async (name) => recoded((await get("secret", name, "-n", SYSTEM)).data, "base64", "utf8");
const putSecret = (name, texts, type = "Opaque") =>
  kubernetes.apply([
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name, namespace: SYSTEM },
      type,
      data: recoded(texts, "utf8", "base64"),
    },
  ]);

const copies = async (name) => (await get("configmaps", "-A", `--field-selector=metadata.name=${name}`)).items;

/** The text that every namespace of the mesh holds, once they agree. */
const published = (name = "istio-ca-root-cert", key = "root-cert.pem") =>
  eventually(async () => {
    const [found, namespaces] = await Promise.all([copies(name), get("namespaces")]);
    const wanted = namespaces.items.filter((it) => !it.metadata.deletionTimestamp).map((it) => it.metadata.name);
    const texts = new Map(found.map(({ metadata, data }) => [metadata.namespace, data[key]]));
    expect([...texts.keys()]).toEqual(wanted.filter((it) => !["kube-public", "kube-node-lease"].includes(it)));
    expect(new Set(texts.values()).size).toBe(1);
    return texts.get("shop") as string;
  });

async function call({ address }, roots, method, bytes, headers) {
  const input = JSON.stringify({ address, roots, method, headers, message: Buffer.from(bytes).toString("base64") });
  const program = join(import.meta.dirname, "scenarios/grpc-call.ts");
  return JSON.parse(await network.hub.run([process.execPath, program], { input }));
}

async function ask(server, roots, headers = bearer(token), { csr = signingRequest().csr, metadata = {} } = {}) {
  const bytes = toBinary(IstioCertificateRequestSchema, create(IstioCertificateRequestSchema, { csr, metadata }));
  const { message, ...outcome } = await call(server, roots, CREATE_CERTIFICATE, bytes, headers);
  const chain = message && fromBinary(IstioCertificateResponseSchema, Buffer.from(message, "base64")).certChain;
  return { ...outcome, chain };
}

async function expectIssued(answer, roots) {
  const { code, details, chain } = await answer;
  expect(code, details).toBe(0);
  expect(leafOf(chain).subjectAltName).toBe(`URI:${CART}`);
  expect(opensslVerify(chain, roots)).toBe(true);
  return chain;
}

test("replicas that start together agree on a root, and the leader keeps it in every namespace", async () => {
  const servers = await Promise.all([start(), start()]);
  const roots = await published();
  await Promise.all(servers.map((server) => expectIssued(ask(server, roots), roots)));
  expect(await secret("istio-ca-secret")).toMatchObject({ "ca-cert.pem": roots });
  expect(JSON.parse((await secret("luff-ca-state"))["identity.state"]).format).toBe(1);
  expect(existsSync(join(network.hub.folder, ".luff"))).toBe(false);

  const untouched = () => get("configmap", "istio-ca-root-cert", "-n", SYSTEM);
  const before = await untouched();
  await kubectl("create", "namespace", "late");
  await kubectl("delete", "configmap", "istio-ca-root-cert", "-n", "default");
  await kubectl("patch", "configmap", "istio-ca-root-cert", "-n", "shop", '-p={"data":{"root-cert.pem":"x"}}');
  expect(await published()).toBe(roots);
  expect(await untouched()).toEqual(before);
  expect(await copies("istio-ca-crl")).toEqual([]);
});

test("Kubernetes says whose a token is", async () => {
  const doomed = await boundTo("doomed");
  await kubectl("delete", "pod", "doomed", "-n", "shop");
  const server = await start(["--cluster-id", "west"]);
  const roots = await published();
  const outcome = async (headers) => {
    const { code, details } = await ask(server, roots, headers);
    return [code, details];
  };
  const refused = [16, "Kubernetes does not accept the token"];
  await expectIssued(ask(server, roots, { ...bearer(token), clusterid: "west" }), roots);
  await expectIssued(ask(server, roots, bearer((await luff("token", "shop/cart")).trim())), roots);
  expect(await outcome(bearer(doomed))).toEqual(refused);
  expect(await outcome(bearer(await mint()))).toEqual(refused);
  expect(await outcome({ ...bearer(token), clusterid: "east" })).toEqual([16, 'the mesh has no cluster "east"']);

  const claim = (name) => {
    const first = request({ node: { id: `sidecar~10.244.0.9~${name}.shop~shop.svc.cluster.local` } }).subarray(5);
    return call(server, roots, `${ADS}/DeltaAggregatedResources`, first, bearer(token));
  };
  expect(await claim("cart-1")).toMatchObject({ code: 0 });
  expect(await claim("cart-2")).toMatchObject({ code: 7, details: expect.stringContaining("not the pod") });
});

test("a node's ztunnel gets the certificates of the pods that run there", async () => {
  const on = (nodeName, name, namespace = "shop", serviceAccountName = name) => ({
    ...pod(name),
    metadata: { name, namespace },
    spec: { ...pod(name).spec, serviceAccountName, nodeName },
  });
  const account = (name, namespace) => ({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } });
  const ztunnel = on("n1", "ztunnel", SYSTEM);
  const accounts = [account("ztunnel", SYSTEM), account("far", "shop"), account("job", "shop")];
  await kubernetes.apply([...accounts, ztunnel, on("n1", "near", "shop", "cart"), on("n2", "far"), on("n1", "job")]);
  await kubectl("patch", "pod", "job", "-n", "shop", "--subresource=status", '-p={"status":{"phase":"Succeeded"}}');
  const issue = async (...flags) =>
    (await kubectl("create", "token", "ztunnel", "-n", SYSTEM, "--audience=istio-ca", ...flags)).trim();
  const binding = ["--bound-object-kind=Pod", "--bound-object-name=ztunnel"];
  const [server, own, unbound, near] = await Promise.all([start(), issue(...binding), issue(), boundTo("near")]);
  const roots = await published();
  const askFor = (name, credential) =>
    ask(server, roots, bearer(credential), { metadata: { ImpersonatedIdentity: CART.replace(/cart$/, name) } });
  const refusal = (why) => ({ code: 16, details: expect.stringContaining(why) });

  await expectIssued(askFor("cart", own), roots);
  expect(
    await Promise.all([askFor("cart", near), askFor("cart", unbound), askFor("far", own), askFor("job", own)]),
  ).toMatchObject(["not a trusted", "bound to a pod", "no pod runs as", "no pod runs as"].map(refusal));

  await kubectl("delete", "pod", "ztunnel", "-n", SYSTEM, "--force");
  await kubernetes.apply([ztunnel]);
  await expectIssued(askFor("cart", await issue(...binding)), roots);
});

test("a rotation waits for every namespace, reaches every replica and destroys no key", async () => {
  const flags = ["--cert-ttl", "4s"];
  const servers = await Promise.all([start(flags), start(flags)]);
  const old = await published();
  const { "ca-key.pem": oldKey } = await secret("istio-ca-secret");
  const patch = (namespace, body) =>
    kubectl("patch", "configmap", "istio-ca-root-cert", "-n", namespace, "--type=merge", "-p", JSON.stringify(body));
  await patch("default", { immutable: true });
  await patch("shop", { immutable: true, metadata: { finalizers: ["example.com/hold"] } });
  // A namespace that is being deleted takes no ConfigMap, and must hold nothing up.
  await kubectl("delete", "namespace", "late", "--wait=false", "--ignore-not-found");
  await kubectl("delete", "configmap", "istio-ca-root-cert", "-n", "late", "--ignore-not-found");

  const { until } = await status("rotate");
  await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(until) + 2500));
  expect(await status()).toMatchObject({ phase: "publishing" });
  expect(await luff("ca", "status")).toContain("also waits for the namespaces to have the new root");
  await patch("shop", { metadata: { finalizers: null } });

  await eventually(async () => expect(await status()).toMatchObject({ phase: "stable" }));
  await eventually(async () => expect(await published()).not.toContain(old));
  const roots = await published();
  for (const server of servers) {
    await eventually(async () => {
      const { chain } = await ask(server, roots);
      expect(chain.at(-1)).toBe(roots);
      expect(leafOf(chain).verify(new X509Certificate(roots).publicKey)).toBe(true);
    });
  }
  const kept = await secret("istio-ca-secret");
  expect(kept["ca-cert.pem"]).toBe(roots);
  expect(Object.values(kept)).toContain(oldKey);
});

test("a takeover keeps istiod's root, and a rotation allows for istiod's certificates", async () => {
  const [root, stranger] = [ca("istiod", undefined, { kind: NEW_KEY.rsa }), ca("stranger")];
  const istiods = ({ cert, key }) => ({ "ca-cert.pem": cert, "ca-key.pem": key, "cert-chain.pem": "", "key.pem": "" });
  expect(root.key).toContain("BEGIN RSA PRIVATE KEY");
  await putSecret("istio-ca-secret", istiods(root), "istio.io/ca-root");
  await expect(status()).rejects.toThrow("start Luff in this cluster first");
  const server = await start();
  await expectIssued(ask(server, root.cert), root.cert);
  expect(await published()).toBe(root.cert);
  expect(await secret("istio-ca-secret")).toEqual(istiods(root));

  expect(Date.parse((await status("rotate")).until)).toBeGreaterThan(Date.now() + 89 * DAY);
  await eventually(async () => expect(await published()).not.toBe(root.cert));
  expect(await secret("istio-ca-secret")).toMatchObject({ "ca-cert.pem": await published(), "ca-key.pem": root.key });

  await server.program.stop();
  await putSecret("istio-ca-secret", istiods(stranger), "istio.io/ca-root");
  expect(await refusedStart()).toContain("istio-ca-secret holds a root that Luff's state does not");
  expect(await secret("istio-ca-secret")).toMatchObject(istiods(stranger));
  await kubectl("delete", "secrets", "--all", "-n", SYSTEM);
  expect(await refusedStart()).toContain("shows a root whose key is in neither");
});

test("cacerts signs, from the Secret or a mount, and its revocation list is published", async () => {
  const root = ca("root");
  const [first, second, third] = ["first", "second", "third"].map((name) =>
    ca(name, root, { usage: "keyCertSign,cRLSign" }),
  );
  const config = "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=1\n";
  const cwd = folder({ config, index: "", cert: first.cert, key: first.key });
  const list = openssl(cwd, "ca", "-gencrl", "-config", "config", "-cert", "cert", "-keyfile", "key");
  await putSecret("cacerts", { ...istioLayout(first, root), "ca-crl.pem": "junk" });
  expect(await refusedStart()).toContain("cacerts/ca-crl.pem: it holds no revocation list");

  await putSecret("cacerts", { ...istioLayout(first, root), "ca-crl.pem": list });
  const mount = folder();
  const server = await start([], { ROOT_CA_DIR: mount });
  const signsWith = ({ cert }) =>
    eventually(async () => expect((await expectIssued(ask(server, root.cert), root.cert))[1]).toBe(cert));
  await signsWith(first);
  expect(await published()).toBe(root.cert);
  expect(await published("istio-ca-crl", "ca-crl.pem")).toBe(list);

  await putSecret("cacerts", tlsLayout(second, root));
  await signsWith(second);
  await eventually(async () => expect(await copies("istio-ca-crl")).toEqual([]));
  writeFiles(mount, istioLayout(third, root));
  await signsWith(third);
  await expect(secret("istio-ca-secret")).rejects.toThrow("not found");
});

test("a CertificateSigningRequest signer is sent only requests for the caller's own identity", async () => {
  await kubectl("apply", "-f", join(REPOSITORY, "deploy/csr-signer-rbac.yaml"));
  const root = ca("external");
  const signer = ca("signer", root);
  const extensions = "extendedKeyUsage=serverAuth,clientAuth\nauthorityKeyIdentifier=keyid\n";
  const cwd = folder({ roots: root.cert, cert: signer.cert, key: signer.key, extensions });
  let mode = "sign";
  let seen = 0;

  async function answer({ metadata, spec }) {
    seen++;
    writeFiles(cwd, { csr: Buffer.from(spec.request, "base64") });
    const flags = [
      "-CA",
      "cert",
      "-CAkey",
      "key",
      "-extfile",
      "extensions",
      "-copy_extensions",
      mode === "sign" ? "copy" : "none",
    ];
    const certificate = btoa(openssl(cwd, "x509", "-req", "-in", "csr", ...flags) + signer.cert);
    await kubectl(
      "patch",
      "csr",
      metadata.name,
      "--subresource=status",
      "-p",
      JSON.stringify({ status: { certificate } }),
    );
  }
  const signing = (async () => {
    while (mode !== "stop") {
      const approved = (await get("csr")).items.filter((it) => it.status.conditions && !it.status.certificate);
      for (const item of approved) await answer(item);
    }
  })();
  const stop = () => ((mode = "stop"), signing);
  onTestFinished(stop);

  const server = await start(["--csr-signer", "example.com/mesh", "--csr-roots", join(cwd, "roots")]);
  const asking = (...flags) => {
    const config = folder({ config: "[req]\ndistinguished_name=name\n[name]\n" });
    const { csr } = signingRequest([...NEW_KEY.p256, "-config", join(config, "config"), "-subj", "/", ...flags]);
    return ask(server, root.cert, bearer(token), { csr });
  };
  const own = ["-addext", `subjectAltName=critical,URI:${CART}`];
  expect((await expectIssued(asking(...own), root.cert)).slice(1)).toEqual([signer.cert, root.cert]);
  expect(await published()).toBe(root.cert);

  const before = seen;
  for (const flags of [
    [],
    ["-addext", `subjectAltName=URI:${CART.replace("cart", "bank")}`],
    ["-addext", `subjectAltName=URI:${CART},DNS:istiod.istio-system.svc`],
    [...own, "-addext", "basicConstraints=CA:TRUE"],
    [...own, "-subj", "/CN=admin"],
  ]) {
    expect(await asking(...flags)).toMatchObject({ code: 3 });
  }
  expect(seen).toBe(before);

  mode = "drop the name";
  expect(await asking(...own)).toMatchObject({ code: 14 });
  await stop();
  expect(await asking(...own)).toMatchObject({ code: 14 });
  expect(server.program.logged("certificate refused").slice(-2)).toMatchObject([
    { cause: expect.stringContaining("another key or identity") },
    { cause: expect.stringContaining("did not sign within") },
  ]);
  expect((await get("csr")).items).toEqual([]);
});

test("while the API server is away its tokens must wait, and Luff's own still work", async () => {
  const server = await start();
  const roots = await published();
  const [own, foreign] = await Promise.all([luff("token", "shop/cart"), luff("token", "shop/cart", "--mesh", "other")]);
  await kubernetes.stopServer();
  try {
    expect(await ask(server, roots)).toMatchObject({ code: 14 });
    await expectIssued(ask(server, roots, bearer(own.trim())), roots);
    expect(await ask(server, roots, bearer(foreign.trim()))).toMatchObject({ code: 16 });
  } finally {
    await kubernetes.startServer();
  }
  await eventually(() => expectIssued(ask(server, roots), roots));
});
