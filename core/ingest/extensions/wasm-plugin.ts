import { istioResource, reader } from "../resource.ts";
import { anything } from "../schema/scalars.ts";
import { fields, ruled } from "../schema/structure.ts";
import { attachmentFields, oneAttachment, toAttachment } from "../security/attachment.ts";
import { placementFields, toPlacement, toWasm, wasmFields } from "./fields.ts";

const wasmPlugin = ruled(
  fields({ ...attachmentFields, ...placementFields("UNSPECIFIED_PHASE"), ...wasmFields }),
  oneAttachment,
);

export const readWasmPlugin = reader(istioResource(wasmPlugin, anything), ({ spec }, { entity }) => ({
  trafficExtensions: [{ ...entity, ...toAttachment(spec), ...toPlacement(spec), ...toWasm(spec) }],
}));
