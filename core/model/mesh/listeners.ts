export type ListenerConfig = object;

export const LISTENER_DEFAULTS: ListenerConfig = {};
