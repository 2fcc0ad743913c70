import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { secret, tlsSecret, withAuthority } from "../secrets/support.ts";
import { eventually, Mesh, Network, type PodSpec, Replica, startKubernetes } from "./harness/index.ts";
import { podManifest } from "./harness/pods.ts";

const { GATEWAY_API_SRC = "" } = process.env;
const API = "gateway.networking.k8s.io";

const EDGE: PodSpec = {
  name: "edge",
  namespace: "istio-system",
  address: "10.244.0.1",
  labels: { istio: "ingressgateway" },
  serviceAccount: "edge",
  gateway: true,
  sidecar: "delta",
  agent: "luff",
};
const backend = (name, n): PodSpec => ({
  name,
  namespace: "shop",
  address: `10.244.1.${n}`,
  labels: { app: name },
  ports: [8080],
});
const BACKENDS = [backend("till", 1), backend("cart", 2)];

const object = (apiVersion, kind, id, rest = {}) => {
  const [namespace, name] = id.split("/");
  return { apiVersion, kind, metadata: { name, namespace: namespace || undefined }, ...rest };
};
const service = (id, selector, ports, more = {}) => object("v1", "Service", id, { spec: { selector, ports, ...more } });
const path = (text, pathType, name, port) => ({ path: text, pathType, backend: { service: { name, port } } });
const ingress = (name, ingressClassName, spec) =>
  object("networking.k8s.io/v1", "Ingress", `shop/${name}`, { spec: { ingressClassName, ...spec } });

const { root, certificates } = withAuthority(({ root, issue }) => ({
  root,
  certificates: [1, 2, 3].map((n) =>
    issue("shop.test", { extensions: [`subjectAltName=DNS:shop.test,DNS:${n}.test`] }),
  ),
}));

/** Its workloads prove themselves with the cluster's tokens. */
class ClusterLuff extends Replica {
  kubectl;

  override command(_token, account) {
    const [namespace, name] = account.split("/");
    return this.kubectl("create", "token", name, "-n", namespace, "--audience=istio-ca");
  }
}

const mesh = new Mesh();
let kubernetes, kubectl, luff;

const get = async (...args) => JSON.parse(await kubectl("get", ...args, "-o", "json"));
const patchStatus = (kind, id, status) => {
  const [namespace, name] = id.split("/");
  return kubectl(
    "patch",
    kind,
    name,
    "-n",
    namespace,
    "--subresource=status",
    "--type=merge",
    "-p",
    JSON.stringify({ status }),
  );
};
const visit = (url) => mesh.host("till").request(url, { to: EDGE.address, tls: { ca: root } });
const presents = (n) =>
  eventually(async () => expect((await visit("https://shop.test:8443/foo/bar")).server).toContain(`${n}.test`));

beforeAll(async () => {
  const network = new Network();
  await network.start();
  kubernetes = await startKubernetes(network.hub);
  ({ kubectl } = kubernetes);
  luff = Object.assign(new ClusterLuff(network.hub, await kubernetes.admitLuff()), { kubectl });
  mesh.attach(network, luff);
  const pods = [EDGE, ...BACKENDS];
  const http = [{ name: "http", port: 80, targetPort: 8080 }];
  const paths = [
    path("/foo/bar", "Prefix", "till", { name: "http" }),
    path("/foo/bar/x", "Exact", "cart", { number: 80 }),
  ];
  await kubernetes.apply([
    object("v1", "Namespace", "/shop"),
    object("v1", "ServiceAccount", "istio-system/edge"),
    ...pods.map((pod) => JSON.parse(podManifest(pod))),
    ...BACKENDS.map(({ name, labels }) => service(`shop/${name}`, labels, http)),
    service(
      "istio-system/istio-ingressgateway",
      EDGE.labels,
      [...http, { name: "https", port: 443, targetPort: 8443 }],
      {
        type: "LoadBalancer",
      },
    ),
    object("networking.k8s.io/v1", "IngressClass", "/istio", { spec: { controller: "istio.io/ingress-controller" } }),
    ingress("shop", "istio", {
      tls: [{ hosts: ["shop.test"], secretName: "site" }],
      rules: [{ host: "shop.test", http: { paths } }],
    }),
    ingress("foreign", "nginx", { rules: [{ host: "foreign.test", http: { paths } }] }),
    tlsSecret("istio-system/site", certificates[0]),
    secret("shop/release", { release: "x".repeat(1000) }, { type: "helm.sh/release.v1" }),
  ]);
  await Promise.all([
    luff.start(),
    ...pods.map((pod) => mesh.addHost(pod)),
    ...pods.map((pod) => patchStatus("pod", `${pod.namespace}/${pod.name}`, JSON.parse(podManifest(pod)).status)),
  ]);
  const { data } = await eventually(() => get("configmap", "istio-ca-root-cert", "-n", "istio-system"));
  mkdirSync(dirname(luff.rootCert), { recursive: true });
  writeFileSync(luff.rootCert, data["root-cert.pem"]);
  await (await mesh.startSidecar(EDGE)).ready();
});
afterEach(async ({ task }) => {
  if (task.result?.state === "fail") console.error(luff.log.slice(-15).join("\n"));
  await mesh.expectSettled();
});
afterAll(() => mesh.close());

test("an Ingress routes by whole segments, and another controller's not at all", async () => {
  const expected = {
    "shop.test:8080/foo/bar": "till",
    "shop.test:8080/foo/bar/baz?a": "till",
    "shop.test:8080/foo/barbaz": "status 404",
    "shop.test:8080/foo/bar/x": "cart",
    "shop.test:8080/foo/bar/x/": "till",
    "foreign.test:8080/foo/bar": "status 404",
  };
  const outcomes = await Promise.all(
    Object.keys(expected).map(async (url) => [url, (await visit(`http://${url}`)).outcome]),
  );
  expect(Object.fromEntries(outcomes)).toEqual(expected);
});

test("a gateway gets its key once it may list Secrets, follows a rotation, and outlasts a bad one", async () => {
  expect(luff.log.join()).toContain("may not list its namespace's Secrets");
  expect((await visit("https://shop.test:8443/foo/bar")).outcome).toBe("closed");
  const scope = ["-n", "istio-system"];
  await kubectl("create", "role", "sds", ...scope, "--verb=list", "--resource=secrets");
  await kubectl("create", "rolebinding", "sds", ...scope, "--role=sds", "--serviceaccount=istio-system:edge");
  await presents(1);

  await kubernetes.apply([tlsSecret("istio-system/site", { ...certificates[1], key: certificates[2].key })]);
  const reports = () => luff.log.filter((line) => line.includes("Secret istio-system/site cannot be used"));
  await eventually(() => expect(reports()).toHaveLength(1));
  await presents(1);
  await kubernetes.apply([tlsSecret("istio-system/site", certificates[1])]);
  await presents(2);
  expect(reports()).toHaveLength(1);
  expect(luff.log.join()).not.toMatch(/PRIVATE|LS0tLS1/);
});

test("an Ingress reports the gateway's address, and another controller's is left alone", async () => {
  const addresses = async (name) => (await get("ingress", name, "-n", "shop")).status.loadBalancer.ingress;
  for (const wanted of [[{ ip: "192.0.2.7" }], undefined]) {
    await patchStatus("service", "istio-system/istio-ingressgateway", { loadBalancer: { ingress: wanted ?? null } });
    await eventually(async () => expect(await addresses("shop")).toEqual(wanted));
    expect(await addresses("foreign")).toBeUndefined();
  }
});

describe.skipIf(!GATEWAY_API_SRC)("once Gateway API's CRDs appear (needs GATEWAY_API_SRC)", () => {
  const conditionOf = ({ conditions }, type) => conditions.find((it) => it.type === type);
  const route = (more = {}) =>
    object(`${API}/v1`, "HTTPRoute", "shop/till", {
      spec: {
        parentRefs: [{ name: "door", namespace: "istio-system" }, { name: "elsewhere" }],
        rules: [{ backendRefs: [{ name: "till", port: 80 }] }],
        ...more,
      },
    });
  const readRoute = () => get("httproute", "till", "-n", "shop");

  beforeAll(async () => {
    await kubectl("apply", "--server-side", "-f", join(GATEWAY_API_SRC, "config/crd/standard"));
    await eventually(() => kubectl("wait", "--for=condition=Established", "crd", "--all"));
  });

  test("the built-in class is made, accepted, and made again if it is deleted", async () => {
    const accepted = () =>
      eventually(async () =>
        expect(conditionOf((await get("gatewayclass", "istio")).status, "Accepted").status).toBe("True"),
      );
    await accepted();
    await kubectl("delete", "gatewayclass", "istio");
    await accepted();
  });

  test("statuses are written beside another controller's, and then left alone", async () => {
    const tls = { certificateRefs: [{ name: "site", namespace: "shop" }] };
    const listener = { name: "a", hostname: "3.test", port: 443, protocol: "HTTPS", tls };
    const spec = {
      gatewayClassName: "istio",
      addresses: [{ type: "Hostname", value: "istio-ingressgateway.istio-system.svc.cluster.local" }],
      listeners: [{ ...listener, allowedRoutes: { namespaces: { from: "All" } } }],
    };
    await kubernetes.apply([
      object(`${API}/v1`, "Gateway", "istio-system/door", { spec }),
      route(),
      tlsSecret("shop/site", certificates[2]),
    ]);
    const readGateway = () => get(`gateways.${API}`, "door", "-n", "istio-system");
    const resolves = (reason) =>
      eventually(async () =>
        expect(conditionOf((await readGateway()).status.listeners[0], "ResolvedRefs").reason).toBe(reason),
      );
    await resolves("RefNotPermitted");
    const grant = {
      from: [{ group: API, kind: "Gateway", namespace: "istio-system" }],
      to: [{ group: "", kind: "Secret" }],
    };
    await kubernetes.apply([object(`${API}/v1`, "ReferenceGrant", "shop/site", { spec: grant })]);
    await resolves("ResolvedRefs");
    await eventually(async () => expect((await visit("https://3.test:8443/")).outcome).toBe("till"));

    const [own] = (await readRoute()).status.parents;
    const since = {
      ...own,
      conditions: own.conditions.map((it) => ({ ...it, lastTransitionTime: "2020-01-01T00:00:00Z" })),
    };
    const theirs = {
      ...since,
      controllerName: "example.com/other",
      parentRef: { group: API, kind: "Gateway", name: "elsewhere" },
    };
    await patchStatus("httproute", "shop/till", { parents: [theirs, since] });
    await kubernetes.apply([route({ hostnames: ["3.test"] })]);
    const renewed = { ...since, conditions: since.conditions.map((it) => ({ ...it, observedGeneration: 2 })) };
    await eventually(async () => expect((await readRoute()).status.parents).toEqual([theirs, renewed]));

    // Writes go in order, so once a later one has landed, any that was still due has too.
    const patches = async () =>
      (await kubectl("get", "--raw=/metrics"))
        .split("\n")
        .filter((line) => /^apiserver_request_total.*"(gateways|httproutes)".*"PATCH"/.test(line));
    const before = await patches();
    await kubectl("annotate", "ingress", "foreign", "-n", "shop", "kubernetes.io/ingress.class=istio");
    await patchStatus("ingress", "shop/foreign", { loadBalancer: { ingress: [{ ip: "192.0.2.9" }] } });
    await eventually(async () =>
      expect((await get("ingress", "foreign", "-n", "shop")).status.loadBalancer).toEqual({}),
    );
    expect(before).not.toEqual([]);
    expect(await patches()).toEqual(before);
    expect(luff.logged("write failed")).toEqual([]);
  });
});
