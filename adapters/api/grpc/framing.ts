import { Code, GrpcError } from "./status.ts";

/** A compression flag, then the message's length. */
export const PREFIX_BYTES = 5;

/** Four times istiod's limit, since a reconnecting delta client names every resource that it holds. */
export const MAX_REQUEST_BYTES = 16 << 20;

const CHUNK_BYTES = 32 << 10;

/** More pieces than this cost a socket more time than a copy of them would. */
const MAX_VIEWS = 6;

/** A piece of a request costs over 100 bytes, and may hold only one. So this many are copied into a block. */
const MAX_PIECES = 256;

const NOTHING = new Uint8Array(0);

/** Finds the messages of a request body. It holds only bytes that have arrived, whatever length is announced. */
export class MessageReader {
  readonly #maxBytes: number;
  /** How much of the current prefix has been read, and its value so far. */
  #prefixBytes = 0;
  #prefix = 0;
  /** The start of a message that earlier chunks left unfinished. The first `#blocks` are copies of many. */
  #pieces: Uint8Array[] = [];
  #blocks = 0;
  #buffered = 0;

  constructor(maxBytes = MAX_REQUEST_BYTES) {
    this.#maxBytes = maxBytes;
  }

  get midMessage(): boolean {
    return this.#prefixBytes > 0;
  }

  /** The length of the message under way, or 0 until its prefix has been read. */
  get announced(): number {
    return this.#prefixBytes === PREFIX_BYTES ? this.#prefix : 0;
  }

  *read(chunk: Uint8Array): Generator<Uint8Array> {
    for (let at = 0; at < chunk.length;) {
      for (; this.#prefixBytes < PREFIX_BYTES; this.#prefixBytes++) {
        if (at === chunk.length) return;
        this.#prefix = this.#prefix * 256 + chunk[at++]!;
      }
      const length = announcedLength(this.#prefix, this.#maxBytes);
      const size = Math.min(length - this.#buffered, chunk.length - at);
      const piece = new Uint8Array(chunk.buffer, chunk.byteOffset + at, size);
      at += size;
      if (this.#buffered + size === length) yield this.#finish(piece, length);
      else this.#keep(piece);
    }
  }

  #keep(piece: Uint8Array): void {
    this.#pieces.push(piece);
    this.#buffered += piece.length;
    if (this.#pieces.length - this.#blocks === MAX_PIECES) this.#pieces.push(join(this.#pieces.splice(this.#blocks++)));
  }

  #finish(last: Uint8Array, length: number): Uint8Array {
    const message = last.length === length ? last : join([...this.#pieces, last]);
    this.#prefixBytes = this.#prefix = this.#buffered = this.#blocks = 0;
    if (this.#pieces.length > 0) this.#pieces = [];
    return message;
  }
}

/** A message may come in more pieces than a call can have arguments. */
function join(chunks: readonly Uint8Array[]): Uint8Array {
  const bytes = new Uint8Array(chunks.reduce((size, { length }) => size + length, 0));
  let filled = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  return bytes;
}

function announcedLength(prefix: number, maxBytes: number): number {
  if (prefix > 0xffffffff) throw new GrpcError(Code.unimplemented, "compressed requests are not supported");
  checkLength(prefix, maxBytes);
  return prefix;
}

export function checkLength(length: number, maxBytes: number): void {
  if (length <= maxBytes) return;
  throw new GrpcError(Code.resourceExhausted, `a request of ${length} bytes is over the limit of ${maxBytes}`);
}

/** A serialized message in pieces, which other calls may share. */
export interface Message {
  readonly parts: readonly Uint8Array[];
  readonly size: number;
}

/** Frames one message, copying its parts a chunk at a time so that the whole never exists per client. */
export class MessageWriter {
  readonly size: number;
  readonly #parts: readonly Uint8Array[];
  /** What is left of the prefix, or of the part before `#next`. */
  #rest: Uint8Array;
  #next = 0;
  #remaining: number;

  constructor({ parts, size }: Message) {
    this.size = size;
    this.#parts = parts;
    this.#rest = new Uint8Array(PREFIX_BYTES);
    for (let at = 1; at < PREFIX_BYTES; at++) this.#rest[at] = size >>> (32 - 8 * at);
    this.#remaining = PREFIX_BYTES + size;
  }

  get done(): boolean {
    return this.#remaining === 0;
  }

  nextChunk(most = CHUNK_BYTES): Uint8Array {
    const chunk = new Uint8Array(Math.min(this.#remaining, CHUNK_BYTES, most));
    this.fill(chunk, 0);
    return chunk;
  }

  /** The next `size` bytes uncopied, if they lie in a few parts and more follow them. */
  views(size: number): Uint8Array[] | undefined {
    if (this.#remaining <= size) return undefined;
    const views: Uint8Array[] = [];
    let part: Uint8Array | undefined = this.#rest;
    let missing = size;
    while (part.length < missing) {
      views.push(part);
      missing -= part.length;
      part = this.#parts[this.#next + views.length - 1];
      if (!part || views.length === MAX_VIEWS) return undefined;
    }
    this.#next += views.length;
    this.#rest = part.subarray(missing);
    this.#remaining -= size;
    views.push(part.subarray(0, missing));
    return views;
  }

  /** Copies the next bytes into `chunk` from `start` on, as many as fit, and returns where they end. */
  fill(chunk: Uint8Array, start: number): number {
    const end = Math.min(start + this.#remaining, chunk.length);
    let filled = start;
    let part: Uint8Array | undefined = this.#rest;
    while (part.length <= end - filled) {
      chunk.set(part, filled);
      filled += part.length;
      part = this.#parts[this.#next++];
      if (!part) break;
    }
    if (filled < end) {
      if (!part) throw new RangeError("a message's parts are shorter than its size");
      chunk.set(part.subarray(0, end - filled), filled);
      part = part.subarray(end - filled);
    }
    this.#rest = part ?? NOTHING;
    this.#remaining -= end - start;
    return end;
  }
}
