export { eventually } from "./eventually.ts";
export { type Kubernetes, startKubernetes } from "./kubernetes.ts";
export { LUFF, SECURE_PORT, XDS_PORT } from "./luff.ts";
export { Mesh, useMesh } from "./mesh.ts";
export { Network, NOWHERE } from "./network.ts";
export { PILOT_AGENT, PILOT_AGENT_TEMPLATE, REPOSITORY, ZTUNNEL } from "./peers.ts";
export type { HostSpec, PodSpec } from "./pods.ts";
export { Replica } from "./replica.ts";
export { ZTUNNEL_KIND, type ZtunnelKind } from "./ztunnel.ts";
