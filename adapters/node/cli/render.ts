import { dump } from "js-yaml";
import { snapshotToJson } from "../../../core/index.ts";
import { loadInputs, loadProxy } from "./offline.ts";
import { type InputFlags, type ProxyName, type RoleFlags, roleOf } from "./options.ts";

export interface RenderFlags extends InputFlags, RoleFlags {
  /** Every ztunnel of a cluster is sent the same, so none need be named. */
  readonly proxy?: ProxyName;
  readonly ztunnel?: boolean;
  readonly upstreamEnvoy?: boolean;
  readonly output: "yaml" | "json";
}

async function snapshotFor(flags: RenderFlags) {
  if (!flags.proxy) return (await loadInputs(flags)).plane.ztunnelSnapshot();
  const { plane, proxy } = await loadProxy(flags, flags.proxy);
  const role = roleOf(flags) ?? proxy.role;
  if (flags.ztunnel || role === "ztunnel") return plane.ztunnelSnapshot(proxy.cluster);
  return plane.snapshot({ ...proxy, role, build: flags.upstreamEnvoy ? "upstream" : proxy.build });
}

export async function render(flags: RenderFlags): Promise<void> {
  const json = snapshotToJson(await snapshotFor(flags));
  process.stdout.write(
    flags.output === "json" ? `${JSON.stringify(json, null, 2)}\n` : dump(json, { lineWidth: -1, noRefs: true }),
  );
}
