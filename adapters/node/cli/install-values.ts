/** Helm's `--set`, without its list indexes. */
import { invalid } from "./options.ts";

const unescaped = (text: string): string => text.replace(/\\(.)/gs, "$1");

function typed(text: string): unknown {
  if (/^(?:true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase());
  return /^(?:0|-?[1-9]\d{0,14})$/.test(text) ? Number(text) : unescaped(text);
}

const ASSIGNMENT = /((?:\\.|[^\\=,[])+)=(?:\{((?:\\.|[^\\}])*)\}|(?!\{)((?:\\.|[^\\,])*))(?:,|$)/gsy;

/** Each `a.b=c` of the text as `{ a: { b: "c" } }`, after the earlier ones. */
export function assignments(text: string, earlier: readonly unknown[] = []): unknown[] {
  const found = [...text.matchAll(ASSIGNMENT)];
  if (!text || found.map(([all]) => all).join("") !== text) {
    invalid("path=value or path={a,b}, with \\ before a dot in a key or a comma in a value. Give other lists with -f");
  }
  const values = found.map(([, path = "", list, single = ""]) => {
    const value = list === undefined ? typed(single) : (list.match(/(?:\\.|[^\\,])+/gs) ?? []).map(typed);
    const keys = path.match(/(?:\\.|[^\\.])+/gs) ?? invalid("a path before =");
    return keys.reduceRight<unknown>((inner, key) => ({ [unescaped(key)]: inner }), value);
  });
  return [...earlier, ...values];
}
