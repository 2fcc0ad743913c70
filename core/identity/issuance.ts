import type { IstioCertificateRequest } from "../gen/istio/v1/auth/ca_pb.ts";
import { Refusal } from "./refusal.ts";

/** In Unix seconds, both ends included. */
export interface Validity {
  readonly notBefore: number;
  readonly notAfter: number;
}

/** In seconds. */
export interface Lifetimes {
  /** For a request that names none, and for the server's own certificate. */
  readonly standard: number;
  readonly max: number;
}

const DAY = 86_400;

export const DEFAULT_LIFETIMES: Lifetimes = { standard: DAY, max: 90 * DAY };

export const ROOT_LIFETIME = 3650 * DAY;

/** A peer whose clock is this far behind still accepts a new certificate. */
const BACKDATE = 120;

/**
 * The SPIFFE ID that the caller asks for on another's behalf, if any. Agents send both keys empty. To ignore a value
 * would hand out a certificate other than the one asked for.
 */
export function onBehalfOf({ metadata = {} }: IstioCertificateRequest): string | undefined {
  const [signer, asked] = [metadata["CertSigner"] ?? "", metadata["ImpersonatedIdentity"] ?? ""];
  if (signer !== "") throw new Refusal("invalidArgument", "CertSigner: a request cannot choose its signer");
  if (typeof asked !== "string") throw new Refusal("unauthenticated", "ImpersonatedIdentity: it must be text");
  return asked || undefined;
}

/** As in istiod, zero or less means the standard lifetime, and too long a one is refused, not shortened. */
export function lifetimeOf({ validityDuration }: IstioCertificateRequest, { standard, max }: Lifetimes): number {
  const asked = Number(validityDuration);
  if (asked > max) throw new Refusal("invalidArgument", `a lifetime of ${asked}s is over the limit of ${max}s`);
  return asked > 0 ? asked : standard;
}

/** A certificate never outlives the chain that vouches for it. */
export function validityOf(now: number, lifetime: number, chainExpiry = Infinity): Validity {
  if (chainExpiry <= now) throw new Refusal("unavailable", "the CA's signing certificate has expired");
  return { notBefore: now - BACKDATE, notAfter: Math.min(now + lifetime, chainExpiry) };
}

/** Clients take the last element as their whole trust bundle. */
export const chainOf = (leaf: string, intermediates: readonly string[], roots: readonly string[]): string[] => [
  leaf,
  ...intermediates,
  roots.join(""),
];
