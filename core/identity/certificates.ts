import { fromHex, toHex } from "@exodus/bytes/hex.js";
import { utf8fromString } from "@exodus/bytes/utf8.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { canonicalIp, ipBytes } from "../base/ip.ts";
import { bitString, type Bytes, encode, oid, sequence, TAG, time, unsigned } from "./der.ts";
import type { Validity } from "./issuance.ts";
import { type PublicKey, signatureAlgorithm, toX509Signature } from "./keys.ts";
import { toPem } from "./pem.ts";
import { type Certificate, EXTENSION, FIELD, NAME } from "./read-certificate.ts";

export type Subject =
  | { readonly kind: "workload"; readonly spiffeId: string }
  /** The control plane itself, by DNS names and IP addresses. */
  | { readonly kind: "server"; readonly names: readonly string[] };

interface Contents {
  readonly key: PublicKey;
  readonly validity: Validity;
  /** Random, and at most 19 bytes. */
  readonly serial: Uint8Array;
}

const TRUE = encode(TAG.boolean, Uint8Array.of(0xff));
const VERSION_3 = encode(FIELD.version, unsigned(Uint8Array.of(2)));

const extension = (id: string, value: Uint8Array): Bytes => sequence(oid(id), encode(TAG.octetString, value));
const critical = (id: string, value: Uint8Array): Bytes => sequence(oid(id), TRUE, encode(TAG.octetString, value));

/** The count of unused bits, then the bits. */
const keyUsage = (hex: string): Bytes => critical(EXTENSION.keyUsage, encode(TAG.bitString, fromHex(hex)));

const KEY_USAGE = { ec: keyUsage("0780"), rsa: keyUsage("05a0"), root: keyUsage("0106") };

const SERVER_AUTH = oid("2b06010505070301");
const CLIENT_AUTH = oid("2b06010505070302");
const PURPOSES = {
  workload: extension(EXTENSION.extendedKeyUsage, sequence(SERVER_AUTH, CLIENT_AUTH)),
  server: extension(EXTENSION.extendedKeyUsage, sequence(SERVER_AUTH)),
};

const NOT_A_CA = critical(EXTENSION.basicConstraints, sequence());
const NO_NAME = sequence();
const ALT_NAMES = oid(EXTENSION.subjectAltName);
const KEY_IDENTIFIER = 0x80;

export function altNames(subject: Subject): Bytes[] {
  if (subject.kind === "workload") return [encode(NAME.uri, utf8fromString(subject.spiffeId))];
  return subject.names.map((name) =>
    canonicalIp(name) === undefined ? encode(NAME.dns, utf8fromString(name)) : encode(NAME.ip, ipBytes(name)),
  );
}

/** What a signer's certificates share, encoded once. An adapter signs what `leaf` gives, and passes it to `seal`. */
export class CertificateTemplate {
  readonly #issuer: Bytes;
  readonly #key: PublicKey;
  readonly #algorithm: Bytes;
  readonly #authorityKeyId: readonly Bytes[];

  constructor({ subject, keyId }: Pick<Certificate, "subject" | "keyId">, key: PublicKey) {
    this.#issuer = subject;
    this.#key = key;
    this.#algorithm = signatureAlgorithm(key);
    this.#authorityKeyId = keyId ? [extension(EXTENSION.authorityKeyId, sequence(encode(KEY_IDENTIFIER, keyId)))] : [];
  }

  /** Each root has a name of its own, so that no verifier tries the wrong one of two during a rotation. */
  static root(contents: Contents): { readonly template: CertificateTemplate; readonly body: Bytes } {
    const keyId = sha256(contents.key.spki).slice(0, 20);
    const commonName = encode(TAG.utf8String, utf8fromString(`Luff root ${toHex(keyId.subarray(0, 8))}`));
    const subject = sequence(encode(TAG.set, sequence(oid("550403"), commonName)));
    const template = new CertificateTemplate({ subject, keyId }, contents.key);
    const body = template.#body(subject, contents, [
      KEY_USAGE.root,
      critical(EXTENSION.basicConstraints, sequence(TRUE)),
      extension(EXTENSION.subjectKeyId, encode(TAG.octetString, keyId)),
    ]);
    return { template, body };
  }

  leaf(subject: Subject, contents: Contents): Bytes {
    return this.#body(NO_NAME, contents, [
      KEY_USAGE[contents.key.type],
      PURPOSES[subject.kind],
      NOT_A_CA,
      ...this.#authorityKeyId,
      sequence(ALT_NAMES, TRUE, encode(TAG.octetString, sequence(...altNames(subject)))),
    ]);
  }

  /** The certificate in PEM, from its body and WebCrypto's signature of that. */
  seal(body: Bytes, signature: Bytes): string {
    return toPem("CERTIFICATE", sequence(body, this.#algorithm, bitString(toX509Signature(this.#key, signature))));
  }

  #body(subject: Bytes, { key, validity, serial }: Contents, extensions: readonly Bytes[]): Bytes {
    return sequence(
      VERSION_3,
      unsigned(serial),
      this.#algorithm,
      this.#issuer,
      sequence(time(validity.notBefore), time(validity.notAfter)),
      subject,
      key.spki,
      encode(FIELD.extensions, sequence(...extensions)),
    );
  }
}
