import type { GatewayApiStatus, StatusCondition } from "../../model/gateway-api-status.ts";
import type { Flaw, Reported } from "../../model/gateway-api.ts";

/** What is said of one resource: its status, and what is wrong with it, for those who see no status. */
export interface Report {
  /** Absent for a resource that is another controller's. */
  readonly status?: GatewayApiStatus["status"];
  readonly flaws: readonly Flaw[];
}

export const NO_REPORT: Report = { flaws: [] };

export const stating = (
  { generation }: Reported,
  type: string,
  holds: boolean,
  { reason, message }: Flaw,
): StatusCondition => ({
  type,
  status: holds ? "True" : "False",
  reason,
  message,
  ...(generation !== undefined && { observedGeneration: generation }),
});

const ALL_IS_WELL = { Accepted: "Accepted", Programmed: "Programmed", ResolvedRefs: "Every reference is resolved" };

/** A condition that holds unless there is a flaw. */
export const condition = (row: Reported, type: keyof typeof ALL_IS_WELL, flaw?: Flaw): StatusCondition =>
  stating(row, type, !flaw, flaw ?? { reason: type, message: ALL_IS_WELL[type] });

export const at = (field: string, flaw: Flaw | undefined): Flaw | undefined => flaw && { ...flaw, field };

export const present = (...flaws: (Flaw | undefined)[]): Flaw[] => flaws.flatMap((flaw) => flaw ?? []);
