/** The structures that a TLS library parses when it is handed a credential. Each reader throws MalformedDer. */
import { utf8toString } from "@exodus/bytes/utf8.js";
import { type Element, fieldsOf, hexOf, inside, optional, parseTree, TIMES } from "./der-tree.ts";
import { type Bytes, encode, MalformedDer, TAG } from "./der.ts";
import { EXTENSION, FIELD, NAME } from "./read-certificate.ts";

const { boolean, integer, bitString, octetString, oid, sequence, generalizedTime } = TAG;

const ENUMERATED = 0x0a;
const COMMON_NAME = "550403";
const MUST_STAPLE = "2b06010505070118";
const BASIC_OCSP_RESPONSE = "2b0601050507300101";
const DIGITAL_SIGNATURE = 0x80;

/** Bytes in a character, for each type of string that a name may hold. */
const WIDTHS: Readonly<Record<number, number>> = {
  0x03: 1,
  0x0c: 1,
  0x12: 1,
  0x13: 1,
  0x14: 1,
  0x16: 1,
  0x1c: 4,
  0x1e: 2,
};

function demand(condition: unknown): asserts condition {
  if (!condition) throw new MalformedDer();
}

function isUtf8(bytes: Bytes): boolean {
  try {
    return utf8toString(bytes).length >= 0;
  } catch {
    return false;
  }
}

function readName(name: Element): Map<string, Bytes> {
  demand(name.children.every(({ tag, children }) => tag === TAG.set && children.length > 0));
  const attributes = name.children.flatMap(({ children }) => children);
  return new Map(
    attributes.map((attribute) => {
      const [type, { tag, content }] = fieldsOf(attribute, oid, Object.keys(WIDTHS).map(Number));
      demand(content.length % WIDTHS[tag]! === 0 && (tag !== TAG.utf8String || isUtf8(content)));
      return [hexOf(type), content];
    }),
  );
}

const checkAlgorithm = ({ children }: Element) => demand(children[0]?.tag === oid && children.length <= 2);

function readExtensions(list: Element | undefined): Map<string, Bytes> {
  demand(!list || (list.tag === sequence && list.children.length > 0));
  const all = (list?.children ?? []).map((each) => fieldsOf(each, oid, optional(boolean), octetString));
  const extensions = new Map(all.map(([id, , value]) => [hexOf(id), value.content]));
  demand(extensions.size === all.length);
  return extensions;
}

function signedPart(der: Bytes): Element {
  const [body, algorithm] = fieldsOf(parseTree(der), sequence, sequence, bitString);
  checkAlgorithm(algorithm);
  return body;
}

export function parseCertificate(der: Bytes) {
  const [version, serial, algorithm, issuer, validity, subject, spki, issuerId, subjectId, extensions] = fieldsOf(
    signedPart(der),
    optional(FIELD.version),
    ...([integer, sequence, sequence, sequence, sequence, sequence] as const),
    optional(FIELD.issuerId),
    optional(FIELD.subjectId),
    optional(FIELD.extensions),
  );
  const isLatest = version !== undefined && hexOf(version) === "020102";
  demand(isLatest || !(version || issuerId || subjectId || extensions));
  [algorithm, fieldsOf(spki, sequence, bitString)[0]].forEach(checkAlgorithm);
  fieldsOf(validity, TIMES, TIMES);
  readName(issuer);
  return {
    serial: hexOf(serial),
    subject: readName(subject),
    spki: encode(sequence, spki.content),
    extensions: readExtensions(extensions && inside(extensions)),
  };
}

/** What Envoy asks of the certificate that it presents. */
export function parseLeaf(der: Bytes) {
  const { serial, subject, spki, extensions } = parseCertificate(der);
  const [names, usage] = [EXTENSION.subjectAltName, EXTENSION.keyUsage].map((id) => {
    const value = extensions.get(id);
    return value && parseTree(value);
  });
  demand((!names || names.tag === sequence) && (!usage || usage.tag === bitString));
  const tags = names?.children.map(({ tag }) => tag) ?? [];
  demand(tags.every((tag) => [0xa0, 0x81, 0xa3, 0xa4, 0xa5, 0x88, ...Object.values(NAME)].includes(tag)));
  const commonName = subject.get(COMMON_NAME);
  return {
    serial,
    spki,
    isNamed: commonName ? commonName.length > 0 : Object.values(NAME).some((tag) => tags.includes(tag)),
    maySign: !usage || ((usage.content[1] ?? 0) & DIGITAL_SIGNATURE) !== 0,
    mustStaple: extensions.has(MUST_STAPLE),
  };
}

/** The extensions of a list, and of its entries, that are decoded as soon as it is read. Each has one type. */
const CRL_EXTENSIONS: Readonly<Record<string, number>> = {
  "551d15": ENUMERATED,
  "551d1c": sequence,
  "551d23": sequence,
};

export function checkRevocationList(der: Bytes): void {
  const [version, algorithm, issuer, , , revoked, extensions] = fieldsOf(
    signedPart(der),
    optional(integer),
    sequence,
    sequence,
    TIMES,
    optional(...TIMES),
    optional(sequence),
    optional(0xa0),
  );
  checkAlgorithm(algorithm);
  readName(issuer);
  const ofEntries = revoked?.children.map((entry) => fieldsOf(entry, integer, TIMES, optional(sequence))[2]) ?? [];
  const all = [extensions && inside(extensions), ...ofEntries].flatMap((list) => [...readExtensions(list)]);
  demand(version ? hexOf(version) === "01" : all.length === 0);
  for (const [id, value] of all) demand(!CRL_EXTENSIONS[id] || parseTree(value).tag === CRL_EXTENSIONS[id]);
}

/** The serial number of the one certificate that a successful OCSP response is about. */
export function stapledSerial(der: Bytes): string {
  const [status, wrapped] = fieldsOf(parseTree(der), ENUMERATED, 0xa0);
  const [type, basic] = fieldsOf(inside(wrapped), oid, octetString);
  demand(hexOf(status) === "00" && hexOf(type) === BASIC_OCSP_RESPONSE);
  const [data] = fieldsOf(parseTree(basic.content), sequence, sequence, bitString, optional(0xa0));
  const [, , , responses] = fieldsOf(data, optional(0xa0), [0xa1, 0xa2], generalizedTime, sequence, optional(0xa1));
  const [id, , , next] = fieldsOf(
    inside(responses),
    sequence,
    [0x80, 0xa1, 0x82],
    generalizedTime,
    optional(0xa0),
    optional(0xa1),
  );
  demand(!next || inside(next).tag === generalizedTime);
  return hexOf(fieldsOf(id, sequence, octetString, octetString, integer)[3]);
}
