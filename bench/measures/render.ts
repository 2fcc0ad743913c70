import { execFileSync } from "node:child_process";
import { sidecarPods, type Mesh } from "../mesh.ts";
import { figure, median, type Figure } from "../report.ts";
import { LUFF } from "../server.ts";
import { WARM_UPS } from "./commands.ts";

const RUNS = 3;

/** `luff render` for one pod, from the start of the process to its end. */
export function renderTime(id: string, mesh: Mesh, directory: string): Figure {
  const proxy = sidecarPods(mesh, 1).flatMap((pod) => ["--proxy", `${pod.namespace}/${pod.name}`]);
  const times = Array.from({ length: WARM_UPS + RUNS }, () => {
    const start = performance.now();
    execFileSync(process.execPath, [LUFF, "render", "-f", directory, ...proxy, "-o", "json"], { maxBuffer: 2 ** 31 });
    return performance.now() - start;
  });
  return figure(
    `render.${id}`,
    `luff render, ${mesh.apps.length.toLocaleString("en-US")} services`,
    median(times.slice(WARM_UPS)),
    "ms",
  );
}
