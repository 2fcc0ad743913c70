export { StateError } from "../api/state-error.ts";
export type { Address } from "./address.ts";
export { Failure, InvalidInput } from "./failure.ts";
export type { Inputs } from "./files/input.ts";
export { FileSource, type Load } from "./files/source.ts";
export type { SecureOptions } from "./secure-port.ts";
export { type RunningServer, type ServerOptions, startServer } from "./server.ts";
