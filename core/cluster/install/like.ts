/** The values under which Luff treats a mesh as an existing revision does. */
import { compact } from "../../base/records.ts";
import { customTemplate, injectorConfigMapName, readInjectorConfig } from "../../ingest/injection/config.ts";
import { meshConfigMapName } from "../../ingest/istio/mesh-config.ts";
import { REVISION_LABEL } from "../../ingest/revision.ts";
import { VARIANTS } from "../../model/injection.ts";
import { fieldOf, listAt } from "../objects.ts";
import { CLASS_DEFAULTS_LABEL, WEBHOOK_SWITCHES } from "./config-maps.ts";
import type { Manifest } from "./installation.ts";
import { mappingIn, type Remark } from "./neighbours.ts";
import { overlaid } from "./template.ts";

type Data = Manifest["data"];

export interface Likeness {
  readonly values: unknown;
  /** On what values cannot say. */
  readonly remarks: readonly Remark[];
}

/** The variables that a control plane's Deployment states outright. */
export function variablesOf(deployment: Manifest | undefined): Record<string, string> {
  const containers = listAt(fieldOf(fieldOf(deployment?.spec, "template"), "spec"), "containers");
  const container = containers.find((it) => fieldOf(it, "name") === "discovery");
  const variables = listAt(container, "env") as readonly { name: string; value?: string }[];
  return Object.fromEntries(variables.flatMap(({ name, value }) => (value ? [[name, value]] : [])));
}

/** These are about that revision's own pod. */
const OF_THE_POD = /^(?:REVISION|POD_NAMESPACE|KUBECONFIG|GO[A-Z]+|(?:INJECTION|VALIDATION)_WEBHOOK_CONFIG_NAME)$/;

/** A variable that goes with a privilege has a value of its own. */
function serverValues(deployment: Manifest | undefined) {
  const {
    PILOT_ENABLE_GATEWAY_API_DEPLOYMENT_CONTROLLER: deploys,
    REPAIR_LABEL_PODS: labels,
    REPAIR_DELETE_PODS: deletes,
    ...others
  } = variablesOf(deployment);
  return {
    deployGateways: /^(?:0|f|false)$/i.test(deploys ?? "") ? false : undefined,
    podRepair: deletes === "true" ? "delete" : labels === "true" ? "label" : undefined,
    env: Object.fromEntries(Object.entries(others).filter(([name]) => !OF_THE_POD.test(name))),
  };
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

const classDefaults = (configMaps: readonly Manifest[]) =>
  configMaps.flatMap(({ metadata, data = {} }) => {
    const name = metadata.labels?.[CLASS_DEFAULTS_LABEL];
    const patches = Object.entries(data).map(([part, text]) => [part, mappingIn(text)] as const);
    return name ? [[name, Object.fromEntries(patches)] as const] : [];
  });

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
  const ofRevision = held.filter(({ metadata }) => (metadata.labels?.[REVISION_LABEL] ?? revision) === revision);
  const copied = {
    meshConfig: overlaid(meshConfig, isOwnAddress ? { defaultConfig: { discoveryAddress: null } } : {}),
    ...injectorValues(injector),
    gatewayClasses: Object.fromEntries(classDefaults(ofRevision)),
    ...serverValues(named("Deployment", `istiod${suffix}`) ?? named("Deployment", `luff${suffix}`)),
  };
  // Luff's own values name a provider of metrics, which that revision may do without.
  const unmetered = fieldOf(meshConfig.defaultProviders, "metrics") ? {} : { defaultProviders: { metrics: null } };
  const values = overlaid(overlaid({}, compact(copied)), { meshConfig: unmetered }, true);
  return { values, remarks: templateRemarks(injector) };
}
