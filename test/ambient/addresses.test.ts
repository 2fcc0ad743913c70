import { expect, test } from "vitest";
import { parseManifests } from "../../core/index.ts";
import { manifest, planeOf, pod, put, service } from "../support/mesh.ts";
import { addressesOf, base64 } from "./address-support.ts";

const podNamed = (name, cluster = "Kubernetes") => `${cluster}//Pod/shop/${name}`;
const hostOf = (name, namespace = "shop") => `${namespace}/${name}.${namespace}.svc.cluster.local`;
const withSpec = (text, more) => text.replace("spec: {", `spec: { ${more},`);
const AMBIENT =
  "apiVersion: v1\nkind: Namespace\nmetadata: { name: shop, labels: { istio.io/dataplane-mode: ambient } }";

test("when serving, only the CNI's annotation captures a pod; offline, its namespace's label does too", () => {
  const manifests = [
    AMBIENT,
    pod("shop/annotated", "10.1.0.1").replace(
      "labels:",
      "annotations: { ambient.istio.io/redirection: enabled }, labels:",
    ),
    pod("shop/host", "10.1.0.2", "", { spec: "hostNetwork: true" }),
    pod("shop/opted-out", "10.1.0.3", "istio.io/dataplane-mode: none"),
    pod("shop/plain", "10.1.0.4"),
    pod("shop/sidecar", "10.1.0.5", "security.istio.io/tlsMode: istio"),
    manifest("Deployment", "shop/template", "template: { metadata: { labels: { app: till } } }"),
  ];
  const captured = (settings) =>
    Object.values(addressesOf(planeOf(manifests, settings))).flatMap((it) =>
      it.tunnelProtocol === "HBONE" ? it.name : [],
    );
  expect(captured({})).toEqual(["annotated"]);
  // Out of ambient mode, a pod is yet to be given a sidecar, which in this mesh takes HBONE too.
  expect(captured({ offline: true })).toEqual(["annotated", "opted-out", "plain", "template"]);
});

test("a template stands for its pods only until one is known", () => {
  const plane = planeOf([manifest("Deployment", "shop/till", "template: { spec: {} }")], { offline: true });
  expect(Object.keys(addressesOf(plane))).toEqual([podNamed("till")]);
  put(plane, [pod("shop/till-1", "10.1.0.1", "service.istio.io/workload-name: till")]);
  expect(Object.keys(addressesOf(plane))).toEqual([podNamed("till-1")]);
});

test("a pod needs an address, is unhealthy while it is deleted, and may share its node's address", () => {
  const addresses = addressesOf(
    planeOf([
      manifest("Pod", "shop/starting", "nodeName: node-a"),
      pod("shop/leaving", "10.1.0.1").replace("labels:", 'deletionTimestamp: "2026-01-01T00:00:00Z", labels:'),
      pod("shop/host", "10.9.0.1", "", { spec: "hostNetwork: true" }),
    ]),
  );
  expect(Object.keys(addresses)).toEqual([podNamed("host"), podNamed("leaving")]);
  expect(addresses[podNamed("leaving")].status).toBe("UNHEALTHY");
  expect(addresses[podNamed("host")].networkMode).toBe("HOST_NETWORK");
});

test("a WorkloadEntry that fails its probe is unhealthy, as it is for sidecars", () => {
  const metadata = 'annotations: { proxy.istio.io/health-checks-enabled: "true" }';
  const plane = planeOf([manifest("WorkloadEntry", "shop/vm", "address: 192.0.2.1", { metadata })]);
  expect(Object.values(addressesOf(plane))).toMatchObject([{ name: "vm", status: "UNHEALTHY" }]);
});

test("a slice puts a pod in a Service that does not select it", () => {
  const slice = manifest("EndpointSlice", "shop/manual-1", "", {
    metadata: "labels: { kubernetes.io/service-name: manual }",
    rest: "addressType: IPv4\nendpoints: [{ addresses: [10.1.0.1], targetRef: { kind: Pod, name: a } }]",
  });
  const plane = planeOf([
    manifest("Service", "shop/manual", "ports: [{ port: 80 }]"),
    pod("shop/a", "10.1.0.1"),
    slice,
  ]);
  expect(addressesOf(plane)[podNamed("a")].services).toEqual({
    [hostOf("manual")]: { ports: [{ servicePort: 80, targetPort: 80 }] },
  });
});

test.each([
  ["strict", "lenient"],
  ["lenient", "strict"],
])(
  "publishNotReadyAddresses stays with its own Service when both prefer a zone, and %s comes before %s (istio/istio#60422)",
  (...order) => {
    const plane = planeOf([]);
    for (const name of order) {
      const more = `trafficDistribution: PreferSameZone, publishNotReadyAddresses: ${name === "lenient"}`;
      put(plane, [withSpec(service(`shop/${name}`, `10.96.0.${name.length}`), more)]);
    }
    const addresses = addressesOf(plane);
    const nearby = { mode: "FAILOVER", routingPreference: ["NETWORK", "REGION", "ZONE"] };
    expect(addresses[hostOf("strict")].loadBalancing).toEqual(nearby);
    expect(addresses[hostOf("lenient")].loadBalancing).toEqual({ ...nearby, healthPolicy: "ALLOW_ALL" });
  },
);

test("clusters on one network share their workloads, and each dials its own cluster IPs", () => {
  const plane = planeOf([
    service("shop/till", "10.96.0.1"),
    service("kube-system/dns", "10.96.0.10"),
    pod("shop/a", "10.1.0.1", "app: till"),
  ]);
  const remote = [
    service("shop/till", "10.96.0.2"),
    service("shop/cart", "10.96.0.1"),
    service("kube-system/dns", "10.96.0.10"),
    pod("shop/a", "10.2.0.1", "app: till"),
  ];
  const { documents } = parseManifests(remote.join("\n---\n"));
  expect(plane.apply({ put: documents.map((it) => ({ ...it, cluster: "west" })) }).accepted).toBe(true);
  const [home, west] = [addressesOf(plane), addressesOf(plane, "west")];
  for (const cluster of ["Kubernetes", "west"]) {
    expect(home[podNamed("a", cluster)]).toMatchObject({ clusterId: cluster, services: { [hostOf("till")]: {} } });
    expect(west[podNamed("a", cluster)]).toEqual(home[podNamed("a", cluster)]);
  }
  expect(home[hostOf("till")].addresses).toEqual([{ address: base64(10, 96, 0, 1) }]);
  expect(west[hostOf("till")].addresses).toEqual([{ address: base64(10, 96, 0, 2) }]);
  expect(home[hostOf("cart")].addresses).toBeUndefined();
  expect(home[hostOf("till")].loadBalancing).toBeUndefined();
  expect(home[hostOf("dns", "kube-system")].loadBalancing).toEqual({ mode: "STRICT", routingPreference: ["CLUSTER"] });
});
