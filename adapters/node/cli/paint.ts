import { styleText } from "node:util";
import { printable } from "../../../core/index.ts";
import { progress } from "./progress.ts";

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan" | "magenta";

/** Styles stay beside the text until it is printed, so that no text can carry its own. */
export type Span = string | { readonly text: string; readonly style: readonly Style[] };
export type Line = readonly Span[];

export const paint = (text: string, ...style: Style[]): Span => ({ text, style });

export const textOf = (line: Line): string => line.map((it) => (typeof it === "string" ? it : it.text)).join("");

/** One style at a time: given a list, Node 20 colours a pipe too. */
const styled = (text: string, style: Style): string => styleText(style, text, { stream: process.stdout });

/** In colour on a terminal, unless `NO_COLOR` is set, and wherever `FORCE_COLOR` is. */
export function printLines(lines: readonly Line[]): void {
  const show = (span: Span): string =>
    typeof span === "string" ? printable(span) : span.style.reduce(styled, printable(span.text));
  progress.clear();
  process.stdout.write(lines.map((line) => `${line.map(show).join("").trimEnd()}\n`).join(""));
}

/** Lines are wrapped only for a person: a file or a pipe gets each whole. */
export const terminalWidth = (): number => (process.stdout.isTTY && process.stdout.columns) || Infinity;
