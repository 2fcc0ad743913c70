/** The annotations by which a pod tells the injector how to run its proxy. */
import type { Labels } from "../../base/labels.ts";
import { compact, isRecord, nonEmpty } from "../../base/records.ts";
import { CAPTURE_PREFIX, CONFIG_ANNOTATION, INJECT, TEMPLATES_ANNOTATION } from "../../model/markers.ts";
import { type ProxySettings, readProxySettings } from "../../model/proxy-settings.ts";
import { CAPTURE_DEFAULTS, type Injection } from "../../model/workload.ts";
import { readYaml } from "../text/yaml.ts";

export const INJECTION_ANNOTATIONS = [
  INJECT,
  TEMPLATES_ANNOTATION,
  CONFIG_ANNOTATION,
  ...Object.keys(CAPTURE_DEFAULTS).map((it) => CAPTURE_PREFIX + it),
];

/** The sections that bear on where a request goes. Each replaces the mesh's. The injector reports a bad one. */
function settingsIn(text = ""): Partial<ProxySettings> | undefined {
  const config =
    /gatewayTopology|proxyHeaders|connectionSettings|DNS_CAPTURE|DUAL_STACK/.test(text) && readYaml(text, () => {});
  if (!isRecord(config)) return undefined;
  const { topology, headers, connections, capturesDns, dualStack } = readProxySettings(config);
  return nonEmpty(
    compact({ topology: nonEmpty(topology), headers: nonEmpty(headers), connections, capturesDns, dualStack }),
  );
}

function captureIn(annotations: Labels): Injection["capture"] {
  const stated = Object.entries(CAPTURE_DEFAULTS).flatMap(([name, usual]) => {
    const list = annotations[CAPTURE_PREFIX + name]?.replaceAll(/\s/g, "");
    return list === undefined || list === usual ? [] : [[name, list] as const];
  });
  return nonEmpty(Object.fromEntries(stated));
}

export function injectionOf(annotations: Labels | undefined): Injection | undefined {
  if (!annotations || !INJECTION_ANNOTATIONS.some((name) => name in annotations)) return undefined;
  const templates = annotations[TEMPLATES_ANNOTATION]?.split(",").map((name) => name.trim()) ?? [];
  const proxyless = templates.includes("grpc-agent") || templates.includes("grpc-simple");
  return nonEmpty(
    compact<Injection>({
      declined: annotations[INJECT] === "false" || undefined,
      role: proxyless ? "grpc" : templates.includes("gateway") ? "router" : undefined,
      settings: settingsIn(annotations[CONFIG_ANNOTATION]),
      capture: captureIn(annotations),
    }),
  );
}
