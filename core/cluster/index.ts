/** What a Kubernetes cluster should hold. An adapter writes it. */
export type { HostAddress } from "../ingest/istio/allocation.ts";
export * from "./addresses.ts";
export * from "./admission/index.ts";
export { acceptance, withCondition } from "./conditions.ts";
export * from "./crds.ts";
export * from "./injection/index.ts";
export { type ClusterObject, fieldOf } from "./objects.ts";
export * from "./presence.ts";
export * from "./registration.ts";
export * from "./status.ts";
export * from "./stored-status.ts";
export { AMBIENT_CONDITIONS } from "../model/ambient-status.ts";
export * from "./credentials.ts";
export { interner } from "../base/interner.ts";
export { REVISION_LABEL } from "../ingest/revision.ts";
export * from "./revision-signs.ts";
export * from "./revisions.ts";
export * from "./install/index.ts";
