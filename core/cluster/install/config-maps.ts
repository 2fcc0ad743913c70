import { CLASS_DEFAULTS } from "../gateways/overlays.ts";
import { names, namespaced } from "./names.ts";
import { GATEWAY_PARTS } from "./settings.ts";
import { call, choose, each, type Hole, merged, text, value, when } from "./template.ts";

export const WEBHOOK_SWITCHES = ["enableNamespacesByDefault", "reinvocationPolicy", "rewriteAppHTTPProbe"];

const configMap = (name: Hole, data: object, labels?: object) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: namespaced(name, labels),
  data,
});

function meshConfig(): Hole {
  const { namespace, service } = names();
  return merged(
    { rootNamespace: namespace, defaultConfig: { discoveryAddress: text`${service}.${namespace}.svc:15012` } },
    choose(value("ambient"), { defaultConfig: { proxyMetadata: { ISTIO_META_ENABLE_HBONE: "true" } } }, {}),
    value("meshConfig"),
  );
}

/** It has no templates, which stands for the stock ones, and only the values that were set. */
function injector(): object {
  const { namespace, revision } = names();
  const setting = (key: string, otherwise: unknown) => call("or", value(`sidecarInjectorWebhook.${key}`), otherwise);
  const config = {
    policy: call("or", value("global.proxy.autoInject"), "enabled"),
    defaultTemplates: setting("defaultTemplates", ["sidecar"]),
    neverInjectSelector: setting("neverInjectSelector", []),
    alwaysInjectSelector: setting("alwaysInjectSelector", []),
    injectedAnnotations: setting("injectedAnnotations", {}),
  };
  const values = {
    revision: choose(call("eq", revision, "default"), "", revision),
    global: merged(value("global"), { istioNamespace: namespace }),
    gateways: call("or", value("gateways"), {}),
    pilot: { cni: value("cni") },
    sidecarInjectorWebhook: Object.fromEntries(
      WEBHOOK_SWITCHES.map((key) => [key, value(`sidecarInjectorWebhook.${key}`)]),
    ),
  };
  return { config: call("toYaml", config), values: call("toPrettyJson", values) };
}

function classDefaults(): Hole {
  const classes = call("or", value("gatewayClasses"), {});
  return each(call("sortAlpha", call("keys", classes)), (name) => {
    const patches = call("get", classes, name);
    const data = GATEWAY_PARTS.map((part) => [
      part,
      when(call("hasKey", patches, part), call("toYaml", call("get", patches, part))),
    ]);
    const labels = { [CLASS_DEFAULTS]: name };
    return when(patches, configMap(text`${names().own}-gatewayclass-${name}`, Object.fromEntries(data), labels));
  });
}

export const configMaps = (): unknown[] => [
  when(value("configMap"), configMap(names().meshConfig, { mesh: call("toYaml", meshConfig()) })),
  configMap(names().injectorConfig, injector()),
  classDefaults(),
];
