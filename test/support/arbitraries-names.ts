import * as fc from "fast-check";

// So few names, ports and addresses that random resources keep meeting and colliding.

export const pick = (...values) => fc.constantFrom(...values);
export const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
/** Present about one time in four. */
export const seldom = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, arbitrary);
export const some = (arbitrary, maxLength, selector = JSON.stringify) =>
  fc.uniqueArray(arbitrary, { minLength: 1, maxLength, selector });

export const namespace = pick("shop", "shop", "shop", "bank", "bank", "istio-system");
export const serviceName = pick("till", "cart");
export const podName = pick("pod-a", "pod-b", "pod-c");
export const nodeName = pick("node-a", "node-b");
export const ruleName = pick("one", "two");
export const subsetName = pick("v1", "v2");
export const portNumber = pick(80, 80, 8080, 443, 3306);
export const targetPort = pick(8080, 9090);
export const podAddress = pick("10.1.0.1", "10.1.0.2", "10.1.0.3", "10.1.0.4");
export const virtualAddress = pick("10.96.0.1", "10.96.0.2", "10.96.0.3", "10.96.0.4", "fd00:96::1");

export const labels = fc.record({ app: serviceName, version: maybe(subsetName) });
export const selector = fc.oneof(fc.record({ app: serviceName }), fc.record({ version: subsetName }));

export const serviceHost = fc
  .tuple(serviceName, pick("shop", "shop", "bank"))
  .map(([name, space]) => `${name}.${space}.svc.cluster.local`);
export const outsideHost = pick("api.corp.test", "db.eu.corp.test");
export const wildcardHost = pick("*.corp.test", "*.eu.corp.test");
export const exactHost = fc.oneof(serviceName, serviceHost, outsideHost);
export const hostPattern = fc.oneof(
  { arbitrary: exactHost, weight: 3 },
  wildcardHost,
  pick("*.shop.svc.cluster.local", "*.local"),
);

export const exportTo = seldom(pick(["*"], ["."], ["shop"], ["bank"], ["bank", "istio-system"]));

/** Two times only, so that many resources tie. */
const creationTimestamp = maybe(pick("2024-01-01T00:00:00Z", "2024-06-01T00:00:00Z"));

/** A manifest as JSON would give it: plain objects, and no undefined values. */
export const manifest = (apiVersion, kind, metadata, body = {}) =>
  fc
    .record({
      apiVersion: fc.constant(apiVersion),
      kind: fc.constant(kind),
      metadata: fc.record({ creationTimestamp, ...metadata }),
      ...body,
    })
    .map((value) => JSON.parse(JSON.stringify(value)));

/** Proxies whose pods come and go. The last is never registered under its name, but may be found by its address. */
export const SIDECARS = [
  { namespace: "shop", name: "pod-a", address: "10.1.0.1", labels: { app: "till", version: "v1" } },
  { namespace: "shop", name: "pod-b", address: "10.1.0.2", labels: { app: "till", version: "v1" }, cluster: "east" },
  { namespace: "bank", name: "pod-a", address: "10.1.0.3", labels: { app: "cart" }, metadata: { DNS_CAPTURE: "true" } },
  { namespace: "shop", name: "vm", address: "10.2.0.1", labels: {}, metadata: { ENABLE_HBONE: "true" } },
  { namespace: "bank", name: "stranger", address: "10.1.0.4", labels: { app: "cart", version: "v2" }, cluster: "west" },
];

const INGRESS = {
  namespace: "shop",
  name: "door",
  address: "10.3.0.1",
  labels: { istio: "ingressgateway", app: "cart" },
};
export const GATEWAYS = [SIDECARS[0], INGRESS].map((identity) => ({ ...identity, role: "router" as const }));
export const PROXIES = [...SIDECARS, ...GATEWAYS];
