/**
 * Istio's analyzer inputs. Each analyzer there sees its file alone and unvalidated, so many of the resources are ones
 * that a cluster would refuse. Those rows say how the file is made valid, which leaves the planted fault as it is.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CODES, ControlPlane, parseManifests } from "../../core/index.ts";

const { ISTIO_SRC } = process.env;

const each = (kind, edit) => (values) =>
  values.filter((it) => it.kind === kind).forEach((it) => edit(it.spec ?? (it.spec = {}), it));
const namePorts = (ports) => ports?.forEach((port, index) => (port.name = `${port.name ?? "p"}-${index}`));
const SERVER = { port: { number: 80, name: "http", protocol: "HTTP" }, hosts: ["elsewhere.test"] };

const transports = each("Service", ({ ports }) => ports.forEach((port) => delete port.protocol));
const portNames = each("Service", ({ ports }) => namePorts(ports));
const serverNames = each("Gateway", ({ servers }) => namePorts(servers.map(({ port }) => port)));
const servers = each("Gateway", (spec) => (spec.servers ??= [SERVER]));
const egress = each("Sidecar", (spec) => (spec.egress ??= [{ hosts: ["./*"] }]));
const routes = each("VirtualService", (spec) => {
  spec.http ??= [{ directResponse: { status: 200 } }];
  for (const route of spec.http) route.route &&= route.route.filter(({ destination }) => destination);
});
const noListener = each("EnvoyFilter", ({ configPatches }) =>
  configPatches.forEach(({ match }) => delete match?.listener),
);

/** Istio adds its ingress gateway to every case. */
const ingressGateway = (values) => {
  const [metadata, labels] = [{ name: "istio-ingressgateway", namespace: "istio-system" }, { istio: "ingressgateway" }];
  const ports = [80, 443, 31_400, 15_443].map((port) => ({ name: `tcp-${port}`, port }));
  values.push(
    { apiVersion: "v1", kind: "Pod", metadata: { ...metadata, labels } },
    { apiVersion: "v1", kind: "Service", metadata, spec: { selector: labels, ports } },
  );
};

const dnsCapture = (values) => {
  const data = { mesh: 'defaultConfig: { proxyMetadata: { ISTIO_META_DNS_CAPTURE: "true" } }' };
  values.push({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "istio", namespace: "istio-system" }, data });
};

const [LIVE, tested] = [{ offline: false }, (...names) => names.map((name) => `testing-service-${name}`)];

/** Istio's code, the file, Luff's code, and exactly the resources that it is reported on. */
// oxfmt-ignore
const CASES = [
  [101, "gateway-no-workload", "unmatched-selector", ["httpbin-gateway"], [servers]],
  [101, "sidecar-selector", "unmatched-selector", ["maps-to-nonexistent", "other/maps-to-different-ns"]],
  [101, "telemetry-selector", "unmatched-selector", ["maps-to-nonexistent", "other/maps-to-different-ns"]],
  [101, "virtualservice_destinationrules", "missing-subset", ["reviews-bogussubset", "reviews-mirror-bogussubset"]],
  [101, "virtualservice_gateways", "missing-gateway", ["httpbin-bogus"], [routes, servers]],
  [101, "virtualservice_kubernetes_gateways", "missing-gateway", ["my-vs", "my-vs-host-mismatch"]],
  [101, "virtualservice_destinationhosts", "missing-port", ["reviews-bogusport"]],
  [101, "virtualservice_destinationhosts", "missing-host", [
    "reviews-bogushost", "reviews-bookinfo-other", "reviews-mirror-bogushost", "istio-system/cross-namespace-details",
    "hello/hello-export-to-bogus",
    // Istio lets these pass. A wildcard entry gives no cluster for a name within it, and the rest route hosts that do not exist.
    "reviews-bookinfo-eu", "istio-system/cross-namespace", "banana/banana-details", "hello1/hello", "hello2/hello",
  ], [routes, transports]],
  [101, "authorizationpolicies", "missing-namespace", ["httpbin/httpbin-bogus-ns", "httpbin/httpbin-bogus-not-ns"]],
  [101, "destinationrule-simple-destination-credentialname-selector", "missing-secret", ["db-tls"]],
  [102, "injection", "not-injected", ["bar"]],
  [103, "injection", "missing-sidecar", ["noninjectedpod"], [], LIVE],
  [106, "conflicting-gateways-invalid-port", "invalid", ["alpha", "beta"]],
  [106, "deprecation", "unknown-field", ["istio-system/istio-multicluster-egressgateway"]],
  [107, "misannotated", "misplaced-annotation", ["grafana-test", "fortio-deploy", "staging"]],
  // Istio does not look at an Ingress.
  [108, "misannotated", "unknown-annotation", ["httpbin", "gateway"]],
  // Istio names both sides of a clash, and Luff the one that loses.
  [109, "virtualservice_conflictingmeshgatewayhosts", "ignored-duplicate", ["foo/productpage", "foo/ratings", "bar/ratings", "team4/ratings"]],
  // Not `productpage-d`, where the more specific wildcard wins, as it is meant to.
  [109, "virtualservice_conflictingmeshgatewayhosts_with_exportto", "ignored-duplicate", ["foo/productpage", "bar/productpage-c"]],
  [110, "sidecar-selector", "ignored-duplicate", ["dupe-2", "overlap-2"]],
  [111, "sidecar-default-selector", "ignored-duplicate", ["ns2/has-conflict-2"]],
  [112, "virtualservice_destinationhosts", "ambiguous-port", ["reviews-2port-missing"], [transports]],
  [116, "deployment-multi-service", "protocol-conflict", ["bookinfo/details-tcp-v1", "bookinfo/productpage-tcp-v1", "bookinfo/conflicting-ports-2"], [transports]],
  [137, "deployment-multi-service", "protocol-conflict", ["bookinfo/details-tcp-v1", "bookinfo/productpage-tcp-v1", "bookinfo/conflicting-ports-2"], [transports]],
  [116, "deployment-service-no-selector", "protocol-conflict", []],
  [118, "service-no-port-name", "undeclared-protocol", ["my-namespace2/my-service2"]],
  [118, "service-no-port-name", "undeclared-protocol", ["my-namespace1/my-service1", "my-namespace2/my-service2"], [portNames]],
  [118, "service-no-port-name-system-namespace", "undeclared-protocol", [], [portNames]],
  [118, "service-port-name", "undeclared-protocol", []],
  [123, "injection", "injection-conflict", ["busted", "multi-ns-1", "multi-ns-2", "multi-ns-3"]],
  [125, "misannotated", "invalid-annotation", ["invalid-annotations"]],
  [127, "authorizationpolicies", "unmatched-selector", ["istio-system/meshwide-httpbin-v1", "httpbin-empty/httpbin-empty-namespace-wide", "httpbin/httpbin-nopods", "test-ambient/no-workload"]],
  [128, "destinationrule-simple-destination", "unverified-server", ["db-tls"]],
  [128, "destinationrule-mutual-destination", "unverified-server", ["db-mtls"]],
  [128, "destinationrule-simple-destination-credentialname-selector", "unverified-server", []],
  [128, "destinationrule-with-ca", "unverified-server", []],
  [129, "destinationrule-simple-port", "unverified-server", ["db-tls"]],
  [129, "destinationrule-mutual-port", "unverified-server", ["db-mtls"]],
  [129, "destinationrule-compound-simple-mutual", "unverified-server", ["db-mtls"]],
  [130, "virtualservice_dupmatches", "shadowed-route", ["foo/sample-foo-cluster01", "duplicate-match", "duplicate-tcp-match", "duplicate-empty-tcp", "none/tls-routing"]],
  [131, "virtualservice_dupmatches", "shadowed-match", ["almost-duplicate-match", "almost-duplicate-tcp-match", "none/tls-routing-almostmatch"]],
  [131, "virtualservice_overlappingmatches", "shadowed-route", ["overlapping-in-two-matches"]],
  // Istio misses that the prefix `/` takes the exact path `/`.
  [131, "virtualservice_overlappingmatches", "shadowed-match", ["non-method-get", "overlapping-in-single-match", "overlapping-mathes-with-different-methods", "uri-with-prefix-exact"]],
  [132, "virtualservice_host_not_found_gateway", "unserved-host", tested("02-test-01", "02-test-02", "02-test-03")],
  [132, "virtualservice_host_not_found_gateway_beta", "unserved-host", tested("02-test-01", "02-test-02", "02-test-03", "03-test-04"), [serverNames]],
  [132, "virtualservice_host_not_found_gateway_with_ns_prefix", "unserved-host", tested("01-test-01")],
  [134, "serviceentry-missing-addresses-protocol", "unaddressed-entry", ["03", "04", "07"].map((it) => `service-entry-test-${it}`)],
  [134, "serviceentry-missing-addresses-protocol", "unaddressed-entry", [], [dnsCapture]],
  [134, "serviceentry-address-required-lowercase", "unaddressed-entry", ["address-missing-lowercase"]],
  [134, "serviceentry-address-required-uppercase", "unaddressed-entry", ["address-missing-uppercase"]],
  [135, "misannotated", "deprecated-annotation", ["fortio-deploy"]],
  [137, "deployment-multi-service-different-ns", "protocol-conflict", [], [transports]],
  [138, "gateway-duplicate-certificate", "shared-certificate", ["01", "02", "03"].map((it) => `istio-system/gateway-02-test-${it}`)],
  [140, "virtualservice_route_rule_no_effects_ingress", "bypassed-route", tested("01-test-01")],
  [144, "pod-sec-uid", "reserved-user", ["pod-sec-uid"]],
  [144, "pod-con-sec-uid", "reserved-user", ["con-sec-uid"]],
  [144, "deployment-pod-sec-uid", "reserved-user", ["deploy-pod-sec-uid"]],
  [144, "deployment-con-sec-uid", "reserved-user", ["deploy-con-sec-uid"]],
  [145, "conflicting-gateways", "gateway-conflict", ["beta"]],
  [145, "conflicting-gateways-subSelector", "gateway-conflict", ["beta"]],
  [145, "conflicting-gateways-multiple-ports", "gateway-conflict", ["beta"], [serverNames]],
  [145, "analyze-list-type", "gateway-conflict", ["alpha-l", "beta-l"]],
  [145, "gateway-different-port", "gateway-conflict", []],
  [146, "image-auto", "auto-image", ["not-injected/non-injected-gateway-deployment", "injected-pod"]],
  [147, "image-auto", "auto-image", ["not-injected/non-injected-gateway-deployment", "injected-pod"]],
  [149, "virtualservice_jwtclaimroute", "unverified-claims", ["foo"]],
  // The last has patches that name no filter to replace, which Istio reports as relative operations.
  [152, "envoy-filter-replace-operation", "ineffective-patch", ["bookinfo/test-replace-1", "bookinfo/test-replace-3"]],
  [153, "envoy-filter-add-operation", "ineffective-patch", ["bookinfo/test-auth-2", "bookinfo/test-auth-3"]],
  // Istio's message says that a route cannot be removed, but istiod and Luff do remove one, as `test-remove-3` asks.
  [154, "envoy-filter-remove-operation", "ineffective-patch", ["1", "2", "5"].map((it) => `bookinfo/test-remove-${it}`), [noListener]],
  [157, "telemetry-invalid-provider", "no-effect", ["istio-system/mesh-default"]],
  [157, "telemetry-disable-provider", "no-effect", []],
  [160, "telemetry-default-selector", "shadowed", ["ns2/has-conflict-2"]],
  // Its Secrets hold no certificate. Istio's own cases for this code have private keys, and are not among the inputs.
  [161, "gateway-duplicate-certificate", "credential", [
    ...["01", "02", "04", "05"].flatMap((it) => [`istio-system/gateway-01-test-${it}`, `istio-system/gateway-02-test-${it}`]),
    "gateway-01-test-03", "istio-system/gateway-02-test-03", "gateway-01-test-06", "istio-system/gateway-02-test-06",
  ]],
  [162, "gateway-no-port", "unexposed-port", ["httpbin-gateway"], [ingressGateway]],
  [162, "gateway-correct-port", "unexposed-port", [], [ingressGateway]],
  [162, "gateway-custom-ingressgateway", "unexposed-port", []],
  [162, "gateway-custom-ingressgateway-translation", "unexposed-port", []],
  [162, "gateway-custom-ingressgateway-badport", "unexposed-port", ["httpbin-gateway"]],
  [162, "gateway-custom-ingressgateway-badport-notarget", "unexposed-port", ["httpbin-gateway"]],
  [162, "gateway-custom-ingressgateway-svcselector", "unexposed-port", ["httpbin8002-gateway"]],
  [167, "sidecar-default-selector", "unenforced-policy", ["ns-ambient/namespace-scoped", "ns-ambient/pod-scoped"], [egress]],
  [173, "destinationrule-subsets-not-select-pods", "empty-subset", ["subsets-not-select-pods"]],
  [173, "destinationrule-empty-topology-labels", "empty-subset", ["empty-topology-labels"]],
  [173, "destinationrule-subsets-with-topology-labels", "empty-subset", []],
  [174, "destinationrule-with-fake-host", "missing-host", ["fake-host"]],
  [177, "serviceentry-conflicting-protocol", "protocol-conflict", ["se-https"]],
  [177, "serviceentry-no-conflict-protocol", "protocol-conflict", []],
  [177, "serviceentry-conflicting-exportto", "protocol-conflict", []],
].map(([number, file, code, names, repairs = [], settings = {}]) => ({ istio: `IST0${Number(number)}`, file, code: code as string, names, repairs, settings }));

const valuesOf = (file) =>
  parseManifests(
    readFileSync(join(ISTIO_SRC!, "pkg/config/analysis/analyzers/testdata", `${file}.yaml`), "utf8"),
  ).documents.map(({ value }) => value);

function reportedOn(documents, code, settings = {}) {
  const plane = new ControlPlane({ offline: true, ...settings });
  plane.apply({ put: documents, contain: true });
  const sources = plane.check().flatMap((it) => (it.code === code ? it.source : []));
  return [
    ...new Set(sources.map(({ namespace, name }) => `${namespace}/${name}`.replace(/^(?:default)?\//, ""))),
  ].toSorted();
}

describe.skipIf(!ISTIO_SRC)("Istio's analyzer inputs (needs ISTIO_SRC)", () => {
  test.each(CASES)("$istio in $file is $code", ({ istio, file, code, names, repairs, settings }) => {
    const values = valuesOf(file);
    for (const repair of repairs) repair(values);
    expect(CODES.get(code)?.istio).toContain(istio);
    expect(
      reportedOn(
        values.map((value) => ({ value })),
        code,
        settings,
      ),
    ).toEqual(names.toSorted());
  });

  test("IST0170 in two clusters is cluster-mismatch", () => {
    const documents = [undefined, "east"].flatMap((cluster, index) =>
      valuesOf(`multicluster/inconsistent-service-${index + 1}`).map((value) => ({ value, cluster })),
    );
    // Istio also reports `mixed-type`, which differs only in how it is exposed outside its cluster.
    const names = ["extra-port", "inconsistent-port-name", "mixed-mode", "mixed-port-protocol"];
    expect(reportedOn(documents, "cluster-mismatch")).toEqual(names.map((name) => `my-namespace/${name}`));
  });
});

test("every one of Istio's codes that the catalogue claims has a planted fault here", () => {
  const claimed = [...CODES].flatMap(([code, { istio }]) => istio.map((it) => `${it} ${code}`));
  const planted = CASES.filter(({ names }) => names.length > 0).map(({ istio, code }) => `${istio} ${code}`);
  expect(new Set(claimed)).toEqual(new Set([...planted, "IST0170 cluster-mismatch"]));
});
