/** What passes between two hops. */
import { bracketed } from "../base/ip.ts";
import type { StringMatcher } from "../gen/envoy/type/matcher/v3/matcher_pb.ts";
import type { Message, Socket } from "./connection.ts";

/** A client's side of a TLS handshake. */
export interface Handshake {
  readonly serverName: string | undefined;
  readonly protocols: readonly string[];
  /** The SPIFFE id of a workload's certificate, or `other` for one that the mesh did not issue. */
  readonly shows: { readonly identity: string } | "other" | undefined;
  readonly trusts: "mesh" | "other" | "anything";
  /** Unless it is empty, the server must have a name that one of them matches. */
  readonly expects: readonly StringMatcher[];
}

/** The layers of a connection, from the outside in. */
export type Content =
  | { readonly type: "opaque" }
  | { readonly type: "http"; readonly message: Message; readonly http2: boolean }
  | { readonly type: "tls"; readonly handshake: Handshake; readonly inner: Content }
  /** An HTTP/2 CONNECT stream. */
  | { readonly type: "tunnel"; readonly target: Socket; readonly inner: Content };

export interface Wire {
  readonly source: string;
  /** A name stands for an address where a proxy resolves it. */
  readonly destination: Socket;
  readonly content: Content;
  /** It begins with the PROXY protocol's header. An outside client's load balancer sends one `if asked`. */
  readonly announced?: boolean | "if asked";
}

export const identityOf = ({ shows }: Handshake): string | undefined =>
  typeof shows === "object" ? shows.identity : undefined;

export const isMeshTls = (content: Content): boolean =>
  content.type === "tls" && identityOf(content.handshake) !== undefined;

export function messageIn(content: Content): Message | undefined {
  if (content.type === "opaque") return undefined;
  return content.type === "http" ? content.message : messageIn(content.inner);
}

export const socketText = ({ address, port }: Socket): string => `${bracketed(address)}:${port}`;

export function parseSocket(text: string): Socket {
  const colon = text.lastIndexOf(":");
  return { address: text.slice(0, colon).replaceAll(/^\[|\]$/g, ""), port: Number(text.slice(colon + 1)) };
}
