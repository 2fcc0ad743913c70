#!/usr/bin/env node
/**
 * The installed `luff`: runs the bundle of main.ts with the code that earlier runs compiled. Node's own compile cache
 * needs Node 22, and leaves out every function that is compiled on its first call, which is nearly all of them.
 */
import { cacheDirectory, codeFile, LEARNING_RUNS, readCode, writeCode } from "./code-cache.ts";
import { growWithHeap, ONE_ANSWER, SERVER, tune, WHOLE_MESH } from "./v8-flags.ts";

/** Set by the build: the bundle's file, which is named for its content. */
declare const PROGRAM: string;

const { readFileSync } = process.getBuiltinModule("node:fs");
const path = process.getBuiltinModule("node:path");
const { Script } = process.getBuiltinModule("node:vm");

/** A server is seldom left to exit, and has started by then. */
const STARTED_MS = 3000;

/** Each kind of run has a file of its own, since loading compiled code takes time whether or not it is called. */
function kindOfRun([first = "", ...rest]: readonly string[]): string {
  if (rest.includes("--help") || rest.includes("-h")) return "help";
  if (first === "serve" || first === "discovery") return "server";
  return /^[a-z]{1,16}$/.test(first) ? first : "help";
}

const kind = kindOfRun(process.argv.slice(2));

// V8 refuses code that was saved under other flags, so they are set before it is read.
if (kind === "server") {
  tune(SERVER);
  growWithHeap();
}
if (["explain", "test", "render"].includes(kind)) tune(ONE_ANSWER);
if (["check", "diff"].includes(kind)) tune(WHOLE_MESH);

const filename = path.join(import.meta.dirname, PROGRAM);
const directory = cacheDirectory();
const file = directory && codeFile(directory, kind, PROGRAM);

/** Not at the top level, whose values last as long as the process: V8 has copied those megabytes. */
function compile() {
  const cached = file ? readCode(file) : undefined;
  const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData: cached?.data });
  return { script, runs: cached && !script.cachedDataRejected ? cached.runs : 0 };
}

const { script, runs } = compile();

if (file && runs < LEARNING_RUNS) {
  const save = (): void => {
    clearTimeout(timer);
    process.off("exit", save);
    // Wrong usage runs nothing of the command.
    if (process.exitCode !== 2) writeCode(file, () => ({ data: script.createCachedData(), runs: runs + 1 }));
  };
  const timer = setTimeout(save, STARTED_MS).unref();
  process.on("exit", save);
}

/** The script holds every package but the native ones that `ws` can do without. */
const load = (id: string): unknown =>
  process.getBuiltinModule(id) ?? process.getBuiltinModule("node:module").createRequire(filename)(id);

type Bundle = (module: object, require: typeof load, directory: string) => void;

const program: { exports?: { finished: Promise<void> } } = {};
(script.runInThisContext() as Bundle)(program, load, import.meta.dirname);
await program.exports?.finished;
// With nothing left to do or write, Node would still wait for its compilers and free the heap piece by piece.
process.once("beforeExit", () => process.exit());
