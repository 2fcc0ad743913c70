import { Counter, Histogram, type Registry } from "prom-client";
import { type AdmissionRequest, KINDS, pluralOf, type AdmissionVerdict } from "../../../core/index.ts";

/** Anything else is "other", so that a client cannot invent series. */
function resourceLabels({ group, version, resource }: AdmissionRequest["resource"]) {
  const kinds = [...(KINDS.get(group) ?? [])];
  const isKnown = kinds.some(([kind, { versions }]) => pluralOf(kind) === resource && versions.includes(version));
  return isKnown ? { group, version, resource } : { group: "other", version: "other", resource: "other" };
}

const RESOURCE = ["group", "version", "resource"];

/** The names, labels and buckets are istiod's. */
export function webhookMetrics(registry: Registry) {
  const registers = [registry];
  const counter = (name: string, help: string, ...labelNames: string[]) =>
    new Counter({ name, help, labelNames, registers });
  const passed = counter("galley_validation_passed", "Resources that validation admitted.", ...RESOURCE);
  const failed = counter("galley_validation_failed", "Resources that validation refused.", ...RESOURCE, "reason");
  const malformed = counter("galley_validation_http_error", "Malformed requests to validate.", "status");
  const requests = counter("sidecar_injection_requests_total", "Requests to inject.");
  const injections = {
    changed: counter("sidecar_injection_success_total", "Pods injected."),
    allowed: counter("sidecar_injection_skip_total", "Pods admitted as they were."),
    refused: counter("sidecar_injection_failure_total", "Pods refused, and malformed requests to inject."),
  };
  const injectionTime = new Histogram({
    name: "sidecar_injection_time_seconds",
    help: "Seconds to answer a request to inject.",
    buckets: [0.1, 1, 3, 5, 10, 20, 30, 60],
    registers,
  });
  const patches = counter("webhook_patch_attempts_total", "Writes to injectors' configurations.", "name");
  const lostPatches = counter("webhook_patch_failures_total", "Those writes that failed.", "name", "reason");
  const updates = counter("galley_validation_config_updates", "Validators' configurations updated.");
  const lostUpdates = counter("galley_validation_config_update_error", "Those updates that failed.", "reason");

  return {
    validated({ resource, dryRun }: AdmissionRequest, { type }: AdmissionVerdict): void {
      if (type !== "refused") passed.inc(resourceLabels(resource));
      else if (!dryRun) failed.inc({ ...resourceLabels(resource), reason: "invalid_resource" });
    },
    notValidated: (status: number): void => malformed.inc({ status }),
    injected(type: AdmissionVerdict["type"], seconds: number): void {
      requests.inc();
      injections[type].inc();
      injectionTime.observe(seconds);
    },
    patchedInjector(name: string, failure?: string): void {
      patches.inc({ name });
      if (failure) lostPatches.inc({ name, reason: "webhook_update_failure" });
    },
    patchedValidator: (failure?: string): void => (failure ? lostUpdates.inc({ reason: failure }) : updates.inc()),
  };
}

export type WebhookMetrics = ReturnType<typeof webhookMetrics>;
