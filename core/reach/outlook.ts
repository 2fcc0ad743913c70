/** What makes one caller's proxy send any request differently from another's. */
import { sortedSet } from "../base/order.ts";
import { isMerge, type Patch } from "../model/envoy-filter.ts";
import { fieldsOf } from "../render/envoy/patches/wire.ts";
import { runningOn } from "../resolve/extensions.ts";
import type { Mesh } from "../resolve/mesh.ts";
import { patchAt, patchesFor } from "../resolve/patches.ts";
import type { Placed } from "../resolve/placement.ts";

/** A cluster's connect timeout, buffer limit, circuit breakers, outlier detection and keepalive. */
const TUNING_FIELDS = [4, 5, 10, 19, 30];

const onlyTunes = (patch: Patch): boolean =>
  patch.subject === "cluster" &&
  isMerge(patch) &&
  fieldsOf(patch.value).every(({ number }) => TUNING_FIELDS.includes(number));

/** Its patches and plugins, by what they do rather than by name. No plugin's code is run, so all code is alike. */
export function outlookOf(mesh: Mesh, placed: Placed): unknown {
  const patches = patchesFor(mesh, placed)
    .map((ref) => patchAt(mesh, ref)!)
    .filter((patch) => patch.context !== "inbound" && patch.context !== "gateway" && !onlyTunes(patch))
    .map((patch) => ({ ...patch, origin: undefined, value: patch.value.join() }));
  const plugins = runningOn(mesh, placed, "client").map((id) => {
    const { layer, matches, phase } = mesh.trafficExtensions.get(id)!;
    return JSON.stringify([layer, matches, phase]);
  });
  return [patches, sortedSet(plugins)];
}
