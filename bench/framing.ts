export const PREFIX_BYTES = 5;

export function frame(message: Uint8Array): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

/** Idle buffers, by the logarithm of their size. Allocating gigabytes afresh would have the client time its collector. */
const spare: Buffer[][] = [];

export interface FieldSink {
  /** A length-delimited field of a message. Its bytes are reused once this returns. */
  field(number: number, bytes: Buffer, start: number, end: number): void;
  /** `size` includes the prefix. */
  end(size: number): void;
}

/**
 * Cuts a stream of gRPC messages into their fields, and copies only a field that spans chunks. Thousands of streams that
 * each gathered a whole message would touch gigabytes.
 */
export function fieldCutter(sink: FieldSink): (chunk: Buffer) => void {
  let [position, size, tag, varint, shift, length, filled] = [0, 0, 0, 0, 0, 0, 0];
  let partial: Buffer | undefined;
  const poolFor = (bytes: number) => (spare[32 - Math.clz32(bytes)] ??= []);
  return (chunk) => {
    for (let offset = 0; offset < chunk.length;) {
      const from = offset;
      if (position < PREFIX_BYTES) {
        size = position === 0 ? 0 : size * 256 + chunk[offset]!;
        offset++;
      } else if (partial) {
        offset += chunk.copy(partial, filled, offset, offset + length - filled);
        filled += offset - from;
        if (filled === length) {
          sink.field(tag >> 3, partial, 0, length);
          poolFor(length).push(partial);
          [partial, tag] = [undefined, 0];
        }
      } else {
        const byte = chunk[offset++]!;
        varint |= (byte & 127) << shift;
        shift += 7;
        if (byte < 128) {
          length = varint;
          varint = shift = 0;
          if (tag === 0) tag = length;
          else if ((tag & 7) === 0) tag = 0;
          else if ((tag & 7) !== 2 || position + 1 + length > PREFIX_BYTES + size)
            throw new Error("a message is malformed");
          else if (offset + length > chunk.length) {
            partial = poolFor(length).pop() ?? Buffer.allocUnsafeSlow(2 ** (32 - Math.clz32(length)));
            filled = 0;
          } else {
            sink.field(tag >> 3, chunk, offset, (offset += length));
            tag = 0;
          }
        }
      }
      position += offset - from;
      if (position !== PREFIX_BYTES + size) continue;
      position = 0;
      sink.end(PREFIX_BYTES + size);
    }
  };
}

/** Cuts a stream of chunks into gRPC messages. A message's bytes are reused once `onMessage` returns. */
export function deframer(onMessage: (message: Buffer) => void): (chunk: Buffer) => void {
  const prefix = Buffer.alloc(PREFIX_BYTES);
  let target: Buffer = prefix;
  let length = PREFIX_BYTES;
  let filled = 0;
  let pool: Buffer[] = [];
  return (chunk) => {
    for (let offset = 0; offset < chunk.length || filled === length;) {
      const copied = chunk.copy(target, filled, offset, offset + length - filled);
      offset += copied;
      filled += copied;
      if (filled < length) return;
      filled = 0;
      if (target === prefix) {
        length = prefix.readUInt32BE(1);
        const bits = 32 - Math.clz32(length);
        pool = spare[bits] ??= [];
        target = pool.pop() ?? Buffer.allocUnsafeSlow(2 ** bits);
      } else {
        onMessage(target.subarray(0, length));
        pool.push(target);
        target = prefix;
        length = PREFIX_BYTES;
      }
    }
  };
}
