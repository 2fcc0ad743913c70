/** The cluster that Istio's conversion test assumes around each of its cases. */
import { ca } from "../identity/authorities.ts";

const SERVICES = {
  default: `httpbin httpbin-second httpbin-wildcard httpbin-other httpbin-zero httpbin-mirror httpbin-foo httpbin-alt
    httpbin-bad foo-svc example echo echo-1 echo-2 echo-port svc4 not-found`,
  "istio-system": "istio-ingressgateway httpbin istiod echo",
  apple: "httpbin-apple",
  banana: "httpbin-banana",
  cert: "httpbin",
  service: "my-svc",
  "allowed-1": "a-example b-example svc1 svc2",
  "allowed-2": "a-example svc2 svc3",
  "group-namespace1": "httpbin",
  "group-namespace2": "httpbin",
};

const PORTS = { http: 80, tcp: 34_000, "tcp-other": 34_001 };

const object = (apiVersion, kind, id, body, metadata = {}) => {
  const [namespace, name] = id.split("/");
  return { apiVersion, kind, metadata: { namespace, name, ...metadata }, ...body };
};

function service(namespace, name) {
  const id = `${namespace}/${name}`;
  const ingress = name === "istio-ingressgateway";
  const ports = Object.entries({ ...PORTS, ...(ingress && { https: 443 }) });
  const target = (port) => (port === 80 ? 8080 : port);
  return [
    object("v1", "Service", id, {
      spec: {
        ports: ports.map(([name, port]) => ({ name, port, targetPort: target(port) })),
        ...(ingress && { type: "LoadBalancer" }),
      },
      ...(ingress && { status: { loadBalancer: { ingress: [{ ip: "1.2.3.4" }] } } }),
    }),
    object(
      "discovery.k8s.io/v1",
      "EndpointSlice",
      id,
      {
        addressType: "IPv4",
        ports: ports.map(([name, port]) => ({ name, port: target(port) })),
        endpoints: [{ addresses: ["10.0.0.1"] }],
      },
      { labels: { "kubernetes.io/service-name": name } },
    ),
  ];
}

const entry = (namespace, host) =>
  object("networking.istio.io/v1", "ServiceEntry", `${namespace}/assumed-${host}`, {
    spec: {
      hosts: [host],
      resolution: "DNS",
      ports: Object.entries(PORTS).map(([name, number]) => ({ name, number, protocol: "TCP" })),
    },
  });

function credentials() {
  const { cert, key } = ca("corpus", undefined, { usage: "keyCertSign,digitalSignature" });
  const pair = { "tls.crt": cert, "tls.key": key };
  const secret = (id, stringData) => object("v1", "Secret", id, { stringData });
  const configMap = (id, data) => object("v1", "ConfigMap", id, { data });
  return [
    ...`istio-system/my-cert istio-system/my-cert-http2 ns2/ns2-cert ns3/ns3-cert ns4/ns4-cert cert/cert
      bookinfo/bookinfo-secret bookinfo/another-secret`
      .split(/\s+/)
      .map((id) => secret(id, pair)),
    secret("istio-system/my-cert-http", { ...pair, "ca.crt": cert }),
    secret("istio-system/malformed", { "tls.crt": "no certificate", "tls.key": "no key" }),
    configMap("istio-system/my-cert-http", { "ca.crt": cert }),
    configMap("default/auth-cert", { "ca.crt": cert }),
    configMap("istio-system/malformed-trustbundle", { "ca.crt": "no certificate" }),
    configMap("istio-system/malformed", { other: "text" }),
    configMap("default/malformed", { other: "text" }),
  ];
}

export const assumedObjects = () => [
  ...Object.entries(SERVICES).flatMap(([namespace, names]) =>
    names.split(/\s+/).flatMap((name) => service(namespace, name)),
  ),
  entry("istio-system", "example.com"),
  entry("default", "google.com"),
  ...credentials(),
];

export const namespacesOf = (values) =>
  [...new Set(values.flatMap(({ metadata }) => metadata.namespace ?? []))].map((name: string) => ({
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name, labels: { "istio.io/test-name-part": name.split("-")[0] } },
  }));
