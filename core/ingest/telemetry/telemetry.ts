import type { Reader } from "../resource.ts";

export const readTelemetry: Reader | undefined = undefined;
