import type { BackendReference } from "../../model/gateway-api.ts";
import { integer, portNumber } from "../schema/scalars.ts";
import { fields, type Output, ruled, type Rule } from "../schema/structure.ts";
import { defaultedReference, toReference } from "./common.ts";

const target = { ...defaultedReference, port: portNumber };
const plain = fields(target);
type Written = Output<typeof plain>;

export const weightedTarget = { ...target, weight: integer(0, 1_000_000) };

export const portForService: Rule<Written> = ({ group = "", kind = "Service", port }, refuse) => {
  if (group === "" && kind === "Service" && port === undefined) refuse("is required for a Service", "port");
};

export const backendReference = ruled(plain, portForService);

export const toBackend = (written: Written, field: string): BackendReference => ({
  ...toReference(written, "Service"),
  port: written.port,
  field,
});

/** The backends that get traffic, each with what `more` adds. */
export const toWeighted = <T extends Written & { readonly weight?: number }, More>(
  backends: readonly T[] = [],
  rule: string,
  more: (backend: T, field: string) => More,
) =>
  backends.flatMap((backend, index) => {
    const field = `${rule}.backendRefs[${index}]`;
    const { weight = 1 } = backend;
    return weight > 0 ? [{ ...toBackend(backend, field), weight, ...more(backend, field) }] : [];
  });
