import type { Proxy } from "../../model/proxy.ts";
import { type Connections, type ProxySettings, readProxySettings } from "../../model/proxy-settings.ts";
import { type Mesh, meshConfig } from "../mesh.ts";

/** Envoy's advice for a proxy that faces the internet. */
const EDGE: Connections = {
  bufferLimit: 32_768,
  idleTimeout: 3_600_000,
  streamIdleTimeout: 300_000,
  requestTimeout: 300_000,
  requestHeadersTimeout: 60_000,
  maxConcurrentStreams: 100,
  streamWindow: 65_536,
  connectionWindow: 1_048_576,
  underscores: "REJECT_REQUEST",
  mergeSlashes: true,
  escapedSlashes: "UNESCAPE_AND_REDIRECT",
};

/** A proxy's own ProxyConfig replaces the mesh's, except that its connection settings may still be the mesh's. */
export function proxySettingsOf(mesh: Mesh, proxy: Proxy): ProxySettings & { readonly connections: Connections } {
  const { proxyDefaults } = meshConfig(mesh);
  const settings = proxy.config ? readProxySettings(proxy.config) : { ...proxyDefaults, ...proxy.overrides };
  const { edge, ...connections } = settings.connections ?? proxyDefaults.connections ?? {};
  return { ...settings, connections: edge && proxy.role === "router" ? { ...EDGE, ...connections } : connections };
}
