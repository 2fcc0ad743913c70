/** Makes a document's value of the parser's events, with kubectl's rules for keys and merges. */
import { type Event, EVENT_ID, getScalarValue, SCALAR_STYLE, type ScalarEvent, YAMLException } from "js-yaml";
import { isRecord, setOwn } from "../../base/records.ts";
import { plainValue, taggedValue } from "./dialect.ts";

type Mapping = Record<string, unknown>;
type Node = Exclude<Event, { type: typeof EVENT_ID.DOCUMENT | typeof EVENT_ID.POP }>;

export const COMPLEX_KEY = "a key must be text, not a list or a mapping";

const offsetOf = (node: Node): number =>
  node.type === EVENT_ID.SCALAR ? node.valueStart : node.type === EVENT_ID.ALIAS ? node.anchorStart : node.start;

/** In quotes and with no tag, `<<` is a key like any other. */
const mayMerge = (key: Node): boolean =>
  key.type === EVENT_ID.SCALAR && (key.style === SCALAR_STYLE.PLAIN || key.tagStart >= 0);

/** The parser has bounded the depth. An alias gives its anchor's own value, so the caller bounds what those stand for. */
export class Composer {
  /** The offset of the first key that is written twice. Its last value counts. */
  repeated: number | undefined;
  readonly #source: string;
  readonly #events: readonly Event[];
  #anchors: Map<string, { value: unknown }> | undefined;
  /** The first event opens the document. */
  #at = 1;

  constructor(source: string, events: readonly Event[]) {
    this.#source = source;
    this.#events = events;
  }

  /** Of the first document. */
  value(): unknown {
    const node = this.#next();
    return node && this.#valueOf(node);
  }

  /** Undefined at the end of a collection. */
  #next(): Node | undefined {
    const event = this.#events[this.#at++];
    return event?.type === EVENT_ID.POP ? undefined : (event as Node | undefined);
  }

  #valueOf(node: Node): unknown {
    const { type, anchorStart } = node;
    if (type === EVENT_ID.ALIAS) return this.#anchored(node);
    // A name is taken where its node begins, so one inside the node can take it over.
    const anchor = anchorStart < 0 ? undefined : { value: undefined as unknown };
    if (anchor) (this.#anchors ??= new Map()).set(this.#source.slice(anchorStart, node.anchorEnd), anchor);
    const value =
      type === EVENT_ID.SCALAR ? this.#scalar(node) : type === EVENT_ID.MAPPING ? this.#mapping() : this.#list();
    if (anchor) anchor.value = value;
    return value;
  }

  #anchored(alias: Node): unknown {
    const value = this.#anchors?.get(this.#source.slice(alias.anchorStart, alias.anchorEnd))?.value;
    return value === undefined ? this.#refuse(alias, "unidentified alias") : value;
  }

  #scalar(node: ScalarEvent): unknown {
    const text = getScalarValue(this.#source, node);
    if (node.tagStart < 0) return node.style === SCALAR_STYLE.PLAIN ? plainValue(text) : text;
    const tag = this.#source.slice(node.tagStart, node.tagEnd);
    const value = taggedValue(tag, text);
    return value === undefined ? YAMLException.throwAt(this.#source, node.tagStart, `this is no ${tag}`) : value;
  }

  #list(): unknown[] {
    const list: unknown[] = [];
    for (let node = this.#next(); node; node = this.#next()) list.push(this.#valueOf(node));
    return list;
  }

  #mapping(): Mapping {
    const mapping: Mapping = {};
    /** The keys that only a merge has given. */
    let inherited: Set<string> | undefined;
    for (let node = this.#next(); node; node = this.#next()) {
      const written = this.#valueOf(node);
      const value = this.#valueOf(this.#next()!);
      if (typeof written === "object" && written !== null) this.#refuse(node, COMPLEX_KEY);
      const key = typeof written === "string" ? written : String(written);
      if (key === "<<" && mayMerge(node)) {
        this.#merge(mapping, node, value, (inherited ??= new Set()));
        continue;
      }
      if (Object.hasOwn(mapping, key) && !inherited?.delete(key)) this.repeated ??= offsetOf(node);
      setOwn(mapping, key, value);
    }
    return mapping;
  }

  /** Unlike the YAML specification, kubectl lets a merge override the keys written above it. */
  #merge(mapping: Mapping, node: Node, value: unknown, inherited: Set<string>): void {
    const sources = [value].flat();
    if (!sources.every(isRecord)) this.#refuse(node, "<< takes a mapping or a list of mappings");
    for (const [key, merged] of sources.toReversed().flatMap(Object.entries)) {
      if (!Object.hasOwn(mapping, key)) inherited.add(key);
      setOwn(mapping, key, merged);
    }
  }

  #refuse(node: Node, reason: string): never {
    return YAMLException.throwAt(this.#source, offsetOf(node), reason);
  }
}
