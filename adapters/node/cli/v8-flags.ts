/** V8's defaults suit a web page. These were chosen by the CPU time and peak memory of the benchmark's workloads. */
interface Tuning {
  /** Node's modules come compiled, but V8 refuses that code once a flag has changed. These load first. */
  readonly modules: readonly string[];
  /** The factor by which the young generation grows from its first megabyte. */
  readonly growth: number;
  /** Before Node 24, some of these are unknown. */
  readonly flags: readonly string[];
}

/** Optimizing a function costs more than it saves unless the function then runs thousands of times. */
const LATE_OPTIMIZERS = ["--invocation-count-for-maglev=1500", "--invocation-count-for-turbofan=30000"];

export const SERVER: Tuning = {
  modules: ["http2", "https", "crypto", "os", "perf_hooks", "worker_threads", "fs/promises", "timers/promises"],
  // On a large machine it would reach 128 MB at the first burst of work.
  growth: 1,
  // A kind of change may be rare, and its code should be ready when one comes.
  flags: [...LATE_OPTIMIZERS, "--no-flush-bytecode"],
};

/** A full collection frees little of what a command holds. */
const command = (growth: number, optimizers: readonly string[]): Tuning => ({
  modules: ["net"],
  growth,
  flags: [
    ...optimizers,
    "--heap-growing-percent=300",
    "--minimum-invocations-after-ic-update=100",
    "--regexp-tier-up-ticks=100",
  ],
});

/** Of a command that reads a mesh, answers about one part of it and ends. A small mesh needs next to no collection. */
export const ONE_ANSWER = command(32, LATE_OPTIMIZERS);

/**
 * Of one that goes through every resource. Memory that is touched for the first time costs it more than small collections
 * do. The quick optimizer pays within such a run, and the thorough one seldom does.
 */
export const WHOLE_MESH = command(2, ["--invocation-count-for-maglev=700", "--invocation-count-for-turbofan=300000"]);

export function flagsOf({ growth, flags }: Tuning, { env, execArgv, versions } = process): string[] {
  const isSizedByUser = /semi.space/.test(`${env.NODE_OPTIONS} ${execArgv.join(" ")}`);
  return [
    ...(isSizedByUser ? [] : [`--semi-space-growth-factor=${growth}`]),
    ...(parseInt(versions.node) >= 24 ? flags : []),
  ];
}

export function tune(tuning: Tuning): void {
  for (const name of tuning.modules) process.getBuiltinModule(name);
  process.getBuiltinModule("node:v8").setFlagsFromString(flagsOf(tuning).join(" "));
}

/** A small collection takes longer in a larger heap. Past this size, room for fewer of them is a small share of the memory. */
const LARGE_HEAP_BYTES = 600e6;

/** Lets a server's young generation grow as V8 would have it, once the heap is large. */
export function growWithHeap(): void {
  const v8 = process.getBuiltinModule("node:v8");
  const timer = setInterval(() => {
    if (v8.getHeapStatistics().used_heap_size < LARGE_HEAP_BYTES) return;
    v8.setFlagsFromString("--semi-space-growth-factor=2");
    clearInterval(timer);
  }, 1000).unref();
}
