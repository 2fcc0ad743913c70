import { sortedSet } from "../base/order.ts";
import { derive } from "../graph/graph.ts";
import { parseSpiffeId, spiffeId } from "../identity/spiffe.ts";
import type { ClientTls, OriginatedTls } from "../model/traffic-policy.ts";
import { type EndpointQuery, endpointsOf } from "./endpoints.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import { trustDomains } from "./peers.ts";
import type { Sender } from "./sender.ts";
import { resolutionFor, type Upstream } from "./upstreams.ts";

/** How a caller's connections to one upstream are secured. A server must show one of `serverNames`, if there are any. */
export type UpstreamSecurity =
  | { readonly type: "plaintext" }
  /** A rule asks for TLS that this caller cannot give. It gets no cluster, rather than one in plaintext. */
  | { readonly type: "unreachable" }
  | {
      readonly type: "mesh";
      /** Whether it is only for the endpoints that accept it. */
      readonly perEndpoint: boolean;
      readonly sni: string | undefined;
      readonly serverNames: readonly string[];
    }
  | { readonly type: "originated"; readonly tls: OriginatedTls; readonly serverNames: readonly string[] };

type Client = Pick<Sender, "certificates" | "clientFiles" | "router" | "waypoint">;

const UNREACHABLE: UpstreamSecurity = { type: "unreachable" };

/** Every identity behind a service port, in each trust domain. Most endpoint changes leave it as it was. */
const serverIdentities = derive((mesh: Mesh, query: EndpointQuery): string[] => {
  const domains = trustDomains(mesh);
  const services = query.services.flatMap((id) => mesh.services.get(id) ?? []);
  const accounts = [
    ...endpointsOf(mesh, query).flatMap((endpoint) => endpoint.account ?? []),
    ...services.flatMap(({ accounts: names = [], origin: { namespace } }) =>
      names.map((serviceAccount) => ({ namespace, serviceAccount })),
    ),
  ];
  const listed = services.flatMap((service) => service.subjectAltNames);
  const ours = listed.map(parseSpiffeId).filter((id) => id !== undefined && domains.includes(id.trustDomain));
  const expanded = [...accounts, ...ours].flatMap((identity) => domains.map((domain) => spiffeId(domain, identity!)));
  return sortedSet([...listed, ...expanded]);
});

/** A connection that keeps its destination cannot tell endpoints apart, so all of them must accept mutual TLS. */
const allAcceptMeshTls = derive((mesh: Mesh, query: EndpointQuery): boolean => {
  const endpoints = endpointsOf(mesh, query);
  return endpoints.length > 0 && endpoints.every((endpoint) => endpoint.meshTls);
});

/** Every sidecar that sees a rule would wait for its Secret, so only those that it selects may use one. */
const mayUse = (
  credential: string,
  { selective }: Pick<Upstream, "selective">,
  { router, waypoint }: Client,
): boolean => router ?? waypoint ?? selective ?? credential.startsWith("configmap://");

/** What a rule's own TLS settings come to. `identities` are the names that the servers are known to have. */
export function statedSecurity(
  tls: ClientTls,
  upstream: Pick<Upstream, "selective" | "external">,
  sender: Client,
  identities: () => readonly string[],
): UpstreamSecurity {
  if (tls.mode === "disable") return { type: "plaintext" };
  const { sni, subjectAltNames } = tls;
  const serverNames = subjectAltNames.length > 0 ? subjectAltNames : identities();
  if (sender.clientFiles && tls.mode !== "simple" && !upstream.external) {
    const { certificate: clientCertificate, key: privateKey, roots: caCertificates } = sender.clientFiles;
    const insecureSkipVerify = tls.mode === "mutual" && tls.insecureSkipVerify;
    return {
      type: "originated",
      tls: { clientCertificate, privateKey, caCertificates, mode: "mutual", sni, subjectAltNames, insecureSkipVerify },
      serverNames,
    };
  }
  if (tls.mode === "mesh") {
    return sender.certificates === "none" ? UNREACHABLE : { type: "mesh", perEndpoint: false, sni, serverNames };
  }
  if (tls.credentialName && !mayUse(tls.credentialName, upstream, sender)) return UNREACHABLE;
  return { type: "originated", tls, serverNames };
}

/** `meshName` is the server name by which a gateway could pass the connection on. */
export function upstreamSecurity(mesh: Mesh, upstream: Upstream, sender: Client, meshName?: string): UpstreamSecurity {
  const { tls } = upstream.policy;
  const everyone = { ...upstream.endpoints, labels: {} };
  const identities = () => serverIdentities(mesh, everyone);
  if (upstream.passedThrough) return { type: "plaintext" };
  // A waypoint has no mutual TLS but that of its tunnels.
  if (upstream.vip && (!tls || tls.mode === "mesh")) return { type: "plaintext" };
  if (tls) {
    // A pod's own certificate need not name its service account, but a ServiceEntry says what its servers show.
    const unknown = upstream.service.origin.kind === "Service" && (tls.mode !== "mesh" || sender.clientFiles);
    return statedSecurity(tls, upstream, sender, unknown ? () => [] : identities);
  }
  const keepsDestination = upstream.resolution === "original";
  const certified = sender.certificates !== "none" || sender.clientFiles !== undefined;
  const possible = certified && meshConfig(mesh).autoMtls && !upstream.external;
  if (!possible || (keepsDestination && !allAcceptMeshTls(mesh, everyone))) return { type: "plaintext" };
  if (sender.clientFiles)
    return statedSecurity({ mode: "mesh", sni: meshName, subjectAltNames: [] }, upstream, sender, identities);
  return {
    type: "mesh",
    perEndpoint: resolutionFor(upstream, sender) !== "original",
    sni: undefined,
    serverNames: identities(),
  };
}
