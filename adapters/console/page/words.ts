import type { Access, Encryption, Verdict } from "./types.ts";

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export const byName = new Intl.Collator("en", { numeric: true }).compare;

/** Whether every word of a search is somewhere in the texts. */
export function searchFor(search: string): (...texts: readonly (string | undefined)[]) => boolean {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return (...texts) => {
    const all = texts.join(" ").toLowerCase();
    return words.every((word) => all.includes(word));
  };
}

export type Tone = "good" | "warn" | "bad" | "odd" | "plain";

export const TONES: Readonly<Record<Access | Verdict, Tone>> = {
  allowed: "good",
  partly: "warn",
  mixed: "warn",
  passthrough: "warn",
  redirected: "plain",
  responded: "plain",
  denied: "bad",
  "no-route": "plain",
  unreachable: "plain",
  unknown: "odd",
};

export const ACCESS: Readonly<Record<Access, string>> = {
  allowed: "Allowed",
  partly: "Partly allowed",
  denied: "Denied",
  unreachable: "Unreachable",
  unknown: "Unknown",
};

export const ENCRYPTION: Readonly<Record<Encryption, string>> = {
  mutual: "Mutual TLS",
  mixed: "Some mutual TLS",
  none: "No mutual TLS",
};
