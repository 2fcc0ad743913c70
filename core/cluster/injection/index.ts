/** Gives pods their proxies, as Istio's stock templates would. */
export { customTemplate, injectorConfigMapName, readInjectorConfig } from "../../ingest/injection/config.ts";
export type { InjectorConfig, InjectorOptions, InjectorValues } from "../../model/injection.ts";
export type { Container, Pod, PodSpec } from "../../model/pod.ts";
export { type Injector, problemText, type Refused } from "./injector.ts";
export { gatewayProxy, type ManagedGateway } from "./managed.ts";
export { type Injection, type InjectionRequest, injectPod } from "./pod.ts";
export { injectResource, type ResourceInjection } from "./resource.ts";
