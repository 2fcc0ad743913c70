/** The values under which Luff treats a mesh as an existing revision does. */
import { compact } from "../base/records.ts";
import { customTemplate, injectorConfigMapName, readInjectorConfig } from "../ingest/injection/config.ts";
import { meshConfigMapName } from "../ingest/istio/mesh-config.ts";
import { VARIANTS } from "../model/injection.ts";
import { type Istiod, istiodsAmong } from "./istiod.ts";
import { isOn, TUNING } from "./variables.ts";
import { fieldOf } from "../cluster/objects.ts";
import { WEBHOOK_SWITCHES } from "../cluster/install/config-maps.ts";
import type { Manifest } from "../cluster/install/installation.ts";
import { classDefaultsIn, mappingIn, type Remark } from "../cluster/install/neighbours.ts";
import { overlaid } from "../cluster/install/template.ts";

type Data = Manifest["data"];

export interface Likeness {
  readonly values: unknown;
  /** On what values cannot say. */
  readonly remarks: readonly Remark[];
}

/** These are about that revision's own pod: its names, its ports, and how its process runs. */
const OF_THE_POD =
  /^(?:REVISION|POD_NAMESPACE|KUBECONFIG|GO[A-Z]+|(?:INJECTION|VALIDATION)_WEBHOOK_CONFIG_NAME|--(?:\w+Addr|namespace|kubeconfig|keepaliveMaxServerConnectionAge))$/;

/** A variable that goes with a privilege has a value of its own, and so has the domain. */
function serverValues(settings: ReadonlyMap<string, string>) {
  const {
    PILOT_ENABLE_GATEWAY_API_DEPLOYMENT_CONTROLLER: deploys,
    REPAIR_LABEL_PODS: labels,
    REPAIR_DELETE_PODS: deletes,
    "--domain": clusterDomain,
    ...others
  } = Object.fromEntries(settings);
  const kept = Object.entries(others).filter(([name]) => !OF_THE_POD.test(name));
  const flags = kept.filter(([name]) => name.startsWith("-") && !TUNING.test(name));
  return compact({
    deployGateways: deploys === undefined || isOn(deploys) ? undefined : false,
    podRepair: isOn(deletes) ? "delete" : isOn(labels) ? "label" : undefined,
    global: clusterDomain && { proxy: { clusterDomain } },
    env: Object.fromEntries(kept.filter(([name]) => !name.startsWith("-"))),
    extraContainerArgs: flags.length > 0 ? flags.map((flag) => flag.join("=")) : undefined,
  });
}

function serverRemarks(istiod: Istiod | undefined): Remark[] {
  const unread = istiod ? istiod.hidden.map((it) => `the value of ${it} is not read`) : ["no Deployment runs it"];
  return unread.map((why) => ({ severity: "warning", message: `${why}; give what Luff needs of that in env` }));
}

function injectorValues(data: Data) {
  const [config, values] = [mappingIn(data?.config), mappingIn(data?.values)];
  const taken = (from: unknown, ...keys: string[]) => keys.map((key) => [key, fieldOf(from, key)] as const);
  const webhook = [
    ...taken(values.sidecarInjectorWebhook, ...WEBHOOK_SWITCHES),
    ...taken(config, "neverInjectSelector", "alwaysInjectSelector", "injectedAnnotations", "defaultTemplates"),
  ];
  return {
    global: overlaid(values.global, compact({ proxy: config.policy ? { autoInject: config.policy } : undefined })),
    gateways: values.gateways,
    cni: fieldOf(values.pilot, "cni"),
    sidecarInjectorWebhook: compact(Object.fromEntries(webhook)),
  };
}

/** An installation has only the stock templates, which must not quietly stand in for an operator's of the same name. */
function templateRemarks(data: Data): Remark[] {
  const { config } = readInjectorConfig(data);
  if (!config) return [{ severity: "error", message: "its injector's ConfigMap is invalid; luff check says why" }];
  return [...config.templates.keys()].flatMap((name): Remark[] => {
    const why = name.startsWith("agentgateway") ? undefined : customTemplate(config, name);
    if (!why) return [];
    return VARIANTS.some((it) => it === name)
      ? [{ severity: "error", message: `${why}; go back to the stock one first, or give values without --like` }]
      : [{ severity: "warning", message: `${why}, so a pod that names it will be refused` }];
  });
}

/** Undefined if `held`, the objects of the system namespace, has no such revision. */
export function likeness(revision: string, namespace: string, held: readonly Manifest[]): Likeness | undefined {
  const suffix = revision === "default" ? "" : `-${revision}`;
  const named = (kind: string, name: string) => held.find((it) => it.kind === kind && it.metadata.name === name);
  const mesh = named("ConfigMap", meshConfigMapName(revision))?.data;
  if (!mesh) return undefined;
  const injector = named("ConfigMap", injectorConfigMapName(revision))?.data;
  const meshConfig = mappingIn(mesh.mesh);
  const isOwnAddress =
    fieldOf(meshConfig.defaultConfig, "discoveryAddress") === `istiod${suffix}.${namespace}.svc:15012`;
  const running = istiodsAmong(held, namespace).filter((it) => it.revision === revision);
  const istiod = running.find(({ isLuff }) => !isLuff) ?? running[0];
  const copied = {
    meshConfig: overlaid(meshConfig, isOwnAddress ? { defaultConfig: { discoveryAddress: null } } : {}),
    ...injectorValues(injector),
    gatewayClasses: Object.fromEntries(Array.from(classDefaultsIn(held), ([name, { patches }]) => [name, patches])),
  };
  // Luff's own values name a provider of metrics, which that revision may do without.
  const unmetered = fieldOf(meshConfig.defaultProviders, "metrics") ? {} : { defaultProviders: { metrics: null } };
  const whole = overlaid(overlaid({}, compact(copied)), serverValues(istiod?.settings ?? new Map()));
  const values = overlaid(whole, { meshConfig: unmetered }, true);
  return { values, remarks: [...templateRemarks(injector), ...serverRemarks(istiod)] };
}
