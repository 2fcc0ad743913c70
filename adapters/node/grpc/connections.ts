import type { Http2SecureServer, Http2Server, Http2Session } from "node:http2";
import type { Socket } from "node:net";
import { formatAddress } from "../address.ts";
import { inUse } from "./chunks.ts";

export interface Keepalive {
  /** The time between pings, and the least time that a client has to answer one. */
  readonly keepaliveMs: number;
  /** A longer time to answer. It is rounded up to a whole number of intervals. */
  readonly keepaliveTimeoutMs?: number;
  /** Told the address of each peer that is dropped for its silence. */
  readonly onSilent?: (peer: string) => void;
}

/** A server's open connections, each pinged so that a peer that vanished or froze is dropped. */
export class Connections {
  readonly #sessions = new Set<Http2Session>();
  /** A destroyed session still waits for its socket to drain, which a stuck peer never allows. */
  readonly #sockets = new Map<string, Socket>();

  constructor(server: Http2Server | Http2SecureServer, keepalive: Keepalive) {
    // Ahead of Node's listener, which starts a plaintext session at once.
    server.prependListener("connection", (socket: Socket) => {
      const key = keyOf(socket);
      this.#sockets.set(key, socket);
      inUse.connections++;
      socket.on("close", () => {
        inUse.connections--;
        if (this.#sockets.get(key) === socket) this.#sockets.delete(key);
      });
    });
    server.on("session", (session: Http2Session) => this.#keepAlive(session, keepalive));
  }

  /** Sends GOAWAY. Each connection closes when its last stream does. */
  drain(): void {
    for (const session of this.#sessions) session.close();
  }

  destroy(): void {
    for (const socket of this.#sockets.values()) socket.destroy();
  }

  /** Any byte from the peer counts as an answer, since a ping may wait long behind a large response. */
  #keepAlive(session: Http2Session, { keepaliveMs, keepaliveTimeoutMs = 0, onSilent }: Keepalive): void {
    const socket = this.#sockets.get(keyOf(session.socket));
    let heard: number | undefined;
    let silentMs = 0;
    const timer = setInterval(() => {
      if (socket?.bytesRead === heard) {
        silentMs += keepaliveMs;
        if (silentMs < keepaliveTimeoutMs || !socket || socket.destroyed) return;
        onSilent?.(formatAddress({ host: socket.remoteAddress ?? "", port: socket.remotePort ?? 0 }));
        return void socket.destroy();
      }
      heard = socket?.bytesRead;
      silentMs = 0;
      if (!session.destroyed) session.ping(() => {});
    }, keepaliveMs);
    this.#sessions.add(session);
    session.on("close", () => {
      clearInterval(timer);
      this.#sessions.delete(session);
    });
  }
}

const keyOf = (socket: Socket): string => `${socket.localAddress} ${socket.remoteAddress} ${socket.remotePort}`;
