/** Every code that `check` can report. A code keeps its name and its meaning from release to release. */
import type { Diagnostic } from "../model/origin.ts";

export interface CodeInfo {
  readonly summary: string;
  /** The codes under which `istioctl analyze` reports the same fault. */
  readonly istio: readonly string[];
}

const code = (summary: string, ...numbers: number[]): CodeInfo => ({
  summary,
  istio: numbers.map((number) => `IST${String(number).padStart(4, "0")}`),
});

const INVALIDITIES = {
  unreadable: code("A file cannot be read"),
  syntax: code("Text is not YAML or JSON"),
  limit: code("Input is past a limit"),
  "unknown-kind": code("A kind, API group or version is misspelt"),
  "unknown-field": code("A field does not exist", 106),
  invalid: code("Kubernetes, istiod or Envoy would refuse a value", 106),
  duplicate: code("Two documents give one resource different contents"),
};

export const CODES: ReadonlyMap<string, CodeInfo> = new Map(
  Object.entries({
    ...INVALIDITIES,
    "duplicate-key": code("A YAML key is repeated"),
    misplaced: code("The ConfigMap istio is outside the system namespace"),
    revision: code("A resource is left to another revision of the control plane"),
    unsupported: code("Luff does not act on a kind or field"),
    "no-effect": code("A setting is valid, and does not do what it seems to", 157),

    "missing-host": code("A host is no service, or is not exported to those who need it", 101, 174),
    "missing-port": code("A service does not have the port that is named", 101),
    "ambiguous-port": code("A route names no port, and its service has several", 112),
    "missing-subset": code("No DestinationRule gives a route's subset", 101),
    "empty-subset": code("A subset has no workloads", 173),
    "missing-gateway": code("A route names a gateway that does not exist", 101),
    "missing-secret": code("A certificate's Secret does not exist where the proxy looks", 101),
    "missing-namespace": code("A policy names a namespace that does not exist", 101),
    credential: code("A Secret is unusable, or a credentialName is of no use to sidecars", 161),
    delegate: code("A delegate is missing, hidden, unused or at odds with its root"),
    unresolved: code("An Ingress names a class or a Service port that does not exist"),
    status: code("A Gateway API resource has a fault that its status also gives"),

    "shadowed-route": code("Earlier routes take every request of a route", 130, 131),
    "shadowed-match": code("An earlier match takes every request of one match of a route", 131),
    "unused-route": code("A route is of a protocol, or for a gateway, that never meets it"),
    "bypassed-route": code("A gateway does not follow the mesh's routes of its destination", 140),
    "unserved-host": code("A gateway serves none, or not all, of a VirtualService's hosts", 132),
    "ignored-duplicate": code("Of two resources that claim one thing, only one counts", 109, 110, 111),
    shadowed: code("An older Telemetry of the namespace also has no selector", 160),
    "hidden-rule": code("A DestinationRule hides another from some callers"),

    "gateway-conflict": code("A gateway's server clashes with another", 145),
    "unexposed-port": code("No Service leads to a gateway's port", 162),
    "shared-certificate": code("Two servers share a certificate, so a reused connection gets 404", 138),
    "tls-conflict": code("Clients and servers disagree on TLS"),
    "unverified-server": code("Originated TLS names no certificate authority, or checks nothing", 128, 129),

    "unmatched-selector": code("A selector matches no workload", 101, 127),
    "unenforced-policy": code("No proxy enforces a policy", 167),
    "unserved-target": code("No waypoint serves what a policy targets"),
    ztunnel: code("ztunnel cannot enforce a policy as it is written"),
    waypoint: code("A label asks for a waypoint in vain"),
    "wrong-port": code("A policy names a Service's port in place of the workload's"),
    "http-rule-on-tcp": code("A rule tests requests on a port that carries only connections"),
    "unknown-principal": code("A principal is malformed, or is no workload's"),
    "unverified-claims": code("A rule tests a token that nothing verifies", 149),
    "jwt-keys": code("A JWT rule has no usable keys"),
    provider: code("A telemetry or authorization provider is missing or does not suit"),

    "undeclared-protocol": code("A Service's port declares no protocol", 118),
    "protocol-conflict": code("One port is declared with two protocols", 116, 137, 177),
    "unaddressed-entry": code("A ServiceEntry with no address takes all TCP traffic to its port", 134),
    "cluster-mismatch": code("A Service differs between clusters", 170),

    "injection-conflict": code("A namespace has labels for more than one way to join the mesh", 123),
    "not-injected": code("A namespace has no label that brings it into the mesh", 102),
    "missing-sidecar": code("A running pod lacks the sidecar that its namespace asks for", 103),
    "auto-image": code("A pod has image: auto, and will not be injected", 146, 147),
    "reserved-user": code("An application runs as the sidecar's user", 144),
    "unknown-annotation": code("An annotation is none of Istio's", 108),
    "misplaced-annotation": code("An annotation is on the wrong kind", 107),
    "invalid-annotation": code("The injector would refuse an annotation's value", 125),
    "deprecated-annotation": code("An annotation is deprecated", 135),

    "unknown-type": code("An EnvoyFilter's value goes to Envoy unchecked"),
    "ineffective-patch": code("An EnvoyFilter's patch can never act", 152, 153, 154),
    "unmatched-patch": code("An EnvoyFilter's patch matches nothing"),
    "unsound-patch": code("An EnvoyFilter's patch would break a resource"),
  }),
);

/** Whether `name`, which is one of Luff's codes, one of Istio's or `*`, stands for `code`. */
export const namesCode = (name: string, code: string): boolean =>
  name === "*" || name === code || (CODES.get(code)?.istio.includes(name) ?? false);

/** What it is about is left out of the mesh and goes unchecked, so it cannot be suppressed. */
export const isInvalidity = ({ severity, code }: Diagnostic): boolean =>
  severity === "error" && Object.hasOwn(INVALIDITIES, code);
