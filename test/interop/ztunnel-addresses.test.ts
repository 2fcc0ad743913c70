import { describe, expect, test } from "vitest";
import { eventually, useMesh, ZTUNNEL } from "./harness/index.ts";
import { ambient, nodeZtunnel } from "./scenarios/ambient.ts";
import { scenario, server } from "./scenarios/cast.ts";
import { ALICE, V1 } from "./scenarios/identity.ts";

const object = (apiVersion, kind, name, rest, labels?) =>
  JSON.stringify({ apiVersion, kind, metadata: { name, namespace: "app", labels }, ...rest });

const service = (name, clusterIP, more) =>
  object("v1", "Service", name, {
    spec: { clusterIP, ports: [{ name: "http", port: 80, targetPort: 8080 }], ...more },
  });

describe.skipIf(!ZTUNNEL)("addresses in ztunnel (ZTUNNEL_BIN)", () => {
  const node = nodeZtunnel(1);
  const v2 = server(2, { ready: false });
  const mesh = useMesh({
    files: [scenario("echo.yaml")],
    pods: [ambient(ALICE, "stock", node), ambient(V1, "stock", node), node, v2],
  });
  const expectReach = (to, hosts) =>
    eventually(async () => expect(await mesh.host("alice").reach("http://echo", { to })).toEqual(hosts));

  test("an unready pod takes traffic for as long as its Service publishes it", async () => {
    for (const publishNotReadyAddresses of [false, true, false]) {
      mesh.luff.write(
        "more.yaml",
        service("all", "10.96.0.50", { selector: { app: "echo" }, publishNotReadyAddresses }),
      );
      await expectReach("10.96.0.50", publishNotReadyAddresses ? ["v1", "v2"] : ["v1"]);
    }
  });

  test("a podless endpoint and a pod that a ServiceEntry selects are reached", async () => {
    const endpoints = {
      addressType: "IPv4",
      ports: [{ name: "http", port: 8080 }],
      endpoints: [{ addresses: [v2.address] }],
    };
    const spec = {
      hosts: ["legacy.example.test"],
      addresses: ["10.96.1.7"],
      ports: [{ name: "http", number: 80, protocol: "HTTP", targetPort: 8080 }],
      resolution: "STATIC",
      workloadSelector: { labels: { version: "v1" } },
    };
    const manifests = [
      service("manual", "10.96.0.51", {}),
      object("discovery.k8s.io/v1", "EndpointSlice", "manual", endpoints, { "kubernetes.io/service-name": "manual" }),
      object("networking.istio.io/v1", "ServiceEntry", "legacy", { spec }),
    ];
    mesh.luff.write("more.yaml", manifests.join("\n---\n"));
    await expectReach("10.96.0.51", ["v2"]);
    await expectReach("10.96.1.7", ["v1"]);
  });

  test("a ServiceEntry with a CIDR block reaches its endpoints as they change", async () => {
    const ports = [{ name: "http", number: 80, protocol: "HTTP", targetPort: 8080 }];
    for (const { name, address } of [V1, v2]) {
      const endpoints = [{ address }];
      const spec = { hosts: ["range.test"], addresses: ["10.96.2.0/24"], ports, resolution: "STATIC", endpoints };
      mesh.luff.write("more.yaml", object("networking.istio.io/v1", "ServiceEntry", "range", { spec }));
      await expectReach("10.96.2.7", [name]);
    }
  });
});
