// Tests start `luff` hundreds of times, and loading it from source would be a third of each start.
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const REPOSITORY = join(import.meta.dirname, "../..");
const OUT = join(REPOSITORY, "node_modules/.cache/luff");

/** Bundles the program as the package does. A file is named for its content, so runs share them and Node's compiled code. */
async function bundle(): Promise<void> {
  const { outputFiles } = await build({
    entryPoints: { luff: join(REPOSITORY, "adapters/node/cli/main.ts") },
    outdir: OUT,
    entryNames: "[name]-[hash]",
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    packages: "external",
    format: "esm",
    platform: "neutral",
    write: false,
  });
  mkdirSync(OUT, { recursive: true });
  for (const { path, contents } of outputFiles.filter((file) => !existsSync(file.path))) {
    writeFileSync(`${path}.${process.pid}`, contents);
    renameSync(`${path}.${process.pid}`, path);
  }
  process.env.LUFF_TEST_PROGRAM = outputFiles.find(({ path }) => basename(path).startsWith("luff-"))!.path;
}

export async function setup(project): Promise<void> {
  await bundle();
  project.onTestsRerun(bundle);
}
