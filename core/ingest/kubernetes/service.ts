import * as v from "valibot";
import { canonicalIp, isIpv6, parseCidr } from "../../base/ip.ts";
import { compact, nonEmpty } from "../../base/records.ts";
import type { ExportTo } from "../../model/origin.ts";
import type { Protocol, Service, ServicePort } from "../../model/service.ts";
import { annotatedPreference, CANARY_WEIGHT, PROTOCOLS, toExportTo, toPreference, variantOf } from "../conventions.ts";
import { errorAt, quote } from "../problem.ts";
import { type Context, kubernetesResource, metadataWith, reader, shortName } from "../resource.ts";
import { dnsName, isDnsLabel, objectLabels } from "../schema/names.ts";
import { anything, belongsIn, flag, oneOf, orUnset, parsed, portNumber, text, textThatIs } from "../schema/scalars.ts";
import { distinct, listOf, type Output, required, ruled, someFields } from "../schema/structure.ts";
import { placeholderServiceIp } from "./placeholder.ts";
import { isTcp, transport } from "./transport.ts";

const portName = textThatIs("a port's name, or a number without quotes", (name) => isDnsLabel(name) && /\D/.test(name));

const servicePort = someFields({
  name: orUnset(shortName),
  port: required(portNumber),
  targetPort: orUnset(v.lazy((value) => (typeof value === "string" ? portName : portNumber))),
  protocol: transport,
  appProtocol: text,
});

const clusterIp = parsed('an IP address or "None"', (address) => (address === "None" ? address : canonicalIp(address)));

const serviceSpec = ruled(
  someFields({
    type: orUnset(oneOf("ClusterIP", "NodePort", "LoadBalancer", "ExternalName")),
    clusterIP: orUnset(clusterIp),
    clusterIPs: listOf(clusterIp),
    ipFamilies: listOf(oneOf("IPv4", "IPv6")),
    // Known so that it is not taken for a misspelling of the field above.
    ipFamilyPolicy: anything,
    externalName: orUnset(dnsName),
    selector: objectLabels,
    ports: ruled(
      listOf(servicePort),
      distinct(({ port, protocol = "TCP" }) => `${port}/${protocol}`, "port"),
      distinct(({ name }) => name, "name"),
      (ports, refuse) =>
        ports.forEach(({ name }, index) => {
          if (!name && ports.length > 1) refuse("is required when there are several ports", index, "name");
        }),
    ),
    publishNotReadyAddresses: flag,
    internalTrafficPolicy: orUnset(oneOf("Cluster", "Local")),
    // Known so that it is not taken for a misspelling of the field above.
    externalTrafficPolicy: anything,
    targetPort: belongsIn("an item of spec.ports"),
    appProtocol: belongsIn("an item of spec.ports"),
    trafficDistribution: text,
    externalIPs: listOf(text),
  }),
  ({ type, externalName }, refuse) => {
    if (type === "ExternalName" && !externalName) refuse("is required for type ExternalName", "externalName");
  },
);

const APP_PROTOCOLS: ReadonlyMap<string, Protocol> = new Map([
  ["kubernetes.io/h2c", "http2"],
  ["kubernetes.io/ws", "http"],
  ["kubernetes.io/wss", "tls"],
]);

/** SMTP, DNS, MySQL and MongoDB, on which waiting for the client's first bytes could stall. */
const NEVER_SNIFFED: ReadonlySet<number> = new Set([25, 53, 3306, 27_017]);

function toPort({ name = "", port, targetPort = port, appProtocol }: Output<typeof servicePort>): ServicePort[] {
  const declared = appProtocol ?? name;
  const protocol =
    APP_PROTOCOLS.get(declared) ??
    PROTOCOLS.get(declared.toLowerCase().split("-", 1)[0]!) ??
    (NEVER_SNIFFED.has(port) ? "tcp" : "auto");
  return protocol === "udp" ? [] : [{ name, number: port, protocol, ...variantOf(declared), target: targetPort }];
}

const EXPORT_TO = "networking.istio.io/exportTo";

const commaList = (annotation?: string): string[] => annotation?.split(",").flatMap((item) => item.trim() || []) ?? [];

/** No webhook checks the annotation, so a cluster may hold a bad one, and that must not cost the whole Service. */
function annotatedExportTo(annotation: string | undefined, { problems }: Context): ExportTo | undefined {
  const names = annotation ? annotation.split(",").map((name) => name.trim()) : [];
  for (const name of names.filter((each) => !/^[*.~]?$/.test(each) && !isDnsLabel(each))) {
    const message = `${quote(name)} is not a namespace, "*", "." or "~", so it matches nothing`;
    problems.push({ ...errorAt(["metadata", "annotations", EXPORT_TO], message), severity: "warning" });
  }
  return toExportTo(names);
}

type Reach = Pick<Service, "resolution" | "addresses" | "aliasOf" | "external" | "selector">;

function reachOf(spec: Output<typeof serviceSpec>, { ref, settings }: Context): Reach {
  if (spec.type === "ExternalName") {
    const aliasOf = spec.externalName?.toLowerCase().replace(/\.$/, "");
    return { resolution: "alias", addresses: [], aliasOf, external: true };
  }
  const ips = new Set(spec.clusterIP ? [spec.clusterIP].concat(spec.clusterIPs ?? []) : spec.clusterIPs);
  if (ips.size === 0 && settings.offline) ips.add(placeholderServiceIp(ref));
  const headless = ips.has("None");
  return {
    resolution: headless ? "original" : "endpoints",
    addresses: headless ? [] : [...ips].flatMap((ip) => parseCidr(ip) ?? []),
    external: false,
    selector: nonEmpty(spec.selector),
  };
}

/** Where a manifest states none, the API server would take them from its addresses. */
function familiesOf({ ipFamilies }: Output<typeof serviceSpec>, { addresses }: Reach): Service["families"] {
  const [first, second] = ipFamilies ?? addresses.map(({ address }) => (isIpv6(address) ? "IPv6" : "IPv4"));
  return second ? "dual" : first && (first === "IPv4" ? "ipv4" : "ipv6");
}

const serviceStatus = someFields({
  loadBalancer: someFields({ ingress: listOf(someFields({ ip: text, hostname: text })) }),
});

function exposureOf({ type, externalIPs = [] }: Output<typeof serviceSpec>, status: Output<typeof serviceStatus>) {
  const loadBalancer = type === "LoadBalancer" || undefined;
  const ingress = (loadBalancer && status.loadBalancer?.ingress) ?? [];
  const given = ingress.flatMap(({ ip, hostname }) => ip || hostname || []);
  return { loadBalancer, externalAddresses: nonEmpty([...given, ...externalIPs]) };
}

export const readService = reader(
  kubernetesResource({ metadata: metadataWith({ name: shortName }), spec: serviceSpec, status: serviceStatus }),
  ({ metadata: { labels = {}, annotations = {} }, spec = {}, status = {} }, context) => {
    const { entity, ref, settings, problems } = context;
    const reach = reachOf(spec, context);
    const service: Service = {
      id: entity.id,
      origin: entity.origin,
      created: entity.created,
      registry: "kubernetes",
      host: `${ref.name}.${ref.namespace}.svc.${settings.domainSuffix}`,
      labels,
      ports: (spec.ports ?? []).filter(isTcp).flatMap(toPort),
      workloads: [],
      publishNotReady: spec.publishNotReadyAddresses ?? false,
      subjectAltNames: commaList(annotations["alpha.istio.io/canonical-serviceaccounts"]),
      exportTo: annotatedExportTo(annotations[EXPORT_TO], context),
      ...reach,
      ...compact({
        accounts: nonEmpty(commaList(annotations["alpha.istio.io/kubernetes-serviceaccounts"])),
        preference: toPreference(spec.trafficDistribution) ?? annotatedPreference(annotations, problems),
        nodeLocal: spec.internalTrafficPolicy === "Local" || undefined,
        families: familiesOf(spec, reach),
        canaryWeight: annotations[CANARY_WEIGHT],
        ...exposureOf(spec, status),
      }),
    };
    return { services: [service] };
  },
);
