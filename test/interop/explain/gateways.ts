// The two ways into a mesh, and a way out.
import { nearPath, PATHS } from "./aims.ts";
import { API, DOOR, DOOR_SERVICE, EDGE_SERVICE, EGRESS_PORT, manifest, PORTS } from "./cast.ts";
import type { Draft, Keys } from "./draft.ts";
import * as gatewayApi from "./gateway-api.ts";
import { httpRoutes, streamRoute } from "./virtual-services.ts";

/** The names that visitors ask for. */
export const SITES = ["shop.corp.test", "bank.corp.test", "own.corp.test"];

function frontOf({ namespace, name, address, selector }, ...more: object[]) {
  const ports = ["http", "tls", "tcp"].map((it) => ({ name: it, port: PORTS[it][0], targetPort: PORTS[it][1] }));
  return manifest("Service", `${namespace}/${name}`, {
    spec: { clusterIP: address, selector, ports: [...ports, ...more] },
  });
}

const secret = (namespace: string, { certificate }: Keys) =>
  manifest("Secret", `${namespace}/corp`, { stringData: { "tls.crt": certificate.cert, "tls.key": certificate.key } });

const server = (number: number, protocol: string, hosts: string[], tls?: object) => ({
  port: { number, protocol, name: `${protocol}-${number}-${hosts[0].replaceAll(/\W/g, "")}`.toLowerCase() },
  hosts,
  tls,
});

export function istioGateway(draft: Draft, keys: Keys): object[] {
  const { dice } = draft;
  const hosts = () => dice.pick(["*"], ["*.corp.test"], ["*.corp.test"], ["shop/*.corp.test"], SITES.slice(0, 2));
  const servers = [
    server(80, "HTTP", hosts()),
    dice.maybe(0.2, () => server(80, "HTTP", ["bank.corp.test"], { httpsRedirect: true })),
    dice.maybe(0.9, () => server(443, "HTTPS", hosts(), { mode: "SIMPLE", credentialName: "corp" })),
    dice.maybe(0.7, () => server(443, "TLS", ["own.corp.test"], { mode: "PASSTHROUGH" })),
    dice.maybe(0.8, () => server(9000, "TCP", ["*"])),
  ].filter(Boolean);
  const bound = (id: string, host: string, routes: object) =>
    manifest("VirtualService", id, { spec: { hosts: [host], gateways: ["istio-system/edge"], ...routes } });
  const site = (id: string, host: string) => bound(id, host, { http: httpRoutes(draft, EDGE_SERVICE.host) });
  return [
    frontOf(EDGE_SERVICE, { name: "https-egress", port: EGRESS_PORT }),
    dice.maybe(draft.hasAddresses ? 0.9 : 1, () => secret("istio-system", keys)),
    manifest("Gateway", "istio-system/edge", { spec: { selector: { istio: "ingressgateway" }, servers } }),
    site("shop/site", dice.pick("shop.corp.test", "*.corp.test", "*")),
    site("bank/site", dice.pick("bank.corp.test", "bank.corp.test", "shop.corp.test", "*.corp.test")),
    bound("shop/streams", "own.corp.test", {
      tls: [{ match: [{ sniHosts: ["own.corp.test"] }], route: streamRoute(draft, undefined, 443) }],
      tcp: [{ match: [{ port: 9000 }], route: streamRoute(draft, undefined, 9000) }],
    }),
  ];
}

/** It shares the port with Istio's Gateway. */
export function ingress({ dice, aims }: Draft): object {
  const paths = dice.among(3, PATHS).map((path) => {
    aims.add(EDGE_SERVICE.host, { path: nearPath(dice, path) });
    const service = {
      name: dice.pick("web", "cart", "stock"),
      port: dice.pick<object>({ number: 80 }, { name: "other" }),
    };
    return { path, pathType: dice.pick("Prefix", "Exact", "ImplementationSpecific"), backend: { service } };
  });
  const spec = { rules: [{ host: dice.pick(...SITES, undefined), http: { paths } }] };
  return manifest("Ingress", "shop/old", { spec }, { annotations: { "kubernetes.io/ingress.class": "istio" } });
}

/** Sidecars send the API's plain HTTP to the gateway over mutual TLS, and it passes that on. */
export function egressGateway(draft: Draft): object[] {
  const { host } = EDGE_SERVICE;
  const servers = [server(EGRESS_PORT, "HTTPS", [API.host], { mode: "ISTIO_MUTUAL" })];
  const leg = (gateway: string, to: string, number: number) => ({
    match: [{ gateways: [gateway] }],
    route: [{ destination: { host: to, port: { number } } }],
  });
  const http = [leg("mesh", host, EGRESS_PORT), leg("istio-system/egress", API.host, draft.dice.pick(80, 443))];
  const tls = { mode: draft.dice.pick("ISTIO_MUTUAL", "ISTIO_MUTUAL", "ISTIO_MUTUAL", "DISABLE"), sni: API.host };
  return [
    manifest("Gateway", "istio-system/egress", { spec: { selector: { istio: "ingressgateway" }, servers } }),
    manifest("DestinationRule", "istio-system/egress", { spec: { host, trafficPolicy: { tls } } }),
    manifest("VirtualService", "shop/egress", {
      spec: { hosts: [API.host], gateways: ["mesh", "istio-system/egress"], http },
    }),
  ];
}

export function kubernetesGateway(draft: Draft, keys: Keys): object[] {
  const { dice } = draft;
  const listener = (name: string, port: number, protocol: string, rest?: object) => ({
    name,
    port,
    protocol,
    allowedRoutes: { namespaces: { from: dice.pick("All", "All", "All", "Same") } },
    ...rest,
  });
  const hostname = () => dice.pick(undefined, "*.corp.test", "*.corp.test", "shop.corp.test");
  const listeners = [
    listener("http", 80, "HTTP", { hostname: hostname() }),
    dice.maybe(0.3, () => listener("bank", 80, "HTTP", { hostname: "bank.corp.test" })),
    listener("https", 443, "HTTPS", { hostname: hostname(), tls: { certificateRefs: [{ name: "corp" }] } }),
    dice.maybe(0.7, () => listener("own", 443, "TLS", { hostname: "own.corp.test", tls: { mode: "Passthrough" } })),
    listener("tcp", 9000, "TCP"),
  ].filter(Boolean);
  const parent = (sectionName?: string) => ({ parentRefs: [{ name: "door", namespace: "shop", sectionName }] });
  const site = (id: string, ...hosts) => {
    const host = dice.pick(...hosts);
    const attachment = { ...parent(dice.maybe(0.2, () => dice.pick("http", "https"))), hostnames: host && [host] };
    return gatewayApi.httpRoute(draft, id, attachment, DOOR_SERVICE.host);
  };
  // Without this, the pod runs under an account that may not read the certificate.
  const annotations = dice.maybe(0.9, () => ({ "gateway.istio.io/service-account": DOOR.serviceAccount }));
  const from = ["HTTPRoute", "TCPRoute", "TLSRoute"].flatMap((kind) =>
    ["shop", "bank"].map((namespace) => ({ group: "gateway.networking.k8s.io", kind, namespace })),
  );
  const grant = (namespace: string) =>
    manifest("gateway-api/ReferenceGrant", `${namespace}/open`, {
      spec: { from, to: [{ group: "", kind: "Service" }] },
    });
  return [
    frontOf(DOOR_SERVICE),
    secret("shop", keys),
    manifest("gateway-api/Gateway", "shop/door", { spec: { gatewayClassName: "istio", listeners } }, { annotations }),
    site("shop/site", undefined, "shop.corp.test", "*.corp.test"),
    site("bank/site", "bank.corp.test", "shop.corp.test", undefined),
    gatewayApi.streamRoute(draft, "TCPRoute", "shop/door", parent("tcp")),
    gatewayApi.streamRoute(draft, "TLSRoute", "shop/door", { ...parent("own"), hostnames: ["own.corp.test"] }),
    ...["shop", "bank", "farm"].filter(() => dice.chance(0.85)).map(grant),
  ];
}
