/** The input files of a command that reads them once, with progress on a terminal. */
import type { Diagnostic, Document } from "../../../core/index.ts";
import { Failure } from "../failure.ts";
import {
  contentOf,
  documentsOf,
  type Input,
  type Inputs,
  readInput,
  type Reading,
  scanInputs,
} from "../files/input.ts";
import { progress } from "./progress.ts";

/** All as they were at one moment. */
async function textsOf(inputs: Inputs): Promise<Input[]> {
  const { entries, fingerprint } = scanInputs(inputs);
  if (entries.length === 0) throw new Failure("the inputs hold no .yaml, .yml or .json file");
  const texts: Input[] = [];
  for (const entry of entries) {
    progress.show("Opening files", texts.length, entries.length);
    texts.push(await readInput(entry));
  }
  if (scanInputs(inputs).fingerprint !== fingerprint)
    throw new Failure("the files changed while they were read; try again");
  return texts;
}

const report = (what: string, done: number, total: number): void => progress.show(`Reading ${what}`, done, total);

export async function readOnce(inputs: Inputs): Promise<Reading> {
  const texts = await textsOf(inputs);
  return new Map(
    texts.map((input, done) => {
      report("files", done, texts.length);
      return [input.path, contentOf(input, inputs, report)];
    }),
  );
}

/** As `readOnce`, but no document need outlive its use, which spares the time and memory of holding them all. */
export async function streamOnce(inputs: Inputs, faults: Diagnostic[]): Promise<Iterable<Document>> {
  const texts = await textsOf(inputs);
  return (function* () {
    for (const [done, input] of texts.entries()) {
      report("files", done, texts.length);
      yield* documentsOf(input, inputs, faults, report);
    }
  })();
}
