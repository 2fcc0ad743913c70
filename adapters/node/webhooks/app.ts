import { compare } from "fast-json-patch";
import { type Context, Hono } from "hono";
import type { Logger } from "pino";
import { ADMISSION_REVIEW, type AdmissionRequest, readReview, type AdmissionVerdict } from "../../../core/index.ts";
import { BodyReader, RequestFault } from "./bodies.ts";
import type { WebhookMetrics } from "./metrics.ts";

export interface Judges {
  /** Absent if injection is off. The API server then treats each pod as its webhook's failure policy says. */
  readonly inject: ((request: AdmissionRequest, path: string) => AdmissionVerdict) | undefined;
  readonly validate: (request: AdmissionRequest) => AdmissionVerdict;
  readonly isReady: () => boolean;
}

function responseTo({ uid, write }: AdmissionRequest, verdict: AdmissionVerdict): object {
  if (verdict.type === "refused") return { uid, allowed: false, status: { code: 400, message: verdict.message } };
  const { warnings } = verdict;
  const steps = verdict.type === "changed" && write ? compare(write.object, verdict.object) : [];
  const patch = steps.length > 0 && {
    patchType: "JSONPatch",
    patch: Buffer.from(JSON.stringify(steps)).toString("base64"),
  };
  return { uid, allowed: true, ...(warnings.length > 0 && { warnings }), ...patch };
}

const FAULT: AdmissionVerdict = {
  type: "refused",
  message: "a fault in Luff kept it from judging this; its log has the cause",
};

/** Neither webhook changes anything, so a dry run is answered as any other request is. */
export function webhookApp({ inject, validate, isReady }: Judges, metrics: WebhookMetrics, log: Logger): Hono {
  const bodies = new BodyReader();

  /** An error for the API server would let the object in wherever the failure policy is Ignore. A refusal does not. */
  function judged(request: AdmissionRequest, judge: Judges["validate"]): [AdmissionVerdict, object] {
    try {
      const verdict = judge(request);
      return [verdict, responseTo(request, verdict)];
    } catch (error) {
      log.error({ err: error, ...request.resource, namespace: request.namespace }, "admission failed");
      return [FAULT, responseTo(request, FAULT)];
    }
  }

  async function review(
    c: Context,
    judge: Judges["validate"],
    count: (request: AdmissionRequest, verdict: AdmissionVerdict) => void,
  ) {
    if (c.req.method !== "POST") throw new RequestFault(405, "the method must be POST");
    const request = readReview(await bodies.json(c.req.raw));
    if (typeof request === "string") throw new RequestFault(400, request);
    const [verdict, response] = judged(request, judge);
    count(request, verdict);
    const { resource, namespace, dryRun } = request;
    const about = { resource: resource.resource, namespace, dryRun };
    if (verdict.type !== "refused") log.debug({ ...about, verdict: verdict.type }, "admitted");
    else log[dryRun ? "debug" : "warn"]({ ...about, reason: verdict.message }, "admission refused");
    return c.json({ ...ADMISSION_REVIEW, response });
  }

  const answering = (count: (status: number) => void, c: Context) => (error: unknown) => {
    if (!(error instanceof RequestFault)) throw error;
    count(error.status);
    // What is left of the body is not worth reading.
    return c.text(`${error.message}\n`, error.status, { connection: "close", allow: "POST" });
  };

  return new Hono()
    .get("/ready", (c) => (isReady() ? c.text("ready\n") : c.text("not ready\n", 503)))
    .all("/validate/*", (c) =>
      review(c, validate, (...judgement) => metrics.validated(...judgement)).catch(answering(metrics.notValidated, c)),
    )
    .all("/inject/*", (c) => {
      if (!inject) return c.text("injection is turned off\n", 404);
      const started = performance.now();
      const count = (type: AdmissionVerdict["type"]) => metrics.injected(type, (performance.now() - started) / 1000);
      const judge = (request: AdmissionRequest) => inject(request, c.req.path);
      return review(c, judge, (_, { type }) => count(type)).catch(answering(() => count("refused"), c));
    });
}
