import { nonEmpty } from "../../base/records.ts";
import { addressesOf, type Provider, type Signal } from "../../model/providers.ts";
import { type Mesh, meshConfig } from "../mesh.ts";
import { servicesAt } from "../provider-services.ts";

export type ProviderOf<S extends Signal> = Extract<Provider, { readonly signal: S }>;

/** `name` is in lower case, since istiod ignores the case of a provider's name. */
export const providerNamed = (mesh: Mesh, name: string): Provider | undefined =>
  meshConfig(mesh).providers.find((provider) => provider.name.toLowerCase() === name);

/** Envoy refuses a listener whose tracer has no cluster, so a provider counts only while its services exist. */
export function usableProvider<S extends Signal>(mesh: Mesh, signal: S, name: string): ProviderOf<S> | undefined {
  const provider = providerNamed(mesh, name);
  const usable = provider?.signal === signal && addressesOf(provider).every((it) => servicesAt(mesh, it).length > 0);
  return usable ? (provider as ProviderOf<S>) : undefined;
}

/** Gives each rule that names no providers those of the rule before it, and the first such the defaults. */
export function inheriting<Rule extends { readonly providers: readonly string[] }>(
  rules: readonly Rule[],
  defaults: readonly string[],
): Rule[] {
  let providers = defaults;
  return rules.map((rule) => ({ ...rule, providers: (providers = nonEmpty(rule.providers) ?? providers) }));
}
