import * as v from "valibot";
import { compact } from "../../../base/records.ts";
import type { IngressConfig } from "../../../model/mesh/ingress.ts";
import { meaning, text } from "../../schema/scalars.ts";
import type { Fields } from "../../schema/structure.ts";
import type { Report } from "./section.ts";

/** To YAML, a bare OFF is false. */
const mode = v.pipe(
  v.unknown(),
  v.transform((value) => (value === false ? "OFF" : value)),
  meaning({ UNSPECIFIED: "strict", OFF: "off", DEFAULT: "default", STRICT: "strict" }),
);

export const ingressSettings = {
  ingressClass: text,
  ingressControllerMode: mode,
  ingressSelector: text,
  ingressService: text,
};

export const toIngressConfig = (
  { ingressControllerMode: ingressMode, ingressClass, ingressSelector, ingressService }: Fields<typeof ingressSettings>,
  _report: Report,
): Partial<IngressConfig> => compact({ ingressMode, ingressClass, ingressSelector, ingressService });
