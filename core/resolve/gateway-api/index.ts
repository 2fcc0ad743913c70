import type { Translation } from "../translation.ts";

export const GATEWAY_API_TRANSLATIONS: readonly Translation[] = [];
