import { Trie } from "../base/trie.ts";
import type { Translation } from "./translation.ts";

export const DELEGATION: Translation = { from: [], rows: () => Trie.EMPTY };
