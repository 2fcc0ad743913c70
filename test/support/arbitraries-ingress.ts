import * as fc from "fast-check";
import * as any from "./arbitraries-names.ts";
import { manifest, maybe, pick, seldom, some } from "./arbitraries-names.ts";
import { FIXED } from "./fixed-credentials.ts";

const secretName = pick("site", "other");
const host = fc.oneof(any.outsideHost, any.wildcardHost);

const backend = fc.record({
  service: fc.record({
    name: any.serviceName,
    port: fc.oneof(fc.record({ number: any.portNumber }), pick({ name: "http" }, { name: "http-a" })),
  }),
});

const path = fc.record({
  path: pick("/", "/a", "/a/", "/a/b", "/a/*", "/a?b", "//"),
  pathType: pick("Prefix", "Prefix", "Exact", "ImplementationSpecific"),
  backend,
});

const classAnnotation = pick("istio", "istio", "nginx").map((name) => ({ "kubernetes.io/ingress.class": name }));

export const Ingress = manifest(
  "networking.k8s.io/v1",
  "Ingress",
  { name: any.ruleName, namespace: any.namespace, annotations: fc.option(classAnnotation, { nil: undefined }) },
  {
    spec: fc.record({
      ingressClassName: maybe(pick("istio")),
      defaultBackend: seldom(backend),
      rules: some(fc.record({ host: maybe(host), http: fc.record({ paths: some(path, 3) }) }), 2),
      tls: maybe(some(fc.record({ hosts: maybe(some(host, 2)), secretName: maybe(secretName) }), 2)),
    }),
  },
);

export const IngressClass = manifest(
  "networking.k8s.io/v1",
  "IngressClass",
  { name: pick("istio") },
  { spec: fc.record({ controller: pick("istio.io/ingress-controller", "example.com/other") }) },
);

const { chain, key } = FIXED;

export const Secret = manifest(
  "v1",
  "Secret",
  { name: fc.oneof(secretName, pick("site-cacert")), namespace: any.namespace },
  {
    stringData: pick(
      { "tls.crt": chain, "tls.key": key },
      { cert: chain, key, cacert: chain },
      { "tls.crt": chain, "tls.key": "lost" },
      { "ca.crt": chain },
      { password: "unread" },
    ),
  },
);

export const RootsConfigMap = manifest(
  "v1",
  "ConfigMap",
  { name: pick("roots"), namespace: any.namespace },
  { data: pick({ "ca.crt": chain }, { "ca.crt": "lost" }) },
);
