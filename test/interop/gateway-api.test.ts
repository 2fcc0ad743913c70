// What the conformance manifests leave untried.
import { expect, test } from "vitest";
import { eventually, type PodSpec, useMesh } from "./harness/index.ts";
import { outsider, scenario, server } from "./scenarios/cast.ts";
import { authority } from "./scenarios/origination.ts";

const DOOR: PodSpec = {
  name: "door",
  namespace: "app",
  address: "10.244.2.1",
  labels: { app: "door" },
  serviceAccount: "door-istio",
  gateway: true,
  sidecar: "delta",
  agent: "luff",
};

const mesh = useMesh({
  files: [scenario("gateway-api.yaml")],
  pods: [DOOR, server(1), server(2)],
  hosts: [outsider("visitor", "192.0.2.1")],
});

const corp = await authority("CN=corp");
const visit = (url: string, options = {}) => mesh.host("visitor").request(url, { to: DOOR.address, ...options });
const outcome = async (url: string, options = {}) => (await visit(url, options)).outcome;

const write = (apiVersion: string, kind: string, body: object) =>
  mesh.luff.write(
    `${kind}.json`,
    JSON.stringify({ apiVersion, kind, metadata: { name: "corp", namespace: "app" }, ...body }),
  );

test.each([
  ["/page?q=1", "/under/page?q=1"],
  ["/a+b", "/"],
  ["/a+b/page", "/page"],
  ["/a+bc", "/under/a+bc"],
  ["/whole/page?q=1", "/a\\0?q=1"],
])("rewrites %s to %s", async (path, rewritten) => {
  expect((await visit(`http://paths.test:8080${path}`)).seen).toMatchObject({ path: rewritten });
});

test("redirects a prefix to the root with one slash", async () => {
  const { status, headers } = await visit("http://paths.test:8080/moved/page");
  expect([status, headers?.location]).toEqual([302, "http://paths.test:8080/page"]);
});

test("sets headers with a percent sign, with a variable, and Host", async () => {
  expect((await visit("http://shop.test:8080/")).seen).toMatchObject({
    authority: "inner.test",
    headers: { "x-sale": "50% off", "x-from": "192.0.2.1" },
  });
});

test.each([
  [2, "v1"],
  [3, "status 503"],
])("retries twice, so that %i failures give %s", async (times, expected) => {
  const headers = { "x-echo-tag": `retry ${times}`, "x-echo-status": "503", "x-echo-times": String(times) };
  expect(await outcome("http://shop.test:8080/", { headers })).toBe(expected);
});

test("matches each alternative of a gRPC method's pattern", async () => {
  const methods = ["Get", "List", "Put"].map((method) => outcome(`h2c://rpc.test:8080/shop.Till/${method}`));
  expect(await Promise.all(methods)).toEqual(["v2", "v2", "status 404"]);
});

test("sends no connection to a backend with no weight", async () => {
  expect([await outcome("tcp://door.test:7000"), await outcome("tcp://door.test:7001")]).toEqual(["v2", "closed"]);
});

test("ends TLS once the certificate exists, and routes each name by its own TLSRoute", async () => {
  expect(await outcome("tcps://one.corp.test:8443")).toMatch(/ECONNREFUSED/);
  const { cert, key } = await corp.issue("*.corp.test");
  write("v1", "Secret", { stringData: { "tls.crt": cert, "tls.key": key } });
  const to = (name: string) => outcome(`tcps://${name}.corp.test:8443`, { tls: { ca: corp.root } });
  await eventually(async () => expect(await to("one")).toBe("v1"));
  expect([await to("two"), await to("three")]).toEqual(["v2", "closed"]);
});

test("a BackendTLSPolicy refuses a server whose certificate is for another name", async () => {
  await mesh.host("v1").serveTls({ port: 8443, ...(await corp.issue("till.corp.test")) });
  write("v1", "ConfigMap", { data: { "ca.crt": corp.root } });
  const expecting = (hostname: string) =>
    write("gateway.networking.k8s.io/v1", "BackendTLSPolicy", {
      spec: {
        targetRefs: [{ group: "", kind: "Service", name: "v1", sectionName: "http-tls" }],
        validation: { hostname, caCertificateRefs: [{ group: "", kind: "ConfigMap", name: "corp" }] },
      },
    });
  expecting("till.corp.test");
  await eventually(async () => expect((await visit("http://shop.test:8080/tls")).seen?.sni).toBe("till.corp.test"));
  expecting("vault.corp.test");
  await eventually(async () => expect(await outcome("http://shop.test:8080/tls")).toBe("status 503"));
  const cluster = "outbound|8443||v1.app.svc.cluster.local";
  expect(await mesh.envoy("door").clusterStat(cluster, "ssl.fail_verify_san")).toBeGreaterThan(0);
});
