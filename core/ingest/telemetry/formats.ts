import type { JsonObject } from "@bufbuild/protobuf";
import * as v from "valibot";
import { isRecord } from "../../base/records.ts";
import { formatFault } from "../istio/envoy-text.ts";
import { quote } from "../problem.ts";
import { textUnless } from "../schema/scalars.ts";
import { mustBe, ruled, type Schema } from "../schema/structure.ts";
import { celFault } from "./cel.ts";

const CEL = /%%|%(?:TYPED_)?CEL\((.*?)\)(?::\d{1,9})?%/g;

/** A log may also use any CEL expression, and `REQ_WITHOUT_QUERY`, which takes what `REQ` does. */
export function logFormatFault(format: string): string | undefined {
  for (const [whole, expression] of format.matchAll(CEL)) {
    const fault = expression === undefined ? undefined : celFault(expression);
    if (fault) return `${quote(whole)}: ${fault}`;
  }
  return formatFault(format.replaceAll(CEL, " ").replaceAll("%REQ_WITHOUT_QUERY(", "%REQ("));
}

export const logFormat = textUnless(logFormatFault);

/** The first fault of any text in a JSON format, however deep. */
export function jsonFormatFault(value: unknown): string | undefined {
  if (typeof value === "string") return logFormatFault(value);
  if (typeof value !== "object" || value === null) return undefined;
  return Object.values(value).map(jsonFormatFault).find(Boolean);
}

export const jsonObject: Schema<JsonObject> = v.custom<JsonObject>(isRecord, mustBe("a mapping"));

export const jsonFormat = ruled(jsonObject, (format, refuse) => {
  for (const [key, value] of Object.entries(format)) {
    const fault = jsonFormatFault(value);
    if (fault) refuse(fault, key);
  }
});
