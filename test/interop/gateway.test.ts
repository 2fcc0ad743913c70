import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { SignJWT } from "jose";
import { beforeAll, describe, expect, test } from "vitest";
import { keySet, newKey } from "../jwt/support.ts";
import { eventually, NOWHERE, type PodSpec, useMesh } from "./harness/index.ts";
import { outsider, scenario, server } from "./scenarios/cast.ts";
import { ALICE, spiffeId, V1 } from "./scenarios/identity.ts";
import { authority } from "./scenarios/origination.ts";

const EDGE: PodSpec = {
  name: "edge",
  namespace: "istio-system",
  address: "10.244.2.1",
  labels: { istio: "ingressgateway", "gateway.networking.k8s.io/gateway-name": "front" },
  serviceAccount: "edge",
  gateway: true,
  sidecar: "delta",
  agent: "luff",
};

const mesh = useMesh({
  files: [scenario("gateway.yaml")],
  pods: [EDGE, ALICE, V1, server(2)],
  hosts: [outsider("visitor", "192.0.2.1"), outsider("outside", "192.0.2.2")],
});

const visit = (url: string, options = {}) => mesh.host("visitor").request(url, { to: EDGE.address, ...options });
const outcome = async (url: string, options = {}) => (await visit(url, options)).outcome;
const soon = (url: string, expected: string, options = {}) =>
  eventually(async () => expect(await outcome(url, options)).toBe(expected));
const write = (name: string, ...resources: object[]) =>
  mesh.luff.write(name, resources.map((it) => JSON.stringify(it)).join("\n---\n"));

const istio = (kind: string, name: string, spec: object) => ({
  apiVersion: `${kind === "Gateway" ? "networking" : "security"}.istio.io/v1`,
  kind,
  metadata: { name, namespace: "istio-system" },
  spec,
});

const REFUSED = /^(closed|error: .*alert)/s;

describe("without TLS", () => {
  test("routes by host on the Service's target port, and reaches a sidecar as itself", async () => {
    const { outcome: host, seen } = await visit("http://shop.corp.test:8080/v1");
    expect(host).toBe("v1");
    expect(seen?.headers).toMatchObject({
      "x-forwarded-for": "192.0.2.1",
      "x-forwarded-client-cert": expect.stringContaining(`URI=${spiffeId(EDGE)}`),
    });
    expect(await outcome("h2c://shop.corp.test:8080/")).toBe("v2");
    expect(await outcome("http://nobody.corp.test:8080/")).toBe("status 404");
  });

  test("another namespace's routes join a host before its catch-all, unless the server keeps them out", async () => {
    expect(await outcome("http://shop.corp.test:8080/team")).toBe("status 202");
    expect(await outcome("http://private.corp.test:8080/team")).toBe("v2");
  });

  test("redirects to HTTPS", async () => {
    const { status, headers } = await visit("http://moved.corp.test:8080/a?b", {
      headers: { host: "moved.corp.test" },
    });
    expect([status, headers?.location]).toEqual([301, "https://moved.corp.test/a?b"]);
  });

  test("carries TCP, on the address that it is bound to", async () => {
    expect((await visit("tcp://db.corp.test:7000")).seen).toMatchObject({ host: "v2", port: 9090, protocol: "tcp" });
    expect(await outcome("tcp://db.corp.test:7001")).toMatch(/ECONNREFUSED/);
    expect((await mesh.host("edge").request("tcp://127.0.0.1:7001")).outcome).toBe("v2");
  });
});

describe("with TLS", () => {
  let corp: Awaited<ReturnType<typeof authority>>;
  let friend: object;
  let stranger: object;
  const trusting = (client = {}) => ({ tls: { ca: corp.root, ...client } });

  beforeAll(async () => {
    corp = await authority("CN=corp");
    friend = await corp.issue("friend.corp.test");
    stranger = await (await authority("CN=stranger")).issue("friend.corp.test");
    const file = (name: string, pem: string) => {
      writeFileSync(join(mesh.host("edge").folder, name), pem);
      return join(mesh.host("edge").folder, name);
    };
    const secret = async (name: string) => {
      const { cert, key } = await corp.issue(`${name}.corp.test`);
      const stringData = { "tls.crt": cert, "tls.key": key, "ca.crt": corp.root };
      return { apiVersion: "v1", kind: "Secret", metadata: { name, namespace: "istio-system" }, stringData };
    };
    const mounted = await corp.issue("files.corp.test");
    const files = {
      serverCertificate: file("cert.pem", mounted.cert),
      privateKey: file("key.pem", mounted.key),
      caCertificates: file("roots.pem", corp.root),
    };
    const settings = {
      shop: { mode: "SIMPLE" },
      modern: { mode: "SIMPLE", minProtocolVersion: "TLSV1_3" },
      mutual: { mode: "MUTUAL", subjectAltNames: ["friend.corp.test"] },
      optional: { mode: "OPTIONAL_MUTUAL" },
      db: { mode: "SIMPLE" },
    };
    const on = (name: string, tls: object) => ({
      port: { number: 443, name, protocol: name === "db" ? "TLS" : "HTTPS" },
      hosts: [`${name}.corp.test`],
      tls,
    });
    const servers = [
      ...Object.entries(settings).map(([name, tls]) => on(name, { ...tls, credentialName: name })),
      on("files", { mode: "MUTUAL", ...files }),
    ];
    const secrets = await Promise.all(Object.keys(settings).map(secret));
    write("tls.yaml", ...secrets, istio("Gateway", "secure", { selector: EDGE.labels, servers }));
    await soon("https://shop.corp.test:8443/", "v2", trusting());
  });

  test("shows each name's own certificate, over HTTP/1.1 and HTTP/2", async () => {
    expect(await visit("h2://modern.corp.test:8443/", trusting())).toMatchObject({
      outcome: "v2",
      server: "DNS:modern.corp.test",
      seen: { headers: { "x-forwarded-proto": "https" } },
    });
    expect(await outcome("https://modern.corp.test:8443/", trusting({ maxVersion: "TLSv1.2" }))).toMatch(REFUSED);
    expect(await outcome("https://unknown.corp.test:8443/")).toBe("closed");
  });

  test.for(["mutual", "files"])("%s: lets in only a client of its own authority", async (name) => {
    const url = `https://${name}.corp.test:8443/`;
    const { seen } = await visit(url, { ...trusting(friend), headers: { "x-forwarded-client-cert": "DNS=forged" } });
    expect(seen?.headers?.["x-forwarded-client-cert"]).toMatch(/^(?!.*forged).*DNS=friend\.corp\.test/);
    expect(await outcome(url, trusting())).toMatch(REFUSED);
    expect(await outcome(url, trusting(stranger))).toMatch(REFUSED);
  });

  test("checks a client's name", async () => {
    expect(await outcome("https://mutual.corp.test:8443/", trusting(await corp.issue("other.corp.test")))).toMatch(
      REFUSED,
    );
  });

  test("a server's routes cannot be reached through another's certificate", async () => {
    expect(await outcome("https://mutual.corp.test:8443/", { tls: { servername: "shop.corp.test" } })).toBe(
      "status 404",
    );
  });

  test("OPTIONAL_MUTUAL takes no certificate or a valid one", async () => {
    const url = "https://optional.corp.test:8443/";
    expect([await outcome(url, trusting()), await outcome(url, trusting(friend))]).toEqual(["v2", "v2"]);
    expect(await outcome(url, trusting(stranger))).toMatch(REFUSED);
  });

  test("ends TLS for a TCP service, and passes it through by name on the same port", async () => {
    expect((await visit("tcps://db.corp.test:8443", trusting())).seen).toMatchObject({ host: "v2", protocol: "tcp" });
    expect((await visit("tls://own.corp.test:8443")).seen).toMatchObject({ host: "v2", sni: "own.corp.test" });
  });
});

describe("for the mesh's own workloads", () => {
  test("an egress gateway takes mutual TLS from a sidecar, and no plaintext", async () => {
    const { seen } = await mesh.host("alice").request("http://api.outside.test/", { to: NOWHERE });
    expect(seen).toMatchObject({ host: "outside", source: EDGE.address });
    expect(seen?.headers?.["x-forwarded-client-cert"]).toContain(`URI=${spiffeId(ALICE)}`);
    expect(await outcome("http://api.outside.test:9443/")).toBe("closed");
    expect(await outcome("https://api.outside.test:9443/")).toMatch(REFUSED);
  });

  test("AUTO_PASSTHROUGH carries a sidecar's mutual TLS to the endpoints that demand it", async () => {
    const alice = mesh.host("alice");
    expect(await alice.reach("http://far.corp.test/", { to: NOWHERE })).toEqual(["v1"]);
    const { seen } = await alice.request("http://far.corp.test/", { to: NOWHERE });
    expect(seen?.headers?.["x-forwarded-client-cert"]).toContain(`URI=${spiffeId(ALICE)}`);
    const servername = "outbound_.80_._.echo.app.svc.cluster.local";
    expect(await outcome("https://far.corp.test:15443/", { tls: { servername } })).toBe("closed");
  });
});

describe("with policies", () => {
  const url = "http://shop.corp.test:8080/";
  const targetRefs = [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "front" }];

  test("routes by the claims of a verified token, and never by a header", async () => {
    const { kid, alg, privateKey, jwk } = newKey("one");
    const bearing = async (groups: string[]) => {
      const token = await new SignJWT({ iss: "corp", groups }).setProtectedHeader({ kid, alg }).sign(privateKey);
      return { headers: { authorization: `Bearer ${token}` } };
    };
    const jwtRules = [{ issuer: "corp", jwks: keySet(jwk) }];
    write("jwt.yaml", istio("RequestAuthentication", "jwt", { targetRefs, jwtRules }));
    await soon(url, "v1", await bearing(["staff", "testers"]));
    expect(await outcome(url, await bearing(["staff"]))).toBe("v2");
    expect(await outcome(url, { headers: { groups: "testers" } })).toBe("v2");
    expect(await outcome(url, { headers: { authorization: "Bearer forged" } })).toBe("status 401");
  });

  const rules = [{ from: [{ source: { remoteIpBlocks: ["203.0.113.7"] } }] }];
  const forwarded = { headers: { "x-forwarded-for": "203.0.113.7" } };
  const topology = (gatewayTopology: object) =>
    write("mesh.yaml", {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "istio", namespace: "istio-system" },
      data: { mesh: JSON.stringify({ defaultConfig: { gatewayTopology } }) },
    });

  test("authorizes requests and connections, and believes X-Forwarded-For only behind a trusted proxy", async () => {
    write("allow.yaml", istio("AuthorizationPolicy", "allow", { selector: { matchLabels: EDGE.labels }, rules }));
    await soon(url, "status 403", forwarded);
    await soon("tcp://db.corp.test:7000", "closed");
    topology({ numTrustedProxies: 1 });
    await soon(url, "v2", forwarded);
    expect(await outcome(url)).toBe("status 403");
  });

  test("takes the client's address from the PROXY protocol", async () => {
    write("allow.yaml", istio("AuthorizationPolicy", "allow", { targetRefs, rules }));
    topology({ proxyProtocol: {} });
    const from = (address: string) => ({ preamble: `PROXY TCP4 ${address} ${EDGE.address} 1234 80\r\n` });
    await soon(url, "v2", from("203.0.113.7"));
    await soon("tcp://db.corp.test:7000", "v2", from("203.0.113.7"));
    expect(await outcome(url, from("203.0.113.8"))).toBe("status 403");
    expect(await outcome(url, forwarded)).toBe("closed");
  });
});
