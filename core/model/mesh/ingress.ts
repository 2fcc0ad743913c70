export type IngressConfig = object;

export const INGRESS_DEFAULTS: IngressConfig = {};
