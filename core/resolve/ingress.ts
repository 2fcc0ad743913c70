import { Trie } from "../base/trie.ts";
import type { Translation } from "./translation.ts";

export const INGRESS: Translation = { from: [], rows: () => Trie.EMPTY };
