import type { Labels } from "../base/labels.ts";
import type { Entity, Origin } from "./origin.ts";
import type { ServicePort } from "./service.ts";

/** The proxy's own identity in the mesh, or what it is sent under an SDS name such as `kubernetes://till`. */
type Served = { readonly type: "workload" } | { readonly type: "secret"; readonly name: string };

/** A secret's name is whole here, with its `-cacert`. */
export type RootsSource = Served | { readonly type: "file"; readonly path: string };

export type CertificateSource = Served | { readonly type: "files"; readonly chain: string; readonly key: string };

export interface ClientValidation {
  readonly roots: RootsSource;
  /** Otherwise a client may show no certificate. */
  readonly required: boolean;
  /** A certificate that fails the check is let in too. */
  readonly acceptUntrusted?: boolean;
  readonly subjectAltNames?: readonly string[];
  /** SHA-256 of a public key in base 64, or of a certificate in hex. With any of either, one must match. */
  readonly pinnedKeys?: readonly string[];
  readonly pinnedCertificates?: readonly string[];
  readonly revocationFile?: string;
}

export type TlsVersion = "1.0" | "1.1" | "1.2" | "1.3";

/** How a server ends TLS. */
export interface ServerTls {
  /** The mesh's own mutual TLS, to which the mesh's `tlsDefaults` do not apply. */
  readonly mesh?: boolean;
  /** One or two. */
  readonly certificates: readonly CertificateSource[];
  /** Absent, no client is asked for a certificate. */
  readonly clients?: ClientValidation;
  readonly minimumVersion?: TlsVersion;
  readonly maximumVersion?: TlsVersion;
  readonly cipherSuites?: readonly string[];
}

export const MESH_SERVER_TLS: ServerTls = {
  mesh: true,
  certificates: [{ type: "workload" }],
  clients: { roots: { type: "workload" }, required: true },
};

/** A name that a server answers to, and whose route sets may route it. */
export interface ServerHost {
  /** Lower case. May be a wildcard, or `*`. */
  readonly host: string;
  /** `*` for any. */
  readonly namespace: string;
}

/** What a server does with a connection. With `tls`, it is told from others on its port by server name. */
export type Serving =
  | {
      readonly type: "http";
      readonly tls?: ServerTls;
      /** Answers a request that came without TLS with a redirect to HTTPS. Absent, it has no `tls` block. */
      readonly httpsRedirect?: boolean;
    }
  /** Follows the first TCP route that applies. With `routesByName` it ends TLS, and follows TLS routes as well. */
  | { readonly type: "tcp"; readonly tls?: ServerTls; readonly routesByName?: boolean }
  /** Follows TLS routes, and ends no TLS. */
  | { readonly type: "passthrough" }
  /** Carries the mesh's mutual TLS to the service that its server name spells. It needs no routes. */
  | { readonly type: "auto-passthrough" };

export type Server = Serving &
  Pick<ServicePort, "variant"> & {
    readonly origin: Origin;
    /** As a Service exposes it. The proxy listens on that Service's target port. Zero for a Unix socket. */
    readonly port: number;
    /** Unique within its gateway, and part of the name of an HTTPS route table. */
    readonly portName: string;
    /** An IP address, or `unix://` and a path. Absent, every address. */
    readonly bind?: string;
    /** Never empty. */
    readonly hosts: readonly ServerHost[];
    /** Prefixes the statistics of an HTTPS server. */
    readonly name?: string;
  };

/** Which proxies run a gateway. */
export type Runners =
  /** Those with these labels, in any namespace. A port that none of their Services has is listened on as it is. */
  | { readonly type: "selector"; readonly selector: Labels }
  /** The endpoints of the Services with these hosts. A port that none of them has is not listened on. */
  | { readonly type: "services"; readonly namespace: string; readonly hosts: readonly string[] };

/** Servers that route sets attach to together: an Istio Gateway, one Gateway API listener, or an Ingress. */
export interface Gateway extends Entity {
  /** Route sets name it as `namespace/name`. Of two with one name, both get the routes. */
  readonly name: string;
  /** Absent, its origin's. */
  readonly namespace?: string;
  readonly runners: Runners;
  readonly servers: readonly Server[];
  /** Who may read the `kubernetes-gateway://` secrets that it names. The translation has checked any grant. */
  readonly reader: { readonly namespace: string; readonly serviceAccount?: string };
  /** Its proxies were deployed for it, and take no gateway by selector from another namespace. */
  readonly dedicated?: boolean;
  /** Its servers take only their own hosts, and not those that another isolated server on the port names more closely. */
  readonly isolated?: boolean;
}

export const homeOf = ({ namespace, origin }: Gateway): string => namespace ?? origin.namespace;

export const gatewayKey = (gateway: Gateway): string => `${homeOf(gateway)}/${gateway.name}`;

export const tlsOf = (server: Serving): ServerTls | undefined => ("tls" in server ? server.tls : undefined);

/** The SDS names that a gateway's proxies ask the control plane for. */
export function secretsOf({ servers }: Gateway): string[] {
  const sources = servers.flatMap((server) => {
    const tls = tlsOf(server);
    return tls ? [...tls.certificates, ...(tls.clients ? [tls.clients.roots] : [])] : [];
  });
  return sources.flatMap((source) => (source.type === "secret" ? source.name : []));
}
