/** The values under which Luff treats a mesh as an existing revision does. */
import { compact } from "../../base/records.ts";
import { meshConfigMapName } from "../../ingest/istio/mesh-config.ts";
import { REVISION_LABEL } from "../../ingest/revision.ts";
import { fieldOf, listAt } from "../objects.ts";
import { CLASS_DEFAULTS_LABEL } from "./config-maps.ts";
import type { Manifest } from "./installation.ts";
import { mappingIn } from "./neighbours.ts";
import { overlaid } from "./template.ts";

/** What names that revision's own pod, and what is a privilege as well as a variable, and so has a value of its own. */
const NOT_COPIED = /^(?:REVISION|KUBECONFIG|GO[A-Z]+|(?:INJECTION|VALIDATION)_WEBHOOK_CONFIG_NAME|REPAIR_\w+)$/;

const mapValues = (mapping: Readonly<Record<string, string>> = {}) =>
  Object.fromEntries(Object.entries(mapping).map(([key, text]) => [key, mappingIn(text)]));

function variablesOf(deployment: Manifest | undefined): Record<string, string> {
  const containers = listAt(fieldOf(fieldOf(deployment?.spec, "template"), "spec"), "containers");
  const variables = listAt(
    containers.find((it) => fieldOf(it, "name") === "discovery"),
    "env",
  ) as readonly { name: string; value?: string }[];
  return Object.fromEntries(
    variables.flatMap(({ name, value }) => (value && !NOT_COPIED.test(name) ? [[name, value]] : [])),
  );
}

export interface Likeness {
  readonly values: unknown;
  /** That revision's injector ConfigMap, whose templates the values cannot hold. */
  readonly injector?: Manifest["data"];
}

/** Undefined if `held`, the objects of the system namespace, has no such revision. */
export function likeness(revision: string, namespace: string, held: readonly Manifest[]): Likeness | undefined {
  const suffix = revision === "default" ? "" : `-${revision}`;
  const configMaps = held.filter(({ kind }) => kind === "ConfigMap");
  const dataOf = (name: string) => configMaps.find(({ metadata }) => metadata.name === name)?.data;
  const mesh = dataOf(meshConfigMapName(revision));
  if (!mesh) return undefined;
  const injector = dataOf(`istio-sidecar-injector${suffix}`);
  const [meshConfig, config, values] = [mappingIn(mesh.mesh), mappingIn(injector?.config), mappingIn(injector?.values)];
  const webhook = (key: string) => fieldOf(values.sidecarInjectorWebhook, key);
  const isOfRevision = ({ metadata }: Manifest) => (metadata.labels?.[REVISION_LABEL] ?? revision) === revision;
  const classes = configMaps.filter(isOfRevision).flatMap(({ metadata, data }) => {
    const name = metadata.labels?.[CLASS_DEFAULTS_LABEL];
    return name ? [[name, mapValues(data)] as const] : [];
  });
  const isServer = ({ kind, metadata }: Manifest) =>
    kind === "Deployment" && [`istiod${suffix}`, `luff${suffix}`].includes(metadata.name);
  const address = fieldOf(meshConfig.defaultConfig, "discoveryAddress");
  const isOwnAddress = address === `istiod${suffix}.${namespace}.svc:15012`;
  const copied = {
    meshConfig: overlaid(meshConfig, isOwnAddress ? { defaultConfig: { discoveryAddress: null } } : {}),
    global: overlaid(values.global, config.policy ? { proxy: { autoInject: config.policy } } : {}),
    gateways: values.gateways,
    gatewayClasses: Object.fromEntries(classes),
    cni: fieldOf(values.pilot, "cni"),
    sidecarInjectorWebhook: compact({
      enableNamespacesByDefault: webhook("enableNamespacesByDefault"),
      reinvocationPolicy: webhook("reinvocationPolicy"),
      rewriteAppHTTPProbe: webhook("rewriteAppHTTPProbe"),
      neverInjectSelector: config.neverInjectSelector,
      alwaysInjectSelector: config.alwaysInjectSelector,
      injectedAnnotations: config.injectedAnnotations,
      defaultTemplates: config.defaultTemplates,
    }),
    env: variablesOf(held.find(isServer)),
  };
  // Luff's own values name a provider of metrics, which that revision may do without.
  const unmetered = fieldOf(meshConfig.defaultProviders, "metrics") ? {} : { defaultProviders: { metrics: null } };
  return { values: overlaid(overlaid({}, compact(copied)), { meshConfig: unmetered }, true), injector };
}
