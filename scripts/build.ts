// Builds dist/: the program, the library entries and their declarations.
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { bundleProgram } from "./program/index.ts";
import { licensesOf } from "./program/licenses.ts";

// This also builds the console, which the libraries below serve.
const { launcher, script, inputs } = await bundleProgram();

rmSync("dist", { recursive: true, force: true });

await build({
  entryPoints: {
    core: "core/library.ts",
    node: "adapters/node/index.ts",
    workers: "adapters/workers/index.ts",
  },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  // The entries share one copy of the core.
  splitting: true,
  packages: "external",
  external: ["cloudflare:workers"],
  format: "esm",
  platform: "neutral",
  target: "node20.19",
  logLevel: "warning",
});

writeFileSync("dist/luff.js", launcher, { mode: 0o755 });
writeFileSync(`dist/${script.name}`, script.text);
writeFileSync("dist/LICENSES.txt", licensesOf(inputs));

execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], {
  stdio: "inherit",
});
