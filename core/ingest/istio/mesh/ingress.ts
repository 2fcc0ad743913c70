import type { IngressConfig } from "../../../model/mesh/ingress.ts";
import type { Fields } from "../../schema/structure.ts";
import { ignored, type Report } from "./section.ts";

export const ingressSettings = {
  ingressClass: ignored,
  ingressControllerMode: ignored,
  ingressSelector: ignored,
  ingressService: ignored,
};

export const toIngressConfig = (
  _settings: Fields<typeof ingressSettings>,
  _report: Report,
): Partial<IngressConfig> => ({});
