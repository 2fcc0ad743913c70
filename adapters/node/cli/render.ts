import { dump } from "js-yaml";
import { snapshotToJson } from "../../../core/index.ts";
import { loadProxy } from "./offline.ts";
import { type InputFlags, type ProxyName, type RoleFlags, roleOf } from "./options.ts";

export interface RenderFlags extends InputFlags, RoleFlags {
  readonly proxy: ProxyName;
  readonly upstreamEnvoy?: boolean;
  readonly output: "yaml" | "json";
}

export async function render(flags: RenderFlags): Promise<void> {
  const { plane, proxy } = await loadProxy(flags, flags.proxy);
  const build = flags.upstreamEnvoy ? "upstream" : proxy.build;
  const json = snapshotToJson(plane.snapshot({ ...proxy, build, role: roleOf(flags) ?? proxy.role }));
  process.stdout.write(
    flags.output === "json" ? `${JSON.stringify(json, null, 2)}\n` : dump(json, { lineWidth: -1, noRefs: true }),
  );
}
