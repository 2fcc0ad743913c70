import type { Reader } from "../resource.ts";

export const readEnvoyFilter: Reader | undefined = undefined;
