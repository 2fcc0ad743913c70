/** How Istio resources name hosts, gateways, namespaces and workloads. */
import { canonicalIp } from "../../base/ip.ts";
import type { ExportTo } from "../../model/origin.ts";
import type { Backend } from "../../model/route.ts";
import type { Protocol } from "../../model/service.ts";
import { PROTOCOLS, toExportTo } from "../conventions.ts";
import { advice, errorAt, quote } from "../problem.ts";
import type { Context } from "../resource.ts";
import { dnsLabel, isDnsLabel, isDnsName, isHostPattern } from "../schema/names.ts";
import { orUnset, portNumber, textThatIs, textUnless } from "../schema/scalars.ts";
import { distinct, fields, listOf, mapOf, type Output, required, ruled } from "../schema/structure.ts";
import { byteLength } from "./envoy-text.ts";

/** Only a name with no dot is short, and it is short for a Service in the namespace of the rule. */
export function qualifyHost(host: string, { ref, settings }: Context): string {
  const short = host !== "*" && !host.includes(".");
  return canonicalIp(host) ?? (short ? `${host}.${ref.namespace}.svc.${settings.domainSuffix}` : host).toLowerCase();
}

export const serviceHost = textThatIs(
  'a DNS name, which may start with "*" but be more than that',
  (host) => host !== "*" && isHostPattern(host),
);

export const destination = fields({
  host: required(serviceHost),
  subset: orUnset(dnsLabel),
  port: fields({ number: required(portNumber) }),
});

export const toBackend = ({ host, subset, port }: Output<typeof destination>, context: Context): Backend => ({
  host: qualifyHost(host, context),
  subset,
  port: port?.number,
});

export const gatewayNames = listOf(
  textThatIs('"mesh", a gateway\'s name, or "namespace/name"', (name) => {
    const [first = "", second, third] = name.split("/");
    return second === undefined
      ? isDnsName(first)
      : third === undefined && (first === "." || isDnsLabel(first)) && isDnsLabel(second);
  }),
);

/** `name.namespace`, with anything after, is an older spelling of `namespace/name`. */
export function qualifyGateway(gateway: string, { ref }: Context): string {
  if (gateway === "mesh") return gateway;
  if (gateway.includes("/")) return gateway.replace(/^\.\//, `${ref.namespace}/`);
  const [name, namespace] = gateway.split(".");
  return `${namespace || ref.namespace}/${name}`;
}

export const exportTarget = textThatIs(
  'a namespace, "*", "." or "~"',
  (name) => /^[*.~]$/.test(name) || isDnsLabel(name),
);

export const exportToAnyOrNone = ruled(listOf(exportTarget), distinct(String), (names, refuse) => {
  const absolute = names.find((name) => name === "*" || name === "~");
  if (absolute && names.length > 1) refuse(`cannot list ${quote(absolute)} together with anything else`);
});

export const exportTo = ruled(exportToAnyOrNone, (names, refuse) => {
  if (names.includes("~")) refuse('only a ServiceEntry can be exported to "~"', names.indexOf("~"));
});

export function readExportTo(names: readonly string[] | undefined, { ref, problems }: Context): ExportTo | undefined {
  if (names?.includes(".") && names.includes(ref.namespace)) {
    problems.push(errorAt(["spec", "exportTo"], `"." and ${quote(ref.namespace)} are the same namespace`));
  }
  return toExportTo(names);
}

/** Istio asks less of a selector than of labels. An equals sign, or a comma in a name, could make two selectors read alike. */
export const selectorUpTo = (max: number) =>
  mapOf(
    textThatIs("a label name, with no wildcard", (key) => /^[^*,=]+$/.test(key) && key !== "__proto__"),
    textThatIs("a label value of at most 63 characters, with no wildcard", (value) => /^[^*=]{0,63}$/.test(value)),
    max,
  );

export const workloadSelector = fields({ labels: selectorUpTo(256) });

export const protocolName = textUnless((name) => {
  if (name === "" || PROTOCOLS.has(name.toLowerCase())) return undefined;
  const names = [...PROTOCOLS.keys()].map((known) => known.toUpperCase());
  return `unknown protocol ${quote(name)}; ${advice(name, names)}`;
});

export const toProtocol = (name = ""): Protocol | "udp" => PROTOCOLS.get(name.toLowerCase()) ?? "auto";

export const isUnixAddress = (address = ""): boolean => address.startsWith("unix://");

/** The kernel, and so Envoy, takes a path of 107 bytes at most. */
export const isSocketPath = (address: string): boolean =>
  /^unix:\/\/[/@]/.test(address) && !address.endsWith("/") && byteLength(address) - "unix://".length <= 107;
