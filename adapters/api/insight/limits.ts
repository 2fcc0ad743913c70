/** What one call may ask of a server that also serves proxies. docs/api.md lists these. */
export const EXPLAIN_BATCH = 100;
export const REQUEST_BYTES = 1 << 20;
export const DIAGNOSTICS = 10_000;
export const WAITING_CALLS = 32;
export const WATCHERS = 100;
export const REACH_PAGE = { services: 50, requests: 200 };
