#!/usr/bin/env node
/**
 * The installed `luff`: runs the bundle of main.ts with the code that earlier runs compiled. Node's own compile cache
 * needs Node 22, and leaves out every function that is compiled on its first call, which is nearly all of them.
 */
import { cacheDirectory, readCode, writeCode } from "./code-cache.ts";
import { keepHeapSmall } from "./server-heap.ts";

/** Set by the build: the bundle's file, which is named for its content. */
declare const PROGRAM: string;

const { readFileSync } = process.getBuiltinModule("node:fs");
const { createRequire } = process.getBuiltinModule("node:module");
const path = process.getBuiltinModule("node:path");
const { Script } = process.getBuiltinModule("node:vm");

/** The first run of a command may have ended early, so the next ones add to what it compiled. */
const LEARNING_RUNS = 3;

/** A server has started by then, and V8 has not yet dropped the code that started it. */
const STARTED_MS = 3000;

/** Each command has a file of its own, since loading compiled code takes time whether or not it is called. */
function cacheFile(): string | undefined {
  const [first = "", ...rest] = process.argv.slice(2);
  const isCommand = /^[a-z]{1,16}$/.test(first) && !rest.includes("--help") && !rest.includes("-h");
  const name = ["luff", isCommand ? first : "help", path.parse(PROGRAM).name, process.version, process.arch].join("-");
  const directory = cacheDirectory();
  return directory && path.join(directory, `${name}.v8`);
}

// V8 refuses code that was saved under other flags, so a server's are set before it is read.
if (["serve", "discovery"].includes(process.argv[2] ?? "")) keepHeapSmall();

const filename = path.join(import.meta.dirname, PROGRAM);
const file = cacheFile();
const cached = file ? readCode(file) : undefined;
const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData: cached?.data });
const runs = cached && !script.cachedDataRejected ? cached.runs : 0;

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

type Bundle = (module: object, require: NodeJS.Require, directory: string) => void;

const program: { exports?: { finished: Promise<void> } } = {};
(script.runInThisContext() as Bundle)(program, createRequire(filename), import.meta.dirname);
await program.exports?.finished;
