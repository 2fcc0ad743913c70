import { utf8ToBytes } from "@noble/hashes/utils.js";
import type { Resource } from "../model/resource.ts";
import { isSame, viewOf } from "./fields.ts";

/** Where some text lies in a request. */
export interface Span {
  start: number;
  end: number;
}

const KEY_BYTES = 8;

/** A version ends in a hash, so its last bytes nearly always tell it from the rest. */
const keyOf = (bytes: DataView, end: number) =>
  (bytes.getInt32(end - 4, true) ^ Math.imul(bytes.getInt32(end - KEY_BYTES, true), 0x9e3779b1)) >> 2;

/** The names and versions of some resources, side by side: the resources themselves lie all over the heap. */
class Catalogue {
  /** Each name, and then its version. */
  readonly #bytes: DataView;
  /** Where each of those starts, and where the last one ends. */
  readonly #bounds: Uint32Array;
  readonly #byVersion = new Map<number, number>();

  constructor(resources: readonly Resource[]) {
    const texts: string[] = [];
    for (const { name, version } of resources) texts.push(name, version);
    const joined = texts.join("");
    const bytes = (this.#bytes = viewOf(utf8ToBytes(joined)));
    const isAscii = bytes.byteLength === joined.length;
    const bounds = (this.#bounds = new Uint32Array(texts.length + 1));
    for (let at = 0; at < texts.length; at++) {
      const { length } = isAscii ? texts[at]! : utf8ToBytes(texts[at]!);
      const end = (bounds[at + 1] = bounds[at]! + length);
      if (at % 2 === 1 && length >= KEY_BYTES) this.#byVersion.set(keyOf(bytes, end), at >> 1);
    }
  }

  /** The index of the resource with exactly that name and version. It may miss one, where two versions end alike. */
  find(request: DataView, name: Span, version: Span): number | undefined {
    const index =
      version.end - version.start < KEY_BYTES ? undefined : this.#byVersion.get(keyOf(request, version.end));
    if (index === undefined) return undefined;
    return this.#isAt(request, version, 2 * index + 1) && this.#isAt(request, name, 2 * index) ? index : undefined;
  }

  #isAt(request: DataView, { start, end }: Span, bound: number): boolean {
    const own = this.#bounds[bound]!;
    return end - start === this.#bounds[bound + 1]! - own && isSame(request, start, this.#bytes, own, end - start);
  }
}

/** Past this many resources, some 4 MB, the earlier catalogues are dropped. */
const MAX_CATALOGUED = 1 << 15;
let catalogues = new WeakMap<readonly Resource[], Catalogue>();
let catalogued = 0;

/** A fleet that reconnects is compared with the same few lists. */
export function catalogueOf(resources: readonly Resource[]): Catalogue {
  let known = catalogues.get(resources);
  if (known) return known;
  if (catalogued > MAX_CATALOGUED) [catalogues, catalogued] = [new WeakMap(), 0];
  catalogued += resources.length;
  catalogues.set(resources, (known = new Catalogue(resources)));
  return known;
}
