import type { Entity } from "./origin.ts";
import type { PathMatch } from "./route.ts";

export interface IngressPath {
  readonly field: string;
  /** `*` for any. */
  readonly host: string;
  /** Absent, every request matches. */
  readonly path?: PathMatch;
  /** Of the path as written. The longest is tried first. */
  readonly length: number;
  /** A port is a number or a name. Absent for a backend that is no Service. */
  readonly backend?: { readonly service: string; readonly port: number | string };
}

/** Any controller's. */
export interface Ingress extends Entity {
  readonly className?: string;
  /** The older way to name a class, which wins. */
  readonly annotatedClass?: string;
  readonly paths: readonly IngressPath[];
  readonly tls: readonly { readonly hosts: readonly string[]; readonly secretName?: string }[];
  readonly hasDefaultBackend: boolean;
}

export interface IngressClass extends Entity {
  readonly controller?: string;
}

/** As Kubernetes spells it. */
export interface IngressStatus {
  readonly loadBalancer: { readonly ingress?: readonly ({ readonly ip: string } | { readonly hostname: string })[] };
}
