import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LUFF, REPOSITORY } from "../support/cli.ts";

const { ISTIO_SRC = "" } = process.env;

/** The README's sessions, in which `…` stands for lines that are left out. */
function sessions() {
  const blocks = readFileSync(join(REPOSITORY, "README.md"), "utf8").matchAll(/^```console\n([^]*?)^```/gm);
  const command = /^\$ ((?:.*\\\n)*.*)\n/gm;
  return Array.from(blocks, ([, block]) => ({
    commands: Array.from(block.matchAll(command), ([, text]) => text),
    shown: block.replaceAll(command, "").split("…\n").filter(Boolean),
  }));
}

test.skipIf(!ISTIO_SRC)("the README's Bookinfo commands print what it shows (needs ISTIO_SRC)", () => {
  const cwd = join(ISTIO_SRC, "samples/bookinfo");
  const [explain, diff] = sessions();
  const script = ['luff() { "$NODE" "$PROGRAM" "$@"; }', ...explain.commands, ...diff.commands].join("\n");
  const env = { NODE: LUFF[0], PROGRAM: LUFF[1], PATH: process.env.PATH };
  const output = execFileSync("bash", ["--norc", "-ec", script], { cwd, env, encoding: "utf8" });
  for (const lines of [...explain.shown, ...diff.shown]) expect(output).toContain(lines);

  const textFrom = (pattern) => {
    const [, file, line] = pattern.exec(output);
    return readFileSync(join(cwd, file), "utf8")
      .split("\n")
      .slice(line - 1)
      .join("\n");
  };
  expect(textFrom(/end-user is jason\n.* (\S+):(\d+)\n/)).toMatch(/^ +- match:\n +- headers:\n +end-user:/);
  expect(textFrom(/subset v1 → .*subset v3\n.* (\S+):(\d+)\n/)).toMatch(/^ +subset: v3/);
});
