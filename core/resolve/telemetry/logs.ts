import { sortedSet } from "../../base/order.ts";
import { compact } from "../../base/records.ts";
import { isFor, type Side, type Telemetry } from "../../model/telemetry.ts";
import { type Mesh, meshConfig } from "../mesh.ts";
import { inheriting, usableProvider } from "./providers.ts";

export interface Log {
  readonly provider: string;
  readonly filter?: string;
}

/**
 * The logs of one side, or undefined where no provider is chosen and MeshConfig's own log applies. The narrowest
 * Telemetry that names providers chooses them. Each takes its filter from the last rule that names it.
 */
export function logsOf(mesh: Mesh, layers: readonly Telemetry[], side: Side): Log[] | undefined {
  const defaults = meshConfig(mesh).defaultProviders.logs;
  const written = layers.flatMap(({ logs }) => logs);
  const rules = written.length > 0 ? inheriting(written, defaults).filter(isFor(side)) : undefined;
  const named = layers.map(({ logs }) => logs.filter(isFor(side)).flatMap(({ providers }) => providers));
  const chosen = sortedSet(named.findLast((names) => names.length > 0) ?? defaults).flatMap((provider) => {
    const last = rules?.findLast(({ providers }) => providers.includes(provider));
    return (last || !rules) && usableProvider(mesh, "logs", provider) ? { provider, disabled: last?.disabled } : [];
  });
  if (chosen.length === 0) return undefined;
  const own = written.filter(isFor(side));
  return chosen
    .filter(({ disabled }) => !disabled)
    .map(({ provider }) =>
      compact({ provider, filter: own.findLast(({ providers }) => providers.includes(provider))?.filter }),
    );
}
