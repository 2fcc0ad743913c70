import type { Content, Reading } from "./input.ts";

/** Long enough for an editor's delete-then-create, or a directory's remove-then-rename. */
const SHRUNK_MS = 1000;

/** `helm template > file` empties the file at once, and writes it seconds later. */
const EMPTIED_MS = 5000;

/**
 * A writer at work looks like one that removed something, and taking a policy or a service away by mistake drops
 * requests. So a loss is believed only once it has lasted.
 */
export class Losses {
  #signature = "";
  #since = 0;

  /** How many more milliseconds `next` must stay as it is before it may replace `served`. */
  remainingMs(served: Reading, next: Reading): number {
    let signature = "";
    let holdMs = 0;
    for (const [path, before] of served) {
      const after = next.get(path);
      const fileMs = next.size === 0 ? EMPTIED_MS : holdOf(before, after);
      if (fileMs > 0) signature += `${path}\0${after?.text?.length}\0`;
      holdMs = Math.max(holdMs, fileMs);
    }
    if (signature !== this.#signature) this.#since = performance.now();
    this.#signature = signature;
    return Math.max(0, this.#since + holdMs - performance.now());
  }

  /** The same loss, if it happens again, starts afresh. */
  forget(): void {
    this.#signature = "";
  }
}

function holdOf(before: Content, after: Content | undefined): number {
  if (after === before || before.documents.length === 0) return 0;
  if (after?.text === undefined) return SHRUNK_MS;
  if (after.text.trim() === "") return EMPTIED_MS;
  const isCutShort = before.text?.startsWith(after.text) === true && before.text !== after.text;
  return isCutShort || after.documents.length < before.documents.length ? SHRUNK_MS : 0;
}
