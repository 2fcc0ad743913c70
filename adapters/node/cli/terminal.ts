import { printable } from "../../../core/index.ts";
import { progress } from "./progress.ts";

export function print(lines: readonly string[], stream: NodeJS.WriteStream = process.stdout): void {
  progress.clear();
  stream.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

/** JSON reads an escaped character as that character, so this changes no value. */
export const printJson = (value: unknown): void => print(JSON.stringify(value, null, 2).split("\n"));

/** Columns only ever widen, so that rows printed later line up with the heading. */
export class Table {
  readonly #widths: number[] = [];
  #heading: (readonly string[])[];

  constructor(heading: readonly string[]) {
    this.#heading = [heading];
  }

  print(rows: readonly (readonly string[])[]): void {
    if (rows.length === 0) return;
    const all = [...this.#heading, ...rows].map((row) => row.map(printable));
    this.#heading = [];
    for (const row of all) row.forEach((cell, at) => (this.#widths[at] = Math.max(this.#widths[at] ?? 0, cell.length)));
    const lines = all.map((row) => row.map((cell, at) => cell.padEnd(this.#widths[at]!)).join("   "));
    print(lines.map((line) => line.trimEnd()));
  }
}
