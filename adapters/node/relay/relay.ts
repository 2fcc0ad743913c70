import { createServer, type Http2SecureServer, type Http2Server } from "node:http2";
import type { SecureContextOptions } from "node:tls";
import type { Logger } from "pino";
import { DEFAULT_LIFETIMES } from "../../../core/index.ts";
import { type Address, listen } from "../address.ts";
import { GrpcRouter, HTTP2_OPTIONS } from "../grpc/router.ts";
import { timingOf } from "../grpc/timing.ts";
import { preferredCiphers, tlsServer } from "../grpc/tls-server.ts";
import { Keeper } from "../identity/keeper.ts";
import { certificateNames } from "../secure-port.ts";
import { adsMethods } from "./ads.ts";
import { caMethod } from "./ca.ts";
import { type CertificateFiles, followCertificateFiles } from "./certificate-files.ts";
import type { Edge } from "./edge.ts";

/** The certificate comes from files, or from the CA of a state directory. */
export type RelayTls = { readonly address: Address } & (
  | CertificateFiles
  | { readonly stateDir: string; readonly serverNames?: readonly string[] }
);

export interface RelayOptions {
  readonly edge: Edge;
  /** Plaintext, so it must be on loopback. */
  readonly grpc?: Address;
  readonly secureGrpc?: RelayTls;
  /** The time between pings, to clients and to the edge, and the time that each has to answer. */
  readonly keepaliveSeconds?: number;
  readonly log: Logger;
}

export interface RunningRelay {
  readonly addresses: { readonly grpc?: string; readonly secureGrpc?: string };
  /** Ends every stream with UNAVAILABLE, and resolves once the ports are free. */
  close(): Promise<unknown>;
}

/** It listens whether or not the edge is up. */
export async function startRelay(options: RelayOptions): Promise<RunningRelay> {
  const { edge, grpc, secureGrpc, log } = options;
  const timing = timingOf(options, log);
  const methods = new Map([...adsMethods(edge, timing.keepaliveMs, log), caMethod(edge, log)]);
  const parts: { close(): unknown }[] = [];
  const close = () => Promise.all(parts.splice(0).map((part) => part.close()));

  async function serve(server: Http2Server | Http2SecureServer, address: Address, purpose: string): Promise<string> {
    parts.push(new GrpcRouter(server, methods, timing));
    const bound = await listen(server, address, purpose);
    server.on("error", (error) => log.error({ err: error }, `cannot accept a connection for ${purpose}`));
    return bound;
  }

  async function serveTls(tls: RelayTls): Promise<string> {
    const server = tlsServer();
    const present = (settings: SecureContextOptions) =>
      server.setSecureContext({ ...settings, ciphers: preferredCiphers() });
    if ("stateDir" in tls) {
      const names = certificateNames(tls.address, tls.serverNames);
      const lifetime = DEFAULT_LIFETIMES.standard;
      parts.push(await Keeper.start({ stateDir: tls.stateDir, names, lifetime, log, present }));
    } else {
      parts.push(followCertificateFiles(tls, present, log));
    }
    return serve(server, tls.address, "secure gRPC");
  }

  try {
    const addresses = {
      secureGrpc: secureGrpc && (await serveTls(secureGrpc)),
      grpc: grpc && (await serve(createServer(HTTP2_OPTIONS), grpc, "gRPC")),
    };
    return { addresses, close };
  } catch (error) {
    await close();
    throw error;
  }
}
