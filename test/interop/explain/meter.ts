// Whether a request came to a pod over mutual TLS, from what the pod itself can see.
import type { Seen } from "../harness/agent/echo.ts";
import type { Mesh, PodSpec } from "../harness/index.ts";
import { spiffeId } from "../scenarios/identity.ts";

/** Counts what comes to a pod outside a tunnel: a new connection, or more than HTTP/2's own small frames. */
export const UNTUNNELLED = `table ip watch {
  counter untunnelled {}
  chain inbound {
    type filter hook prerouting priority -150
    iifname eth0 ct direction original tcp dport != 15008 jump weigh
  }
  chain weigh {
    tcp flags syn counter name untunnelled
    ip length > 85 counter name untunnelled
  }
}
`;

async function untunnelled(mesh: Mesh, { name, ztunnel, labels }: PodSpec): Promise<number> {
  if (!ztunnel && !labels["networking.istio.io/tunnel"]) return NaN;
  const counter = await mesh.host(name).run(["nft", "list counter ip watch untunnelled"]);
  return Number(/packets (\d+)/.exec(counter)[1]);
}

const handshakes = async (mesh: Mesh, { name, sidecar }: PodSpec): Promise<number> =>
  sidecar ? mesh.envoy(name).total("^listener\\.0\\.0\\.0\\.0_15006\\.ssl\\.handshake$") : 0;

/** Call it before a request, and its result after. A pooled connection has no handshake, but it has the header. */
export async function meterMutualTls(mesh: Mesh, pod: PodSpec): Promise<(seen: Seen) => Promise<boolean>> {
  const [packets, shaken] = await Promise.all([untunnelled(mesh, pod), handshakes(mesh, pod)]);
  return async ({ headers }) =>
    String(headers?.["x-forwarded-client-cert"]).includes(`By=${spiffeId(pod)};`) ||
    (await handshakes(mesh, pod)) > shaken ||
    (await untunnelled(mesh, pod)) === packets;
}
