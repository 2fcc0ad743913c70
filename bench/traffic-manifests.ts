// The resources by which traffic enters the mesh, and those that tune one workload's proxy.
import type { App } from "./mesh.ts";

export const ISTIO = "networking.istio.io/v1";
export const GATEWAY_API = "gateway.networking.k8s.io/v1";
const EXTENSIONS = "extensions.istio.io/v1alpha1";
export const ROOT = "istio-system";

export const GATEWAY_POD = {
  name: "istio-ingressgateway-0",
  namespace: ROOT,
  address: "10.127.0.1",
  labels: { istio: "ingressgateway" },
};

export const manifest = (
  apiVersion: string,
  kind: string,
  name: string,
  namespace: string | undefined,
  spec: object,
) => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
  spec,
});

const ANY_NAMESPACE = { namespaces: { from: "All" } };
const PORTS = { http: 80, api: 8000, tls: 8443, tcp: 9000 };

/** One gateway, which each of the three APIs configures on ports of its own. */
export function gatewayManifests(): object[] {
  const { name, address, labels } = GATEWAY_POD;
  const ports = Object.entries({ ...PORTS, istio: 8080 }).map(([key, port]) => ({ name: `tcp-${key}`, port }));
  const listener = (key: keyof typeof PORTS, protocol: string) => ({
    name: key,
    port: PORTS[key],
    protocol,
    allowedRoutes: ANY_NAMESPACE,
  });
  return [
    {
      ...manifest("v1", "Pod", name, ROOT, { containers: [{ name: "istio-proxy", image: "proxy" }] }),
      metadata: { name, namespace: ROOT, labels },
      status: { phase: "Running", podIP: address, conditions: [{ type: "Ready", status: "True" }] },
    },
    manifest("v1", "Service", "istio-ingressgateway", ROOT, { clusterIP: "10.111.0.1", selector: labels, ports }),
    manifest(ISTIO, "Gateway", "classic", ROOT, {
      selector: labels,
      servers: [{ port: { name: "http", number: 8080, protocol: "HTTP" }, hosts: ["*.example.com"] }],
    }),
    manifest(GATEWAY_API, "GatewayClass", "public", undefined, { controllerName: "istio.io/gateway-controller" }),
    manifest(GATEWAY_API, "Gateway", "public", ROOT, {
      gatewayClassName: "public",
      addresses: [{ type: "Hostname", value: `istio-ingressgateway.${ROOT}.svc.cluster.local` }],
      allowedListeners: { namespaces: { from: "Same" } },
      listeners: [listener("api", "HTTP"), { ...listener("tls", "TLS"), tls: { mode: "Passthrough" } }],
    }),
    manifest(GATEWAY_API, "ListenerSet", "streams", ROOT, {
      parentRef: { name: "public" },
      listeners: [listener("tcp", "TCP")],
    }),
    manifest("networking.k8s.io/v1", "IngressClass", "istio", undefined, { controller: "istio.io/ingress-controller" }),
    manifest("telemetry.istio.io/v1", "Telemetry", "mesh", ROOT, {
      metrics: [{ providers: [{ name: "prometheus" }] }],
    }),
  ];
}

function entrances({ name, namespace, ports, published }: App): object[] {
  const host = `${name}.example.com`;
  const port = ports[0]?.port;
  const parentRefs = [{ name: "public", namespace: ROOT }];
  const rules = [{ backendRefs: [{ name, namespace, port }] }];
  switch (published) {
    case undefined:
      return [];
    case "VirtualService": {
      const http = [{ route: [{ destination: { host: name, port: { number: port } } }] }];
      return [manifest(ISTIO, published, host, namespace, { hosts: [host], gateways: [`${ROOT}/classic`], http })];
    }
    case "Ingress": {
      const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name, port: { number: port } } } }];
      const spec = { ingressClassName: "istio", rules: [{ host, http: { paths } }] };
      return [manifest("networking.k8s.io/v1", published, name, namespace, spec)];
    }
    case "TCPRoute":
      return [
        manifest(GATEWAY_API, published, name, ROOT, { parentRefs: [{ kind: "ListenerSet", name: "streams" }], rules }),
        manifest(GATEWAY_API, "ReferenceGrant", name, namespace, {
          from: [{ group: "gateway.networking.k8s.io", kind: published, namespace: ROOT }],
          to: [{ group: "", kind: "Service", name }],
        }),
      ];
    default:
      return [manifest(GATEWAY_API, published, name, namespace, { parentRefs, hostnames: [host], rules })];
  }
}

function tunings({ name, namespace, tuned }: App): object[] {
  const labels = { app: name };
  const selector = { matchLabels: labels };
  const own = (apiVersion: string, spec: object) => [manifest(apiVersion, tuned!, name, namespace, spec)];
  switch (tuned) {
    case undefined:
      return [];
    case "Telemetry":
      return own("telemetry.istio.io/v1", { selector, accessLogging: [{ providers: [{ name: "envoy" }] }] });
    case "WasmPlugin":
      return own(EXTENSIONS, { selector, url: "file:///plugins/audit.wasm" });
    case "TrafficExtension":
      return own(EXTENSIONS, { selector, lua: { inlineCode: "function envoy_on_request(request) end" } });
    case "EnvoyFilter": {
      const patch = { operation: "MERGE", value: { per_connection_buffer_limit_bytes: 65_536 } };
      const configPatches = [{ applyTo: "CLUSTER", match: { context: "SIDECAR_OUTBOUND" }, patch }];
      return own("networking.istio.io/v1alpha3", { workloadSelector: { labels }, configPatches });
    }
    case "BackendTLSPolicy":
      return own(GATEWAY_API, {
        targetRefs: [{ group: "", kind: "Service", name }],
        validation: { hostname: `${name}.example.com`, wellKnownCACertificates: "System" },
      });
  }
}

export const extraManifests = (app: App): object[] => [...entrances(app), ...tunings(app)];
