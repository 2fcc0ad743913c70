/**
 * Checks a credential as Envoy will, so that it is never sent one that it would reject. What comes back is written
 * afresh from the blocks that were checked: a private key pasted among certificates does not travel with them.
 */
import { fromBase64 } from "@exodus/bytes/base64.js";
import type { KeyPair, Roots } from "../model/secret.ts";
import { MalformedDer } from "./der.ts";
import { fromPem, toPem } from "./pem.ts";
import { checkRevocationList, parseCertificate, parseLeaf, stapledSerial } from "./pkix.ts";
import { isKeyOf, readServingKey } from "./private-keys.ts";
import { Refusal } from "./refusal.ts";

class Unusable extends Error {}

/** The result, or why there is none. No reason quotes the credential. */
function orReason<T>(check: () => T): T | string {
  try {
    return check();
  } catch (error) {
    if (error instanceof Unusable || error instanceof Refusal) return error.message;
    throw error;
  }
}

function reading<T>(what: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof MalformedDer ? new Unusable(`${what} is damaged`) : error;
  }
}

const BLOCKS = { CERTIFICATE: parseCertificate, "X509 CRL": checkRevocationList };

const blocksOf = (label: keyof typeof BLOCKS, text: string, what: string): string =>
  reading(what, () =>
    fromPem(label, text).map((der) => {
      BLOCKS[label](der);
      return toPem(label, der);
    }),
  ).join("");

function someBlocksOf(label: keyof typeof BLOCKS, text: string, what: string): string {
  const blocks = blocksOf(label, text, what);
  if (!blocks) throw new Unusable(`${what} is not PEM: it has no "BEGIN ${label}" line`);
  return blocks;
}

export const checkRoots = ({ certificates, crl }: Roots): Roots | string =>
  orReason(() => ({
    // Envoy honours a revocation list that is among the roots.
    certificates:
      someBlocksOf("CERTIFICATE", certificates, "the CA certificate") +
      blocksOf("X509 CRL", certificates, "the revocation list"),
    crl: crl && someBlocksOf("X509 CRL", crl, "the revocation list"),
  }));

function privateKeyIn(text: string) {
  const label = /-----BEGIN ([A-Z ]{0,16}PRIVATE KEY)-----/.exec(text)?.[1];
  if (!label) throw new Unusable('the private key is not PEM: it has no "BEGIN PRIVATE KEY" line');
  if (/BEGIN ENCRYPTED|Proc-Type:/.test(text)) throw new Unusable("the private key is encrypted");
  return { label, der: reading("the private key", () => fromPem(label, text)[0]!) };
}

/** A staple that is damaged, or about another certificate, is left out. */
export const checkKeyPair = (pair: KeyPair): KeyPair | string =>
  orReason(() => {
    const chain = someBlocksOf("CERTIFICATE", pair.chain, "the certificate");
    const leaf = reading("the certificate", () => parseLeaf(fromPem("CERTIFICATE", chain)[0]!));
    const publicKey = reading("the certificate", () => readServingKey(leaf.spki));
    if (!leaf.isNamed) throw new Unusable("the certificate has neither a common name nor a subject alternative name");
    if (publicKey.type === "ec" && !leaf.maySign) throw new Unusable("the certificate's key usage forbids signing");
    const { label, der } = privateKeyIn(pair.key);
    if (!reading("the private key", () => isKeyOf(label, der, publicKey))) {
      throw new Unusable("the private key is not that of the first certificate");
    }
    const stapled = orReason(() => reading("the staple", () => [stapledSerial(fromBase64(pair.staple ?? ""))]));
    const staple = stapled[0] === leaf.serial ? pair.staple : undefined;
    if (leaf.mustStaple && !staple) throw new Unusable("the certificate demands an OCSP staple, and has no good one");
    return { chain, key: toPem(label, der), staple };
  });
