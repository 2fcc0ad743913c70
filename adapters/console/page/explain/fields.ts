import { hrefOf } from "../route.ts";
import type { MeshRequest } from "../types.ts";

const NAMES = [
  "from",
  "via",
  "method",
  "url",
  "headers",
  "claims",
  "address",
  "sourceAddress",
  "serviceAccount",
] as const;

/** A request as it is typed. */
export type Fields = Readonly<Record<(typeof NAMES)[number], string>>;

export const fieldsIn = (params: URLSearchParams): Fields =>
  Object.fromEntries(NAMES.map((name) => [name, params.get(name) ?? ""])) as Fields;

const CREDENTIAL = /^\s*[^:]*(authorization|cookie|token|secret|key|password|jwt)[^:]*:/i;

/** Links are kept in the browser's history and passed around, so they leave out what looks like a credential. */
export function linkTo(fields: Fields): string {
  const headers = fields.headers.split("\n").filter((line) => !CREDENTIAL.test(line));
  return hrefOf("explain", { ...fields, headers: headers.join("\n") });
}

/** For a request that Luff made up, which holds nobody's credential. */
export function hrefFor({ headers = {}, claims, ...rest }: MeshRequest): string {
  const lines = Object.entries(headers).flatMap(([name, value]) => [value].flat().map((it) => `${name}: ${it}`));
  return hrefOf("explain", { ...rest, headers: lines.join("\n"), claims: claims && JSON.stringify(claims) });
}

function headersIn(text: string): MeshRequest["headers"] {
  const pairs = text
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => {
      const [, name, value = ""] = /^\s*(:?[^:\s]+)\s*:(.*)$/.exec(line.trimEnd()) ?? [];
      if (!name) throw new SyntaxError(`A header is written as name: value, unlike “${line.trim()}”.`);
      return { name: name.toLowerCase(), value: value.trim() };
    });
  const byName = Map.groupBy(pairs, ({ name }) => name);
  return Object.fromEntries(Array.from(byName, ([name, same]) => [name, same.map(({ value }) => value)]));
}

function claimsIn(text: string): MeshRequest["claims"] {
  if (!text.trim()) return undefined;
  try {
    return JSON.parse(text) as MeshRequest["claims"];
  } catch (error) {
    throw new SyntaxError(`The claims are not JSON: ${(error as Error).message}`);
  }
}

/** Throws a SyntaxError. What it does not check, the server does. */
export function requestOf(fields: Fields): MeshRequest {
  const text = (name: keyof Fields) => fields[name].trim() || undefined;
  const url = fields.url.trim();
  return {
    from: fields.from.trim(),
    via: text("via"),
    method: text("method")?.toUpperCase(),
    url: url.includes("://") ? url : `http://${url}`,
    headers: headersIn(fields.headers),
    claims: claimsIn(fields.claims),
    address: text("address"),
    sourceAddress: text("sourceAddress"),
    serviceAccount: text("serviceAccount"),
  };
}
