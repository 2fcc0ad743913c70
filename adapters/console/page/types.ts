/** Only types come from the core, so none of it is in the page. */
export type {
  Access,
  Arrival,
  Diagnostic,
  Encryption,
  Explanation,
  Grant,
  MeshRequest,
  Reach,
  ReachNode,
  ReachQuery,
  ServiceReach,
  Source,
  Step,
  Verdict,
  Witness,
} from "../../../core/index.ts";
