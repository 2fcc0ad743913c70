import { sortedSet } from "../base/order.ts";
import type { Authorizer } from "../model/authorization.ts";
import type { Scope } from "./caller.ts";
import { type Mesh, meshConfig } from "./mesh.ts";
import { providerUpstreams, servicesAt } from "./provider-services.ts";
import type { Upstream } from "./upstreams.ts";

const authorizerNamed = (mesh: Mesh, name: string) => meshConfig(mesh).authorizers.find((it) => it.name === name);

/** A check is no connection that could keep its destination, so a headless service cannot take one. */
const serviceOf = (mesh: Mesh, authorizer: Authorizer) =>
  servicesAt(mesh, authorizer).find(({ resolution }) => resolution !== "original");

export function usableAuthorizer(mesh: Mesh, provider: string): Authorizer | undefined {
  const authorizer = authorizerNamed(mesh, provider);
  return authorizer && serviceOf(mesh, authorizer) && authorizer;
}

/** Where a proxy with these policies sends its checks. Neither a Sidecar nor `exportTo` takes that away. */
export function authorizerUpstreams(mesh: Mesh, scope: Scope, policies: readonly string[]): Upstream[] {
  const providers = sortedSet(policies.flatMap((id) => mesh.authorizationPolicies.get(id)?.provider ?? []));
  const authorizer = providers.length === 1 ? authorizerNamed(mesh, providers[0]!) : undefined;
  const service = authorizer && serviceOf(mesh, authorizer);
  return service ? providerUpstreams(mesh, scope, service, authorizer.port) : [];
}
