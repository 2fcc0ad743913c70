import type { KeySets, KeySource, KeySourceWatch, Origin } from "../../../core/index.ts";
import { download, type Fetch } from "./download.ts";
import { KeyRoom, type KeyRoomLimits } from "./room.ts";

/** The end of one attempt. It holds neither a URL nor any of the response. */
export type KeyFetch = { readonly origin: Origin } & (
  | { readonly type: "fetched"; readonly keys: number; readonly remarks: readonly string[] }
  | { readonly type: "failed"; readonly reason: string; readonly keptKeys: number }
);

export type KeyInput = Pick<KeySets, "watch" | "set" | "forget">;

export interface KeySetLimits extends KeyRoomLimits {
  /** At a time. */
  readonly fetches: number;
}

const LIMITS: KeySetLimits = { fetches: 16, characters: 32 << 20, charactersPerNamespace: 8 << 20 };
const MAX_TIMEOUT = 30_000;
const REFRESH = 20 * 60_000;
const FIRST_RETRY = 1000;
const LAST_RETRY = 60_000;

interface Job {
  source: KeySource;
  /** How many keys are in force. Undefined until the first attempt ends. */
  keys?: number;
  retry: number;
  /** Ends the wait or the attempt, whichever is under way. */
  cancel?: () => void;
}

/** Keeps the key sets that the core wants fetched and fresh. A failed attempt leaves the last keys in force. */
export class KeyScheduler {
  readonly #keySets: KeyInput;
  readonly #fetch: Fetch;
  readonly #report: (event: KeyFetch) => void;
  readonly #concurrency: number;
  readonly #room: KeyRoom;
  readonly #watch: KeySourceWatch;
  readonly #jobs = new Map<string, Job>();
  readonly #due = new Set<Job>();
  #running = 0;
  #closed = false;
  #progressed: (() => void) | undefined;

  constructor(keySets: KeyInput, fetch: Fetch, report: (event: KeyFetch) => void, limits = LIMITS) {
    this.#concurrency = limits.fetches;
    this.#room = new KeyRoom(limits);
    this.#keySets = keySets;
    this.#fetch = fetch;
    this.#report = report;
    this.#watch = keySets.watch(() => queueMicrotask(() => this.#follow()));
    this.#follow();
  }

  /** Resolves once every wanted source has been tried, or after `limit` milliseconds. For one caller at a time. */
  firstAttempts(limit: number): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        this.#progressed = undefined;
        resolve();
      };
      const timer = setTimeout(finish, limit);
      this.#progressed = () => {
        if ([...this.#jobs.values()].every(({ keys }) => keys !== undefined)) finish();
      };
      this.#follow();
    });
  }

  /** The keys stay in force, so that streams that are still open are sent nothing. */
  close(): void {
    this.#closed = true;
    this.#watch.stop();
    for (const job of this.#jobs.values()) this.#drop(job);
    this.#progressed?.();
  }

  #follow(): void {
    if (this.#closed) return;
    const wanted = new Map(this.#watch.get().map((source) => [source.id, source]));
    for (const [id, job] of this.#jobs) {
      if (wanted.has(id)) continue;
      this.#drop(job);
      this.#keySets.forget(id);
      this.#room.release(id);
    }
    for (const [id, source] of wanted) {
      const known = this.#jobs.get(id);
      if (known) known.source = source;
      else this.#admit({ source, retry: FIRST_RETRY });
    }
    this.#advance();
  }

  #admit(job: Job): void {
    this.#jobs.set(job.source.id, job);
    this.#due.add(job);
  }

  #drop(job: Job): void {
    this.#jobs.delete(job.source.id);
    this.#due.delete(job);
    job.cancel?.();
  }

  #advance(): void {
    for (const job of this.#due) {
      if (this.#running === this.#concurrency) break;
      this.#due.delete(job);
      this.#running++;
      void this.#attempt(job).finally(() => {
        this.#running--;
        this.#advance();
      });
    }
    this.#progressed?.();
  }

  async #attempt(job: Job): Promise<void> {
    const outcome = await this.#download(job);
    const { id, origin } = job.source;
    if (this.#jobs.get(id) !== job) return;
    const refuse = (keys: readonly string[]) => this.#room.take(id, origin.namespace, keys);
    const jwks = outcome instanceof Error ? outcome.message : this.#keySets.set(id, outcome, refuse);
    if (typeof jwks === "string") {
      job.keys ??= 0;
      this.#later(job, false);
      const reason = outcome instanceof Error ? jwks : `the response ${jwks}`;
      this.#report({ type: "failed", origin, reason, keptKeys: job.keys });
    } else {
      job.keys = jwks.keys.length;
      this.#later(job, job.keys > 0);
      this.#report({ type: "fetched", origin, keys: job.keys, remarks: jwks.remarks });
    }
  }

  async #download(job: Job): Promise<string | Error> {
    const controller = new AbortController();
    const timeout = Math.min(job.source.timeout, MAX_TIMEOUT);
    const timer = setTimeout(() => controller.abort(), timeout);
    job.cancel = () => controller.abort();
    try {
      return await download(this.#fetch, job.source, controller.signal);
    } catch (error) {
      if (controller.signal.aborted) return new Error(`no complete answer within ${timeout} ms`);
      return error instanceof Error ? error : new Error(String(error));
    } finally {
      clearTimeout(timer);
    }
  }

  #later(job: Job, healthy: boolean): void {
    const timer = setTimeout(
      () => {
        this.#due.add(job);
        this.#advance();
      },
      healthy ? REFRESH : job.retry,
    );
    job.cancel = () => clearTimeout(timer);
    job.retry = healthy ? FIRST_RETRY : Math.min(job.retry * 2, LAST_RETRY);
  }
}
