import { ListenerSchema } from "../../gen/envoy/config/listener/v3/listener_pb.ts";
import { RBAC_Action as Verdict } from "../../gen/envoy/config/rbac/v3/rbac_pb.ts";
import { RBACSchema } from "../../gen/envoy/extensions/filters/http/rbac/v3/rbac_pb.ts";
import { HttpConnectionManagerSchema } from "../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { ResourceRef } from "../../model/origin.ts";
import type { Resource } from "../../model/resource.ts";
import { withoutConditions } from "../../resolve/authorization-rules.ts";
import { enforcementOf, type PlacedRule } from "../../resolve/authorization.ts";
import { isBeyondGrpc } from "../../resolve/grpc.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import { type Extension, extension, piece, resource } from "../encoding.ts";
import { permissions } from "../envoy/authorization/permissions.ts";
import { principals } from "../envoy/authorization/principals.ts";
import { socketAddress } from "../envoy/names.ts";
import { router } from "./channels.ts";
import { serverSocket } from "./tls.ts";

/** A server asks for this, followed by the address and port that it binds. */
export const SERVER_PREFIX = "xds.istio.io/grpc/lds/inbound/";

export const grpcRuleName = ({ namespace, name }: ResourceRef, index: number): string =>
  `${namespace}-${name}-${index}`;

function rbac(action: "allow" | "deny", rules: readonly PlacedRule[]): Extension {
  const named = new Map<string, PlacedRule>();
  for (const rule of rules) {
    // In istiod's form of name, `a-b/c` and `a/b-c` would take each other's place.
    let name = grpcRuleName(rule.policy, rule.index);
    while (named.has(name)) name += "+";
    named.set(name, rule);
  }
  const policies = [...named].flatMap(([name, written]) => {
    const rule = withoutConditions(written, action, isBeyondGrpc);
    return rule
      ? [[name, { permissions: permissions(rule.operations), principals: principals(rule.callers) }] as const]
      : [];
  });
  return extension(`envoy.filters.http.rbac${action === "deny" ? ".DENY" : ""}`, RBACSchema, {
    rules: { action: action === "deny" ? Verdict.DENY : Verdict.ALLOW, policies: Object.fromEntries(policies) },
  });
}

/** gRPC cannot call an authorizer, so what a custom policy would send there is denied. */
function guards(mesh: Mesh, policies: readonly string[]): Extension[] {
  const { delegations, stages } = enforcementOf(mesh, policies, "http");
  const enforced = (action: string) => stages.find((stage) => stage.action === action)?.enforced;
  const denied = [...delegations.flatMap(({ rules }) => rules), ...(enforced("deny") ?? [])];
  const allowed = enforced("allow");
  return [...(denied.length > 0 ? [rbac("deny", denied)] : []), ...(allowed ? [rbac("allow", allowed)] : [])];
}

const TO_APPLICATION = {
  name: "inbound",
  virtualHosts: [{ domains: ["*"], routes: [{ match: { prefix: "/" }, nonForwardingAction: {} }] }],
};

const serverChain = derive((mesh: Mesh, meshTls: boolean, policies: readonly string[]) => {
  const transport = meshTls ? "mtls" : "plaintext";
  const manager = extension(`inbound-hcm${transport}`, HttpConnectionManagerSchema, {
    routeConfig: TO_APPLICATION,
    httpFilters: [...guards(mesh, policies), router()],
  });
  const transportSocket = meshTls ? serverSocket() : undefined;
  return piece(ListenerSchema, {
    filterChains: [{ name: `inbound-${transport}`, filters: [manager], transportSocket }],
  });
});

export interface Served {
  readonly address: string;
  readonly port: number;
  readonly meshTls: boolean;
  readonly policies: readonly string[];
}

export const serverListener = derive((mesh: Mesh, name: string, served: Served): Resource => {
  mesh.encoded.listeners++;
  const head = piece(ListenerSchema, { name, address: socketAddress(served.address, served.port) });
  return resource(name, [head, serverChain(mesh, served.meshTls, served.policies)]);
});
