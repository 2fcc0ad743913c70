import type { Arrival, Explanation, MeshRequest, Verdict } from "../explain/types.ts";

/** Only what is given is compared. */
export type ExpectedArrival = Partial<Pick<Arrival, "host" | "port" | "subset" | "weight" | "mtls" | "verdict">>;

export interface Expectation {
  /** Any of these. Absent, `allowed`, unless `status` or `location` is given. */
  readonly verdict?: readonly Verdict[];
  readonly status?: number;
  readonly location?: string;
  /** Of every destination. */
  readonly mtls?: boolean;
  /** Every destination must fit one of these, and each of these some destination. */
  readonly destinations?: readonly ExpectedArrival[];
  /** `KIND/NAME` or `KIND/NAMESPACE/NAME` of a resource that some step must name. */
  readonly by?: string;
}

/** One request, and what should happen to it. */
export interface Case {
  readonly name: string;
  readonly request: MeshRequest;
  readonly expect: Expectation;
  readonly file?: string;
  readonly line?: number;
}

export interface CaseResult extends Case {
  /** `error` is for a request that cannot be explained, such as one from a workload that the mesh lacks. */
  readonly outcome: "passed" | "failed" | "error";
  /** Each way in which the outcome differs, or the error. */
  readonly failures: readonly string[];
  readonly explanation?: Explanation;
}
