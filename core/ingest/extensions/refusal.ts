import { refKey } from "../../model/origin.ts";
import type { Reader } from "../resource.ts";
import { fields } from "../schema/structure.ts";
import { at, ifValid, intendedAttachments } from "../security/salvage.ts";
import { placementFields, toPlacement } from "./fields.ts";

const matching = fields({ match: placementFields("").match });

/**
 * An invalid extension of the AUTHN or AUTHZ phase was to decide who gets in, so its traffic is refused in its place,
 * unless it asks to fail open. Any other is just left out.
 */
export const refuseGuarded: Reader = (value, { ref }) => {
  const spec = at(value, "spec");
  const wasm = at(spec, "wasm") ?? spec;
  const phase = at(spec, "phase");
  if (typeof phase !== "string" || !/^auth/i.test(phase) || at(wasm, "failStrategy") === "FAIL_OPEN") return {};
  const placement = toPlacement({ ...ifValid(matching, { match: at(spec, "match") }), phase: "authz" });
  return {
    trafficExtensions: intendedAttachments(spec).map((attachment, index) => ({
      id: `${refKey(ref)}/${index}`,
      origin: ref,
      created: 0,
      ...attachment,
      ...placement,
      layer: at(wasm, "type") === "NETWORK" ? "network" : "http",
      code: { type: "refusal" },
    })),
  };
};
