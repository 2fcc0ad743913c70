import { toHex } from "@exodus/bytes/hex.js";
import { ed25519 } from "@noble/curves/ed25519.js";
import { p256, p384, p521 } from "@noble/curves/nist.js";
import { type Element, fieldsOf, hexOf, inside, optional, parseTree } from "./der-tree.ts";
import { type Bytes, encode, TAG } from "./der.ts";
import { type PublicKey, readPublicKey } from "./keys.ts";

const { integer, octetString, sequence } = TAG;

const curveNamed = (name: string) => ({ "P-256": p256, "P-384": p384, "P-521": p521 })[name]!;

/** The whole of such a public key, but for its 32 bytes. */
const ED25519 = "302a300506032b6570032100";

/** A proxy can present more kinds of key than the mesh's CA certifies. */
export type ServingKey = PublicKey | { readonly type: "ed25519"; readonly spki: Bytes };

export const readServingKey = (spki: Bytes): ServingKey =>
  toHex(spki).startsWith(ED25519) ? { type: "ed25519", spki } : readPublicKey(spki);

const numberOf = (bytes: Bytes): bigint => BigInt(`0x0${toHex(bytes)}`);

function isRsaKeyOf(key: Element, { modulus, exponent }: Extract<PublicKey, { type: "rsa" }>): boolean {
  const numbers = fieldsOf(key, ...Array.from({ length: 9 }, () => integer)).map(({ content }) =>
    content[0]! < 0x80 ? numberOf(content) : -1n,
  );
  const [version, n, e, d = 0n, p = 0n, q = 0n, dp, dq, inverse = 0n] = numbers;
  if (version !== 0n || n !== numberOf(modulus) || e !== numberOf(exponent)) return false;
  if (p < 3n || q < 3n || p * q !== n || d >= n || inverse >= p) return false;
  const inverts = (order: bigint, part: bigint | undefined) => (d * e) % order === 1n && d % order === part;
  return inverts(p - 1n, dp) && inverts(q - 1n, dq) && (inverse * q) % p === 1n;
}

/** `isNamed` says that what wraps the key has named its curve. */
function isEcKeyOf(key: Element, expected: Extract<PublicKey, { type: "ec" }>, isNamed: boolean): boolean {
  const [version, secret, curve, stated] = fieldsOf(key, integer, octetString, optional(0xa0), optional(0xa1));
  const expectedCurve = parseTree(expected.spki).children[0]!.children[1]!;
  if (curve ? hexOf(curve) !== toHex(encode(TAG.oid, expectedCurve.content)) : !isNamed) return false;
  const { Point } = curveNamed(expected.curve.name);
  const scalar = numberOf(secret.content);
  if (hexOf(version) !== "01" || !Point.Fn.isValidNot0(scalar)) return false;
  const point = Point.BASE.multiply(scalar);
  const forms = [false, true].map((compressed) =>
    toHex(encode(TAG.bitString, Uint8Array.of(0), point.toBytes(compressed))),
  );
  const agrees = !stated || forms.includes(toHex(encode(inside(stated).tag, inside(stated).content)));
  return agrees && toHex(point.toBytes(false)) === toHex(expected.point);
}

/** Whether a private key is whole and belongs to `expected`. `label` is that of its PEM block. Throws MalformedDer. */
export function isKeyOf(label: string, der: Bytes, expected: ServingKey): boolean {
  let key = parseTree(der);
  const isWrapped = label === "PRIVATE KEY";
  if (isWrapped) {
    const [version, algorithm, content] = fieldsOf(key, integer, sequence, octetString, optional(0xa0));
    if (hexOf(version) !== "00" || hexOf(algorithm) !== hexOf(parseTree(expected.spki).children[0]!)) return false;
    key = parseTree(content.content);
  } else if (label !== `${expected.type.toUpperCase()} PRIVATE KEY`) return false;
  if (expected.type === "ed25519") {
    const isSeed = key.tag === octetString && key.content.length === 32;
    return isSeed && ED25519 + toHex(ed25519.getPublicKey(key.content)) === toHex(expected.spki);
  }
  return expected.type === "rsa" ? isRsaKeyOf(key, expected) : isEcKeyOf(key, expected, isWrapped);
}
