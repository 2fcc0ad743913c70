import { toHex } from "@exodus/bytes/hex.js";
import { type Bytes, DerReader, encode, MalformedDer, TAG } from "./der.ts";

/** One element, with everything inside it found to be well formed. */
export interface Element {
  readonly tag: number;
  readonly content: Bytes;
  /** Empty for a primitive one. */
  readonly children: readonly Element[];
}

const CONSTRUCTED = 0x20;
const NULL = 0x05;
const MAX_DEPTH = 16;

export const TIMES = [TAG.utcTime, TAG.generalizedTime] as number[];

function isSound(tag: number, content: Bytes): boolean {
  const [first, second] = content;
  if (tag === TAG.boolean) return content.length === 1;
  if (tag === NULL) return content.length === 0;
  if (tag === TAG.integer) {
    return second === undefined ? first !== undefined : first !== (second < 0x80 ? 0 : 0xff);
  }
  if (tag === TAG.bitString) return first !== undefined && first < 8 && (content.at(-1)! & ((1 << first) - 1)) === 0;
  if (tag === TAG.oid) {
    const padded = content.some((byte, at) => byte === 0x80 && (content[at - 1] ?? 0) < 0x80);
    return (content.at(-1) ?? 0x80) < 0x80 && !padded;
  }
  const isUniversal = tag < 0x40;
  return (tag & 0x1f) !== 0x1f && tag !== 0 && (!isUniversal || tag < CONSTRUCTED || [0x30, 0x31].includes(tag));
}

function elementsOf(bytes: Bytes, depth: number): Element[] {
  const elements: Element[] = [];
  for (const reader = new DerReader(bytes); reader.nextTag !== undefined;) {
    const tag = reader.nextTag;
    const content = reader.content(tag);
    if (depth > MAX_DEPTH || !isSound(tag, content)) throw new MalformedDer();
    if (TIMES.includes(tag)) new DerReader(encode(tag, content)).time();
    elements.push({ tag, content, children: tag & CONSTRUCTED ? elementsOf(content, depth + 1) : [] });
  }
  return elements;
}

/** Throws MalformedDer unless `bytes` is one element. */
export function parseTree(bytes: Bytes): Element {
  const [root, another] = elementsOf(bytes, 0);
  if (!root || another) throw new MalformedDer();
  return root;
}

/** A field of a sequence: its possible tags, with `undefined` among them if it may be left out. */
export type Field = number | readonly (number | undefined)[];
type Found<F> = F extends readonly (infer Tag)[] ? (undefined extends Tag ? Element | undefined : Element) : Element;

export const optional = (...tags: number[]): (number | undefined)[] => [...tags, undefined];

/** The fields of a sequence that has these and no others. */
export function fieldsOf<const F extends readonly Field[]>(
  sequence: Element | undefined,
  ...fields: F
): { [K in keyof F]: Found<F[K]> } {
  if (sequence?.tag !== TAG.sequence) throw new MalformedDer();
  let at = 0;
  const found = fields.map((field) => {
    const tags = [field].flat();
    const next = sequence.children[at];
    if (next && tags.includes(next.tag)) return sequence.children[at++];
    if (tags.includes(undefined)) return undefined;
    throw new MalformedDer();
  });
  if (at < sequence.children.length) throw new MalformedDer();
  return found as { [K in keyof F]: Found<F[K]> };
}

/** What an explicit tag wraps. */
export function inside(wrapper: Element): Element {
  if (wrapper.children.length !== 1) throw new MalformedDer();
  return wrapper.children[0]!;
}

export const hexOf = ({ content }: Element): string => toHex(content);
