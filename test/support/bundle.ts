// Tests start the program as it is installed: they then cover its bundling, and start far sooner than from source.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bundleProgram } from "../../scripts/program/index.ts";

const CACHE = join(import.meta.dirname, "../../node_modules/.cache");
const OUT = join(CACHE, "luff");
const KEPT_MS = 3_600_000;

/** Another run may be reading a file of the same name, which has the same content. */
function write(name: string, text: string): string {
  const path = join(OUT, name);
  writeFileSync(`${path}.${process.pid}`, text);
  renameSync(`${path}.${process.pid}`, path);
  return path;
}

async function bundle(): Promise<void> {
  const { launcher, script } = await bundleProgram();
  mkdirSync(OUT, { recursive: true });
  for (const path of readdirSync(OUT).map((name) => join(OUT, name))) {
    const written = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (Date.now() - written > KEPT_MS) rmSync(path, { force: true });
  }
  write(script.name, script.text);
  process.env.LUFF_TEST_PROGRAM = write(`luff-${createHash("sha1").update(launcher).digest("hex")}.mjs`, launcher);
  process.env.LUFF_CACHE_DIR = join(CACHE, "luff-code");
}

export async function setup(project): Promise<void> {
  await bundle();
  project.onTestsRerun(bundle);
}
