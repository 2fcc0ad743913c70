const MAX_SPARE = 128;

/** A chunk, its frames' headers and a control frame or two fill whole TLS records, and spill into no other. */
const RECORD_BYTES = 16 << 10;
const FRAMING_BYTES = 128;

/** Buffers of one size. Left to the garbage collector, those of a fleet-wide push pile up faster than they are freed. */
export class Chunks {
  readonly bytes: number;
  readonly #spare: Uint8Array[] = [];

  constructor(records: number) {
    this.bytes = records * RECORD_BYTES - FRAMING_BYTES;
  }

  take(): Uint8Array {
    return this.#spare.pop() ?? new Uint8Array(Buffer.allocUnsafeSlow(this.bytes).buffer);
  }

  /** Only for a chunk that the socket has finished with. */
  recycle(chunk: Uint8Array): void {
    if (this.#spare.length < MAX_SPARE) this.#spare.push(chunk);
  }
}

const NARROW = new Chunks(1);
const MIDDLING = new Chunks(2);
export const WIDE = new Chunks(4);

/** In the whole process. A storm's connections are all there long before their calls are admitted. */
export const inUse = { calls: 0, connections: 0 };

/**
 * A chunk is the most that a call has in flight, and so the most that a client that stops reading can pin. Node also
 * keeps room for a TLS connection's largest write until it closes. So a wider chunk saves time at a lasting cost in
 * memory, which only a long response repays, and which these limits hold to about 80 MB in all.
 */
export function chunksFor(isLong: boolean): Chunks {
  const clients = Math.max(inUse.calls, inUse.connections);
  if (!isLong || clients > 2048) return NARROW;
  return clients > 512 ? MIDDLING : WIDE;
}
