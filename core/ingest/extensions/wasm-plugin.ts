import type { Reader } from "../resource.ts";

export const readWasmPlugin: Reader | undefined = undefined;
