import { sha256 } from "@noble/hashes/sha2.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";

const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/** 96 bits of SHA-256, as 16 characters. */
export function digest(bytes: Uint8Array): string {
  const hash = sha256(bytes);
  const codes: number[] = [];
  for (let at = 0; at < 16; at++) codes.push(ALPHABET.charCodeAt(hash[at]! & 63));
  return String.fromCharCode(...codes);
}

export const digestOfDigests = (digests: readonly string[]): string => digest(utf8ToBytes(digests.join("")));

/** A quick 32-bit hash for spreading keys. Callers must tolerate collisions. */
export function spread(key: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  return hash ^ (hash >>> 15);
}
