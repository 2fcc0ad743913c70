// Bundles the console's page into one module of strings, so that a Worker and a packed program can serve it alike.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const CONSOLE = join(import.meta.dirname, "../adapters/console");
const PAGE = join(CONSOLE, "page");
const BUILT = join(CONSOLE, "built.js");

/** The bundled libraries whose licence asks for its text in every copy. The others have Luff's own. */
const NOTICES = ["preact", "@dagrejs/dagre", "@dagrejs/graphlib"];

const noticeOf = (name: string): string =>
  `/*! ${name}\n${readFileSync(join(CONSOLE, "../../node_modules", name, "LICENSE"), "utf8")}*/`;

export async function buildConsole(): Promise<void> {
  const { outputFiles } = await build({
    entryPoints: { app: join(PAGE, "main.tsx"), style: join(PAGE, "styles/index.css") },
    outdir: PAGE,
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome120", "firefox120", "safari17.5"],
    footer: { js: NOTICES.map(noticeOf).join("\n") },
    write: false,
  });
  const files = Object.fromEntries([
    ...["index.html", "icon.svg"].map((name) => [name, readFileSync(join(PAGE, name), "utf8")] as const),
    ...outputFiles.map(({ path, text }) => [basename(path), text] as const),
  ]);
  const json = JSON.stringify(files);
  const version = createHash("sha256").update(json).digest("base64url").slice(0, 16);
  const text = `export const VERSION = "${version}";\nexport const FILES = ${json};\n`;
  // Several builds may run at once, and one may be reading it.
  if (existsSync(BUILT) && readFileSync(BUILT, "utf8") === text) return;
  writeFileSync(`${BUILT}.${process.pid}`, text);
  renameSync(`${BUILT}.${process.pid}`, BUILT);
}

if (process.argv[1] === import.meta.filename) await buildConsole();
