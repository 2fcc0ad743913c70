import type { Server } from "node:https";
import type { Registry } from "prom-client";
import { type AdmissionRequest, type ControlPlane, injectAdmission, validateAdmission } from "../../../core/index.ts";
import type { Address } from "../address.ts";
import type { InCluster } from "../kubernetes/index.ts";
import type { SecondPort } from "../secure-port.ts";
import { webhookApp } from "./app.ts";
import { ConfigurationKeeper, type WebhookKind } from "./configurations.ts";
import { webhookMetrics } from "./metrics.ts";
import { drain, webhookServer } from "./server.ts";

export interface WebhookOptions {
  readonly address: Address;
  /** False turns `/inject` off. */
  readonly injects?: boolean;
  /** The kinds of configuration whose `caBundle` is kept current. Absent, both. */
  readonly patches?: Readonly<Record<WebhookKind, boolean>>;
}

export interface Webhooks extends SecondPort {
  readonly server: Server;
  close(): Promise<unknown>;
}

/** The admission port, ready to listen once the secure port has given it a certificate. */
export function webhookPort(
  { injects = true, patches = { mutating: true, validating: true } }: WebhookOptions,
  { cluster, leadership, injector, source }: InCluster,
  plane: ControlPlane,
  registry: Registry,
  isReady: () => boolean,
): Webhooks {
  const metrics = webhookMetrics(registry);
  // A namespace may be so new that the watch has yet to show it.
  const isLeftOut = (name: string) =>
    !!source.informerOf("Namespace").get(`/${name}`) && !source.get({ kind: "Namespace", namespace: "", name });
  const inject = (request: AdmissionRequest, path: string) =>
    injectAdmission(request, { injector: injector.current(), path, isLeftOut: isLeftOut(request.namespace) });
  const validate = (request: AdmissionRequest) => validateAdmission(request, plane.settings);
  const server = webhookServer(
    webhookApp({ inject: injects ? inject : undefined, validate, isReady }, metrics, cluster.log),
  );

  let keepers: ConfigurationKeeper[] | undefined;
  leadership.whileLeading((term) => {
    const kinds = (["mutating", "validating"] as const).filter((kind) => patches[kind]);
    keepers = kinds.map((kind) => new ConfigurationKeeper(cluster, kind, metrics, term));
    term.addEventListener("abort", () => (keepers = undefined));
  });

  return {
    server,
    present: ({ key, cert }) => server.setSecureContext({ key, cert }),
    showRoots: (roots) => keepers?.map((keeper) => keeper.keep(roots)).every(Boolean) ?? false,
    close: () => drain(server),
  };
}
