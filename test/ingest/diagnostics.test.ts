import { describe, expect, test } from "vitest";
import { read, resource, TO_TILL, withPolicy, withRoute, withSpec } from "./read.ts";

test("every error comes at once, each with its line, and a slip is reported only once", () => {
  const { errors, facts } = read(
    resource(
      "VirtualService",
      `spec:
  host: [till]
  http:
  - rout:
    - destination: {host: till}
    timout: 1s
  - route:
    - destination:
        subset: 1
    timeout: 5`,
    ),
  );
  expect(facts).toEqual({});
  expect(errors).toEqual([
    'f.yaml:5: VirtualService shop/till: spec.host: unknown field; did you mean "hosts"?',
    'f.yaml:7: VirtualService shop/till: spec.http[0].rout: unknown field; did you mean "route"?',
    'f.yaml:9: VirtualService shop/till: spec.http[0].timout: unknown field; did you mean "timeout"?',
    "f.yaml:11: VirtualService shop/till: spec.http[1].route[0].destination.host: is required",
    "f.yaml:12: VirtualService shop/till: spec.http[1].route[0].destination.subset: must be a string, not 1; put it in quotes",
    'f.yaml:13: VirtualService shop/till: spec.http[1].timeout: must be a duration of 1ms or more in whole milliseconds, such as "2.5s", not 5',
  ]);
});

/** Each row is some input, and part of the one error that it must give. */
function refuses(title, build, rows) {
  describe(`${title} refuses`, () => {
    test.each(rows)("%s", (input, error) => {
      expect(read(build(input))).toMatchObject({ errors: [expect.stringContaining(error)] });
    });
  });
}

refuses("a document", (head) => `{${head}, metadata: {name: a}, spec: {}}`, [
  ["apiVersion: v1", "kind: is required"],
  ["kind: Pod", "apiVersion: is required"],
  ["apiversion: v1, kind: Pod", 'apiversion: unknown field; did you mean "apiVersion"?'],
  ["apiVersion: v1, kind: service", 'did you mean "Service"?'],
  ["apiVersion: v1, kind: Deployment", 'did you mean "apps/v1"?'],
  ["apiVersion: networking.istio.io/v1, kind: VirtualServce", 'did you mean "VirtualService"?'],
  ["apiVersion: networking.istio.io/v2, kind: Sidecar", 'did you mean "networking.istio.io/v1"?'],
  ["apiVersion: networking.isito.io/v1, kind: Sidecar", 'did you mean "networking.istio.io/v1"?'],
  ["apiVersion: networking.istio.io, kind: Sidecar", 'did you mean "networking.istio.io/v1"?'],
  ["apiVersion: networking.istio.io/v1, kind: PeerAuthentication", 'did you mean "security.istio.io/v1"?'],
]);

refuses("metadata", (metadata) => `{apiVersion: v1, kind: Pod, metadata: {${metadata}}}`, [
  ["", "metadata.name: is required"],
  ["name: a, lables: {}", 'did you mean "labels"?'],
  ["name: a, labels: [a]", "metadata.labels: must be a mapping, not a list"],
  ["name: a, labels: {__proto__: a}", "metadata.labels.__proto__: must be a label name"],
  ["name: a, labels: {a.b/c: yes}", 'metadata.labels["a.b/c"]: must be a string, not true; put it in quotes'],
  ["name: a, creationTimestamp: today", "metadata.creationTimestamp: must be a time"],
]);

refuses("a Service", (spec) => withSpec("Service", spec), [
  ["selecter: {a: b}", 'spec.selecter: unknown field; did you mean "selector"?'],
  ["ports: [{port: 80, targetport: 81}]", 'did you mean "targetPort"?'],
  ["ports: [{port: '80'}]", 'spec.ports[0].port: must be a whole number from 1 to 65535, not "80"'],
  ["ports: [{port: 80, targetPort: '81'}]", "a number without quotes"],
  ["ports: [{name: a, port: 80}, {name: b, port: 80}]", 'spec.ports[1].port: "80/TCP" is listed twice'],
  ["clusterIP: 10.0.0.256", "spec.clusterIP: must be an IP address"],
  ["ports: [{port: 80}], targetPort: 81", "spec.targetPort: belongs in an item of spec.ports"],
  ["}\nselector: {a: b", "f.yaml:5: Service shop/till: selector: unknown field"],
  ["type: ExternalName", "spec.externalName: is required"],
]);

refuses("a VirtualService", (spec) => withSpec("VirtualService", `${spec}, http: [{${TO_TILL}}]`), [
  ["hosts: ['*']", 'spec.hosts[0]: "*" is allowed only with a gateway'],
  ["hosts: ['*.a.b', c.a.b]", 'spec.hosts[1]: is already covered by "*.a.b"'],
  ["hosts: ['a:80']", "spec.hosts[0]: must be an IP address or a DNS name"],
  ["hosts: till", 'spec.hosts: must be a list, not "till"'],
  ["gateways: [a]", "spec.hosts: is required"],
  ["hosts: [a], exportTo: ['*', web]", 'cannot list "*" together'],
  ["hosts: [a], exportTo: [., shop]", "are the same namespace"],
  ["hosts: [a], constructor: 1", "spec.constructor: unknown field"],
]);

refuses("a route", withRoute, [
  ["name: a", "must have one of route, redirect"],
  ["route: [null]", "route[0]: must be a mapping, not empty"],
  ["route: [{destination: {host: a}}, {destination: {host: b}}]", "needs a weight above 0"],
  [`route: [${"{destination: {host: a}, weight: 2000000000},".repeat(3)}]`, "add up to more than"],
  ["redirect: {uri: /, redirectCode: 304}", "must be 301, 302, 303, 307 or 308"],
  ["redirect: {prefixRewrite: /}, match: [{uri: {exact: /a}}]", "to be a prefix"],
  ["directResponse: {status: 600}", "from 200 to 599"],
]);

refuses("a forwarding route", (route) => withRoute(`${TO_TILL}, ${route}`), [
  ["redirect: {uri: /}", "redirect: cannot be set together with route"],
  ["match: [{uri: {regex: '(?=a)'}}]", "uri.regex: is not an RE2 regular expression"],
  ["match: [{uri: {exact: /, prefix: /}}]", "prefix: cannot be set together with exact"],
  ["match: [{headers: {'a b': {}}}]", "must be an HTTP header name"],
  ["match: [{headers: {a: b}}]", 'headers.a: must be a mapping, not "b"'],
  ["match: [{headers: {a: {exat: b}}}]", 'did you mean "exact"?'],
  ["headers: {request: {set: {':path': /}}}", "no pseudo-header"],
  ["headers: {request: {remove: [Host]}}", "other than Host"],
  ['headers: {request: {set: {a: "b\\r\\nc: d"}}}', "no control characters"],
  ["headers: {request: {set: {a: '100%'}}}", 'write "%%" for a percent sign'],
  ["headers: {request: {set: {a: 'a%20b%20c'}}}", 'write "%%" for a percent sign'],
  ["headers: {request: {set: {a: '%HOSTNAM%'}}}", "did you mean %HOSTNAME%?"],
  ["headers: {request: {set: {a: '%REQ%'}}}", "lacks its argument"],
  ["headers: {request: {set: {host: a}}}, rewrite: {authority: b}", "sets the Host header"],
  ["retries: {attempts: 1, retryOn: conect-failure}", 'did you mean "connect-failure"?'],
  ["retries: {perTryTimeout: 1s}", "retries.attempts: must be above 0"],
  ["timeout: 0s", "1ms or more"],
  ["fault: {abort: {httpStatus: 500, percentage: {value: 101}}}", "0.0001 to 100"],
]);

refuses("a traffic policy", withPolicy, [
  ["", "spec.trafficPolicy: must have one of"],
  ["loadBalancer: {simple: ROUNDROBIN}", 'did you mean "ROUND_ROBIN"?'],
  ["loadBalancer: {simple: RANDOM, consistentHash: {}}", "cannot be set together with simple"],
  ["loadBalancer: {consistentHash: {maglev: {tableSize: 65536}}}", "must be a prime number"],
  ["loadBalancer: {consistentHash: {ringHash: {minimumRingSize: 9000000}}}", "to 8388608"],
  ["loadBalancer: {consistentHash: {httpCookie: {name: 'a;b'}}}", "must be a cookie name"],
  ["outlierDetection: {consecutiveLocalOriginFailures: 1}", "needs splitExternalLocalOriginErrors"],
  ["connectionPool: {tcp: {maxConnections: -1}}", "from 0 to"],
  ["tls: {mode: SIMPLE, snii: a}", 'did you mean "sni"?'],
]);

refuses("a ServiceEntry", (spec) => withSpec("ServiceEntry", spec), [
  ["hosts: ['*.a.b'], resolution: DNS", "a wildcard cannot be resolved"],
  ["hosts: [a.b], resolution: STATIC, endpoints: [{address: c.d}]", "must be an IP address for resolution STATIC"],
  ["hosts: [a.b], resolution: DNS, endpoints: [{address: c.d, ports: {x: 1}}]", "ports.x: is not the name"],
  [
    `hosts: [a.b], resolution: STATIC, ports: [{name: a, number: 1}], endpoints: [{address: "unix:///${"a".repeat(107)}"}]`,
    "107 bytes at most",
  ],
  ["hosts: [a.b, c.d], resolution: DNS, ports: [{name: a, number: 1}]", "to tell the hosts apart"],
  ["hosts: [a.b], ports: [{name: a, number: 1, protocol: HTPP}]", 'did you mean "HTTP"?'],
]);

refuses("a Sidecar", (spec) => withSpec("Sidecar", spec), [
  ["egress: [{hosts: [a.b]}]", 'must be "namespace/host"'],
  ["egress: [{hosts: [./till]}]", "full or wildcard host"],
  ["egress: [{hosts: [./*]}, {port: {number: 1}, hosts: [./*]}]", "must be the last"],
  ["egress: [{port: {protocol: HTTP}, hosts: [./*]}]", "port.number: must be 0 for a Unix socket"],
]);

test.each([
  ["{apiVersion: v1, kind: Endpoints, metadata: {name: a}}", undefined],
  ["{apiVersion: v1, kind: ConfigMap, metadata: {name: istio-canary}, data: {mesh: ''}}", "metadata.name"],
  [withPolicy("outlierDetection: {consecutiveErrors: 1}"), "spec.trafficPolicy.outlierDetection.consecutiveErrors"],
  [withSpec("Sidecar", "egress: [{port: {number: 1, protocol: UDP}, hosts: [./*]}]"), "spec.egress[0]"],
  [
    withSpec("VirtualService", `hosts: [a], tcp: [{match: [{sourceSubnet: 10.0.0.0/8}], ${TO_TILL}}]`),
    "spec.tcp[0].match[0].sourceSubnet",
  ],
  ["apiVersion: install.istio.io/v1alpha1\nkind: IstioOperator", undefined],
])("what Luff does not act on is named in a warning: %#", (text, field) => {
  const found = read(text).diagnostics.map(({ severity, code, source }) => [severity, code, source.field]);
  expect(found).toEqual([["warning", "unsupported", field]]);
});
