import type { Logger } from "pino";
import { type ControlPlane, type Diagnostic, refKey } from "../../core/index.ts";
import { logDiagnostics } from "./log.ts";

const MIN_PAUSE_MS = 200;
/** However busy the mesh, looking for findings takes at most one part in this many of the time. */
const DUTY = 50;

/** Without its line, which any edit above it moves. */
const identityOf = ({ source, message }: Diagnostic) => `${refKey(source)} ${source.field ?? ""} ${message}`;

/** Logs each finding once, soon after the change that brings it. Returns the function that ends this. */
export function logFindings(plane: ControlPlane, log: Logger): () => void {
  let known = new Set<string>();
  let pause = MIN_PAUSE_MS;
  let timer: NodeJS.Timeout | undefined;
  const schedule = () => (timer ??= setTimeout(look, pause).unref());
  const watch = plane.watchFindings(schedule);

  function look(): void {
    timer = undefined;
    const started = performance.now();
    try {
      const findings = watch.get();
      logDiagnostics(
        findings.filter((finding) => !known.has(identityOf(finding))),
        log,
      );
      known = new Set(findings.map(identityOf));
    } catch (error) {
      log.error({ err: error }, "cannot check the mesh's resources against each other");
    }
    pause = Math.max(MIN_PAUSE_MS, DUTY * (performance.now() - started));
  }

  schedule();
  return () => {
    clearTimeout(timer);
    watch.stop();
  };
}
