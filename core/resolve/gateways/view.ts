import type { ServerTls } from "../../model/gateway.ts";
import { authorizationFor } from "../authorization.ts";
import type { Policies } from "../entrances.ts";
import { jwtPoliciesFor } from "../jwt.ts";
import type { Mesh } from "../mesh.ts";
import type { Placed } from "../placement.ts";
import { type Router, routerOf } from "./selection.ts";

/** Mounted files that stand for a proxy's identity in the mesh. */
export interface IdentityFiles {
  readonly chain: string | undefined;
  readonly key: string | undefined;
  readonly roots: string | undefined;
}

export interface GatewayView {
  readonly router: Router;
  readonly policies: Policies;
  readonly identityFiles: IdentityFiles;
}

export function gatewayFor(mesh: Mesh, placed: Placed): GatewayView {
  const { metadata = {} } = placed.proxy;
  return {
    router: routerOf(mesh, placed),
    policies: { authorization: authorizationFor(mesh, placed), jwt: jwtPoliciesFor(mesh, placed) },
    identityFiles: {
      chain: metadata["TLS_SERVER_CERT_CHAIN"],
      key: metadata["TLS_SERVER_KEY"],
      roots: metadata["TLS_SERVER_ROOT_CERT"],
    },
  };
}

/** The mesh's mutual TLS, for a proxy that may have its identity in files. */
export function withIdentityFiles(tls: ServerTls, { chain, key, roots }: IdentityFiles): ServerTls {
  if (!tls.mesh) return tls;
  return {
    ...tls,
    certificates: chain && key ? [{ type: "files", chain, key }] : tls.certificates,
    clients: tls.clients && roots ? { ...tls.clients, roots: { type: "file", path: roots } } : tls.clients,
  };
}
