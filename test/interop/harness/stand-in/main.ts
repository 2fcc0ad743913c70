// What ztunnel does for one pod, on ztunnel's ports, for runs that have no ztunnel.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import type { Duplex } from "node:stream";
import type { PeerCertificate, TLSSocket } from "node:tls";
import { ztunnelAllows } from "../../../support/ztunnel-verdict.ts";
import { eventually } from "../eventually.ts";
import { requestCertificate } from "./certificate.ts";
import { follow, isReady, policies, services, workloads } from "./feed.ts";
import { HBONE_PORT, type Hop, hopTo, spiffeIdOf, type Target } from "./hops.ts";
import { log, setting } from "./settings.ts";

const [NAMESPACE, NAME] = setting("PROXY_WORKLOAD_INFO").split("/");

const self = () =>
  workloads().find((it) => it.namespace === NAMESPACE && it.name === NAME) ??
  assert.fail(`no workload ${NAMESPACE}/${NAME} has been sent`);

const identityIn = ({ subjectaltname = "" }: PeerCertificate) => subjectaltname.replace(/^URI:/, "");

/**
 * Node has no SO_ORIGINAL_DST. A tracked connection lists its first packet's addresses, then those of the reply. Only
 * the reply's are the socket's, since the capture changes a source port that was in use lately. The table is read a
 * page at a time, so a reading can miss an entry while others expire.
 */
function originalTarget({ remoteAddress, remotePort, localAddress, localPort }: net.Socket): Promise<Target> {
  const reply = `src=${localAddress} dst=${remoteAddress} sport=${localPort} dport=${remotePort} `;
  const entry = new RegExp(`dst=(\\S+) sport=\\d+ dport=(\\d+) .*${reply}`);
  return eventually(() => {
    const table = readFileSync("/proc/net/nf_conntrack", "utf8");
    const [, host = "", port] = entry.exec(table) ?? assert.fail("the connection was not captured");
    return { host, port: Number(port) };
  });
}

async function dial({ host, port, tunnel }: Hop, source?: net.Socket): Promise<Duplex> {
  if (!tunnel) {
    const socket = net.connect({ host, port, allowHalfOpen: true, noDelay: true });
    await once(socket, "connect");
    return socket;
  }
  const checkServerIdentity = (_: string, peer: PeerCertificate) =>
    tunnel.peers.includes(identityIn(peer)) ? undefined : new Error(`unexpected peer ${identityIn(peer)}`);
  const session = http2.connect(`https://${host}:${port}`, { ...tls, checkServerIdentity });
  // The stream reports the same error.
  session.on("error", () => session.destroy());
  const forwarded = `for="${source?.remoteAddress}:${source?.remotePort}"`;
  const stream = session.request({ ":method": "CONNECT", ":authority": tunnel.authority, forwarded });
  stream.on("close", () => session.close());
  const [headers] = await Promise.race([once(stream, "response"), once(stream, "close")]);
  if (headers?.[":status"] === 200) return stream;
  session.destroy();
  throw new Error(`the tunnel was refused with ${headers?.[":status"]}`);
}

function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [[one, other] as const, [other, one] as const]) {
    from.on("error", () => to.destroy()).pipe(to);
    from.on("close", () => to.resume().end());
  }
}

/** Whether each open inbound connection is still allowed. As in ztunnel, it keeps the workload that admitted it. */
const admitted = new Map<Duplex, () => boolean>();

function admit(carrier: Duplex, socket: net.Socket, { host, port }: Target, peer?: string): boolean {
  const principal = peer?.replace("spiffe://", "");
  const connection = { principal, sourceIp: socket.remoteAddress!, destinationIp: host, port };
  const workload = self();
  const isAllowed = () => ztunnelAllows(policies(), workload, connection);
  const allowed = isAllowed();
  log("inbound", { port, tunnel: peer !== undefined, peer, allowed });
  if (allowed) admitted.set(carrier, isAllowed);
  carrier.on("close", () => admitted.delete(carrier));
  return allowed;
}

/** ztunnel does this whenever it is sent policies. */
function cutDenied(): void {
  for (const [carrier, isAllowed] of admitted) if (!isAllowed()) carrier.destroy();
}

function serveCaptured(port: number, open: (socket: net.Socket, target: Target) => Promise<Duplex>): void {
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, async (socket) => {
    socket.on("error", () => socket.destroy());
    try {
      splice(socket, await open(socket, await originalTarget(socket)));
    } catch (error) {
      log("refused", { reason: String(error) });
      socket.destroy();
    }
  });
  server.listen(port, "0.0.0.0");
}

async function endTunnel(stream: http2.ServerHttp2Stream, headers: http2.IncomingHttpHeaders): Promise<void> {
  stream.on("error", () => stream.destroy());
  const socket = stream.session!.socket as TLSSocket;
  const [host = "", port] = String(headers[":authority"]).split(":");
  const target = { host, port: Number(port) };
  const answer = (status: number) =>
    stream.closed || stream.respond({ ":status": status }, { endStream: status > 200 });
  if (headers[":method"] !== "CONNECT" || host !== socket.localAddress) return void answer(400);
  if (!admit(stream, socket, target, identityIn(socket.getPeerCertificate()))) return void answer(401);
  const application = await dial(target).catch(() => undefined);
  answer(application ? 200 : 503);
  if (application) splice(stream, application);
}

follow(cutDenied);
const identity = spiffeIdOf(await eventually(self));
const isNodeAccount = setting("POD_NAME") !== NAME;
const credentials = await eventually(() => requestCertificate(identity, isNodeAccount));
const tls = { ...credentials, minVersion: "TLSv1.3" } as const;

serveCaptured(15001, (socket, target) => {
  const hop = hopTo(target);
  log("outbound", { to: `${hop.host}:${hop.port}`, tunnel: hop.tunnel?.authority });
  return dial(hop, socket);
});
serveCaptured(15006, (socket, target) =>
  admit(socket, socket, target) ? dial(target) : assert.fail("denied by policy"),
);
http2
  .createSecureServer({ ...tls, requestCert: true, noDelay: true })
  .on("stream", endTunnel)
  .listen(HBONE_PORT, "0.0.0.0");

const dump = () => ({
  workloads: workloads(),
  services: services(),
  policies: policies(),
  certificates: [{ identity }],
});
http.createServer((_, response) => response.end(JSON.stringify(dump()))).listen(15000, "127.0.0.1");
http.createServer((_, response) => response.writeHead(isReady() ? 200 : 500).end()).listen(15021, "127.0.0.1");
