export type UpstreamConfig = object;

export const UPSTREAM_DEFAULTS: UpstreamConfig = {};
