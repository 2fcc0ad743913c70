// Assembles the smallest useful Proxy-Wasm module. Every size and offset must be below 64, so that each is one byte.
const I32 = 0x7f;
const [CONST, CALL, DROP, END] = [0x41, 0x10, 0x1a, 0x0b];
const RESPONSE_HEADERS = 2;

const sized = (bytes: number[]) => [(bytes.length & 0x7f) | 0x80, bytes.length >> 7, ...bytes];
const list = (...items: number[][]) => [items.length, ...items.flat()];
const text = (value: string) => sized([...Buffer.from(value)]);
const section = (id: number, ...items: number[][]) => [id, ...sized(list(...items))];
const integers = (count: number) => [count, ...Array<number>(count).fill(I32)];
const signature = (parameters: number, results: number) => [0x60, ...integers(parameters), ...integers(results)];

/** A module that adds one header to every response. */
export function headerModule(name: string, value: string): Buffer {
  const add = [RESPONSE_HEADERS, 0, name.length, name.length, value.length].flatMap((argument) => [CONST, argument]);
  const functions = [
    { name: "proxy_abi_version_0_2_1", type: signature(0, 0), code: [] },
    { name: "proxy_on_memory_allocate", type: signature(1, 1), code: [CONST, 0] },
    { name: "proxy_on_context_create", type: signature(2, 0), code: [] },
    { name: "proxy_on_response_headers", type: signature(3, 1), code: [...add, CALL, 0, DROP, CONST, 0] },
  ];
  return Buffer.from([
    ...Buffer.from("\0asm\x01\0\0\0"),
    ...section(1, signature(5, 1), ...functions.map(({ type }) => type)),
    ...section(2, [...text("env"), ...text("proxy_add_header_map_value"), 0, 0]),
    ...section(3, ...functions.map((_, index) => [index + 1])),
    ...section(5, [0, 1]),
    ...section(7, [...text("memory"), 2, 0], ...functions.map((it, index) => [...text(it.name), 0, index + 1])),
    ...section(10, ...functions.map(({ code }) => sized([0, ...code, END]))),
    ...section(11, [0, CONST, 0, END, ...text(name + value)]),
  ]);
}
