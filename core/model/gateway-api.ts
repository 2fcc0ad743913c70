/** Gateway API resources with their defaults applied, before their references are followed. */
import type { Labels, LabelSelector } from "../base/labels.ts";
import type { Entity } from "./origin.ts";
import type { Forward, HeaderChanges, HttpMatch, HttpRoute, Redirect } from "./route.ts";

export const GATEWAY_API_GROUP = "gateway.networking.k8s.io";

/** Why something cannot be honoured. The reason is that of the status condition which reports it. */
export interface Flaw {
  readonly reason: string;
  readonly message: string;
  readonly field?: string;
  /** A Secret or ConfigMap is not there, as is usual among manifests. */
  readonly lacksCredential?: boolean;
}

/** With no namespace, it is to that of the resource which holds it. */
export interface Reference {
  readonly group: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
}

export interface ParentReference extends Reference {
  readonly sectionName?: string;
  readonly port?: number;
}

export interface Reported extends Entity {
  readonly generation?: number;
}

/** How a ztunnel hands connections to a waypoint that it captures. Port 0 keeps the port that was dialled. */
export interface InboundBinding {
  readonly protocol: "NONE" | "PROXY";
  readonly port: number;
}

/** A Gateway's win over its class's. */
export interface WaypointSettings {
  /** `istio.io/waypoint-for`, as written. */
  readonly takes?: string;
  /** Null if it is malformed, which still hides the class's. */
  readonly inbound?: InboundBinding | null;
}

export interface ApiGatewayClass extends Reported {
  readonly controller: string;
  readonly waypoint: WaypointSettings;
}

export type NamespaceFilter = "All" | "Same" | "None" | LabelSelector;

export interface ListenerTls {
  readonly mode: "Terminate" | "Passthrough";
  readonly certificates: readonly Reference[];
  /** Istio's option: MUTUAL, OPTIONAL_MUTUAL, ISTIO_SIMPLE or ISTIO_MUTUAL. Any other means nothing. */
  readonly termination?: string;
  readonly autoPassthrough: boolean;
  readonly cipherSuites?: readonly string[];
}

export interface RouteKind {
  readonly group: string;
  readonly kind: string;
}

export interface ApiListener {
  readonly name: string;
  readonly port: number;
  readonly protocol: string;
  /** `*` if it names none. */
  readonly hostname: string;
  readonly tls?: ListenerTls;
  readonly namespaces: NamespaceFilter;
  /** Empty for all that the protocol carries. */
  readonly kinds: readonly RouteKind[];
}

/** What has listeners: a Gateway or a ListenerSet. */
export interface ListenerOwner extends Reported {
  readonly listeners: readonly ApiListener[];
}

export interface FrontendValidation {
  /** Absent for the Gateway's default. */
  readonly port?: number;
  /** Empty turns validation off. */
  readonly authorities: readonly Reference[];
  /** A client is let in without a valid certificate too. */
  readonly insecure: boolean;
}

export interface Address {
  readonly type: string;
  readonly value?: string;
}

export interface ApiGateway extends ListenerOwner {
  readonly className: string;
  readonly addresses: readonly Address[];
  /** Where its ListenerSets may be. */
  readonly listenerSets: NamespaceFilter;
  /** The default comes last. */
  readonly clientValidations: readonly FrontendValidation[];
  readonly clientCertificate?: Reference;
  readonly parameters?: Reference;
  readonly labels: Labels;
  readonly annotations: Labels;
  /** For what is deployed. Where one is absent, the Gateway's own count. */
  readonly infrastructure: { readonly labels?: Labels; readonly annotations?: Labels };
  readonly waypoint: WaypointSettings;
  /** Those in its status, whoever wrote them. */
  readonly writtenAddresses: readonly Required<Address>[];
  /** It comes from a cluster, where a status keeps the address that it once had. */
  readonly remembered: boolean;
}

export interface ApiListenerSet extends ListenerOwner {
  readonly parent: Reference;
}

export interface BackendReference extends Reference {
  readonly field: string;
  readonly port?: number;
}

export interface WeightedReference extends BackendReference {
  readonly weight: number;
  readonly headers?: HeaderChanges;
}

export interface StreamRule {
  /** Those with a weight of zero are left out. */
  readonly backends: readonly WeightedReference[];
}

export interface RequestRule extends StreamRule, Pick<HttpRoute, "origin" | "name" | "headers" | "cors"> {
  /** Never empty. */
  readonly matches: readonly HttpMatch[];
  readonly redirect?: Redirect;
  readonly forwarding: Pick<Forward, "rewritePath" | "rewriteAuthority" | "timeout" | "retries">;
  readonly mirrors: readonly { readonly backend: BackendReference; readonly percent?: number }[];
}

export type ApiRoute = Reported & {
  readonly parents: readonly ParentReference[];
  /** Only `*` if it names none. */
  readonly hostnames: readonly string[];
  /** Something that the CRD allows and no proxy can do. The route then routes nothing. */
  readonly flaw?: Flaw;
} & (
    | { readonly carries: "requests"; readonly rules: readonly RequestRule[] }
    | { readonly carries: "tls" | "tcp"; readonly rules: readonly StreamRule[] }
  );

export interface ReferenceGrant extends Entity {
  readonly from: readonly (RouteKind & { readonly namespace: string })[];
  readonly to: readonly (RouteKind & { readonly name?: string })[];
}

export interface BackendTlsPolicy extends Reported {
  readonly targets: readonly ParentReference[];
  readonly hostname: string;
  readonly subjectAltNames: readonly string[];
  /** The name of a well-known set, or references. */
  readonly authorities: string | readonly Reference[];
  /** An annotation leaves it to another controller. */
  readonly ignored: boolean;
}
