import { CommanderError } from "commander";
import { StateError } from "../../api/state-error.ts";
import { Failure, InvalidInput } from "../failure.ts";
import { progress } from "./progress.ts";

/** Shows an error, and sets the exit code for it. */
export function fail(error: unknown): void {
  progress.clear();
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
    return;
  }
  // Anything else is a fault in Luff, and its stack trace is the bug report.
  if (!(error instanceof Failure || error instanceof StateError)) throw error;
  process.stderr.write(`${error instanceof InvalidInput ? "" : "error: "}${error.message}\n`);
  process.exitCode = 1;
}
