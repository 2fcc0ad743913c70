/** What adapters may import: the library, and what only a whole server needs. */
export * from "./library.ts";

export * from "./cluster/index.ts";
export * as caApi from "./gen/luff/v1/ca_pb.ts";
export * as insightApi from "./gen/luff/v1/insight_pb.ts";
export * as meshApi from "./gen/luff/v1/mesh_pb.ts";
export * as syncApi from "./gen/luff/v1/sync_pb.ts";
export * from "./identity/index.ts";
export { locate, resourceOf } from "./ingest/index.ts";
export { type Discovery, discovers, discoveryOf } from "./ingest/discovery.ts";
export { meshConfigMapName } from "./ingest/istio/mesh-config.ts";
export { KINDS, pluralOf } from "./ingest/kinds.ts";
export { essentialsOf } from "./ingest/kubernetes/essentials.ts";
export { inRevision } from "./ingest/revision.ts";
export { printable } from "./ingest/problem.ts";
export { API_GATEWAY, kindName, refKey } from "./model/origin.ts";
export * from "./render/envoy/bootstrap.ts";
export { grpcBootstrap } from "./render/grpc/bootstrap.ts";
export { isLocalCaller, type Viewer } from "./xds/debug/access.ts";
export type { Instance } from "./xds/debug/queries.ts";
export { SHORT_TYPES } from "./xds/types.ts";
export { SecretStream, type WorkloadSecrets } from "./xds/sds.ts";
export { digest } from "./base/digest.ts";
export { isClusterName } from "./model/origin.ts";
export type { Account } from "./model/secret.ts";
export type { SecretReviewer } from "./xds/secret-reviews.ts";
export type { StatusWatch } from "./statuses.ts";
