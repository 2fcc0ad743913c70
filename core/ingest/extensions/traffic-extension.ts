import type { Reader } from "../resource.ts";

export const readTrafficExtension: Reader | undefined = undefined;
