import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { eventually, NOWHERE, useMesh } from "./harness/index.ts";
import { outsider, server } from "./scenarios/cast.ts";
import { ALICE, enforce, expectSoon, resource } from "./scenarios/identity.ts";
import { callApi, MUTUAL_PORT, originate, startApi } from "./scenarios/origination.ts";

const at = (locality: string, labels: object) => ({ labels: { ...labels, "istio-locality": locality } });
const CLIENT = { ...ALICE, ...at("east.a", { app: "client", version: "v3" }), ports: [8100] };
const SERVERS = ["east.a", "east.b", "west.c"].map((locality, index) =>
  server(index + 1, at(locality, { app: "echo", version: `v${index + 1}` })),
);

const mesh = useMesh({ files: [], pods: [CLIENT, ...SERVERS], hosts: [outsider("outside", "192.0.2.1")] });

const ECHO = "10.96.0.1";
const echo = (more?: object) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name: "echo", namespace: "app" },
  spec: { clusterIP: ECHO, selector: { app: "echo" }, ports: [{ name: "http", port: 80 }], ...more },
});
const rule = (trafficPolicy: object, host = "echo") => resource("DestinationRule", "app/rule", { host, trafficPolicy });
const reach = (headers = {}) => mesh.host("alice").reach("http://echo", { to: ECHO, headers });
const outlierDetection = { consecutive5xxErrors: 1, baseEjectionTime: "1h", maxEjectionPercent: 100 };
const localityLbSetting = (setting: object) => ({ loadBalancer: { localityLbSetting: setting } });

describe("locality", () => {
  test("keeps to the caller's zone, and fails over to its region and then beyond", async () => {
    await enforce(mesh, echo(), rule({ outlierDetection }));
    await expectSoon(reach, ["v1"]);
    for (const [failing, next] of [
      ["v1", "v2"],
      ["v2", "v3"],
    ]) {
      await reach({ "x-echo-status": "500", "x-echo-at": failing });
      await expectSoon(reach, [next]);
    }
  });

  test("prefers the endpoints that share a label with the caller", async () => {
    await enforce(mesh, echo(), rule({ outlierDetection, ...localityLbSetting({ failoverPriority: ["version"] }) }));
    await expectSoon(reach, ["v3"]);
  });

  test("distributes by weight, and sends nothing elsewhere", async () => {
    await enforce(
      mesh,
      echo(),
      rule(localityLbSetting({ distribute: [{ from: "east/*", to: { "east/b": 80, west: 20 } }] })),
    );
    await expectSoon(reach, ["v2", "v3"]);
    const { v2 } = await mesh.host("alice").tally("http://echo", 100, { to: ECHO });
    expect(Math.abs(v2 - 80)).toBeLessThanOrEqual(2);
  });

  test("follows a Service's trafficDistribution", async () => {
    await enforce(mesh, echo({ trafficDistribution: "PreferSameZone" }));
    await expectSoon(reach, ["v1"]);
  });
});

test("a retry budget refuses the retries beyond it", async () => {
  const http = [
    { route: [{ destination: { host: "echo" } }], retries: { attempts: 1, retryOn: "5xx", backoff: "1ms" } },
  ];
  const retrying = {
    ...resource("VirtualService", "app/echo", { hosts: ["echo"], http }),
    apiVersion: "networking.istio.io/v1",
  };
  let tags = 0;
  async function attemptsOfTen() {
    const headers = { "x-echo-status": "500", "x-echo-tag": `budget-${++tags}`, "x-echo-hold": "yes" };
    const attempts = async () => (await mesh.host("v1").seen(headers["x-echo-tag"])).length;
    const replies = Array.from({ length: 10 }, () => mesh.host("alice").request("http://echo", { to: ECHO, headers }));
    await eventually(async () => expect(await attempts()).toBe(10));
    let ended = false;
    const all = Promise.all(replies).then(() => (ended = true));
    await eventually(async () => {
      await mesh.host("v1").release();
      expect(ended).toBe(true);
    });
    await all;
    return attempts();
  }
  const only = echo({ selector: { version: "v1" } });
  await enforce(mesh, only, retrying);
  await expectSoon(reach, ["v1"]);
  await eventually(async () => expect(await attemptsOfTen()).toBe(20));
  await enforce(mesh, only, retrying, rule({ retryBudget: { percent: 0, minRetryConcurrency: 2 } }));
  await eventually(async () => expect(await attemptsOfTen()).toBe(12));
});

describe("on the way out", () => {
  /** Answers as the echo application does, with the first line that it was sent in place of its name. */
  const FIRST_LINE = `
    net.createServer((socket) => socket.on("error", () => {}).once("data", (data) => {
      const [host] = data.toString().split("\\r\\n");
      socket.end((host.startsWith("CONNECT") ? "HTTP/1.1 200 OK\\r\\n\\r\\n" : "") + JSON.stringify({ host }));
    })).listen(3128, () => console.log("listening"));
  `;
  const PROXY = "198.51.100.1";
  const proxy = resource("ServiceEntry", "app/proxy", {
    hosts: ["proxy.test"],
    addresses: [PROXY],
    ports: [{ name: "tcp", number: 3128, protocol: "TCP" }],
    resolution: "STATIC",
    endpoints: [{ address: "192.0.2.1" }],
  });
  const firstLine = async () => (await mesh.host("alice").request(`tcp://${PROXY}:3128`)).outcome;

  beforeAll(async () => {
    const program = mesh.host("outside").spawn([process.execPath, "-e", FIRST_LINE]);
    await program.until(() => assert.match(program.stdout, /listening/));
  });

  test("the PROXY protocol names the caller", async () => {
    await enforce(mesh, proxy, rule({ proxyProtocol: { version: "V1" } }, "proxy.test"));
    await eventually(async () => expect(await firstLine()).toMatch(`PROXY TCP4 ${CLIENT.address} ${PROXY} `));
  });

  test("a tunnel asks for its target", async () => {
    await enforce(mesh, proxy, rule({ tunnel: { targetHost: "bank.test", targetPort: 443 } }, "proxy.test"));
    await expectSoon(firstLine, "CONNECT bank.test:443 HTTP/1.1");
  });

  test("a Secret gives TLS its certificate, but only for a sidecar that the rule selects", async () => {
    const { caCertificates, client } = await startApi(mesh);
    const files = { "ca.crt": caCertificates, "tls.crt": client.clientCertificate, "tls.key": client.privateKey };
    const data = Object.fromEntries(Object.entries(files).map(([key, path]) => [key, readFileSync(path, "base64")]));
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "corp", namespace: "app" }, data };
    const [entry, open] = originate(mesh, MUTUAL_PORT, { mode: "MUTUAL", credentialName: "corp" }) as [
      object,
      { spec: object },
    ];
    const selecting = { ...open, spec: { ...open.spec, workloadSelector: { matchLabels: { app: "client" } } } };
    await enforce(mesh, secret, entry, selecting);
    await expectSoon(() => callApi(mesh, "alice"), {
      outcome: "outside",
      sni: "api.corp.test",
      client: "DNS:client.corp.test",
    });
    await enforce(mesh, secret, entry, open);
    await expectSoon(() => callApi(mesh, "alice"), { outcome: "status 503" });
  });
});

// Every name under localhost resolves to the proxy's own host, without a query.
test.each([
  ["HTTP", "http", { authority: "a.localhost:8100" }],
  ["HTTP2", "h2c", { protocol: "h2c" }],
  ["TLS", "tls", { sni: "a.localhost" }],
])("DYNAMIC_DNS resolves the name that %s asks for", async (protocol, scheme, seen) => {
  const ports = [{ name: "main", number: 8100, protocol }];
  await enforce(
    mesh,
    resource("ServiceEntry", "app/any", { hosts: ["*.localhost"], ports, resolution: "DYNAMIC_DNS" }),
  );
  await eventually(async () => {
    const reply = await mesh.host("alice").request(`${scheme}://a.localhost:8100`, { to: NOWHERE });
    expect(reply.seen).toMatchObject({ host: "alice", ...seen });
  });
});
