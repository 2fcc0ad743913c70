/** The package's main entry: all that docs/library.md promises, and no more. */
export type { Labels } from "./base/labels.ts";
export { ControlPlane, type ManifestFile } from "./control-plane.ts";
export * from "./explain/types.ts";
export { type Document, formatDiagnostic, parseManifests, parseMeshConfig } from "./ingest/index.ts";
export type { Settings } from "./model/facts.ts";
export type { Identity } from "./identity/spiffe.ts";
export type { KeySets, KeySource, KeySourceWatch } from "./key-sets.ts";
export type { Diagnostic, Origin, ResourceRef, Source } from "./model/origin.ts";
export type { Build, Certificates, Proxy, Role } from "./model/proxy.ts";
export type { Resource, ResourceType, Snapshot } from "./model/resource.ts";
export { snapshotToJson, type ZtunnelSnapshot } from "./render/snapshot.ts";
export type { Census } from "./resolve/census.ts";
export type { Change, Outcome } from "./store.ts";
export { XdsError } from "./xds/error.ts";
export type { ProxyStatus, SyncState } from "./xds/status.ts";
export type { StreamEvent, StreamOptions, XdsStream } from "./xds/stream.ts";
export { TYPE_URLS, type XdsProtocol, type XdsResponse } from "./xds/types.ts";
