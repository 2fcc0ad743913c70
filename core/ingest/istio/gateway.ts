import type { Reader } from "../resource.ts";

export const readGateway: Reader | undefined = undefined;
