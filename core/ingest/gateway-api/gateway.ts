/** GatewayClass, Gateway and ListenerSet. */
import { canonicalIp } from "../../base/ip.ts";
import { omit } from "../../base/records.ts";
import type { FrontendValidation } from "../../model/gateway-api.ts";
import { reader } from "../resource.ts";
import { oneOf, portNumber, text, textUpTo } from "../schema/scalars.ts";
import { distinct, fields, listOf, mapOf, type Output, required, ruled, unsupported } from "../schema/structure.ts";
import {
  apiResource,
  defaultedReference,
  DOMAIN,
  DOMAIN_PATH,
  HOSTNAME,
  localReference,
  objectName,
  objectReference,
  QUALIFIED_NAME,
  reported,
  textMatching,
  toParent,
  toReference,
  whole,
} from "./common.ts";
import { listeners, namespaceSelector, secretReference, toListener, toNamespaceFilter } from "./listeners.ts";
import { toWaypointSettings, writtenAddresses } from "./waypoint.ts";

const gatewayClass = apiResource(
  fields({
    controllerName: required(textMatching("a domain, a slash and a path", whole(DOMAIN_PATH), 253)),
    description: textUpTo(64),
    parametersRef: unsupported(objectReference, { severity: "info" }),
  }),
);

export const readGatewayClass = reader(gatewayClass, (resource, context) => ({
  gatewayClasses: [
    {
      ...reported(resource, context),
      controller: resource.spec.controllerName,
      waypoint: toWaypointSettings(resource.metadata, context.problems),
    },
  ],
}));

const addressType = textMatching(
  "IPAddress, Hostname, NamedAddress, or a domain, a slash and a path",
  new RegExp(`^Hostname|IPAddress|NamedAddress|${DOMAIN_PATH}$`),
  253,
);

const address = ruled(fields({ type: addressType, value: textUpTo(253) }), ({ type = "IPAddress", value }, refuse) => {
  if (value === undefined) return;
  if (type === "IPAddress" && !canonicalIp(value)) refuse("must be an IP address, or have type Hostname", "value");
  if (type === "Hostname" && !HOSTNAME.test(value)) refuse("must be a DNS name in lower case", "value");
});

const addresses = ruled(
  listOf(address, { max: 16 }),
  distinct(({ type = "IPAddress", value }) => (type === "IPAddress" || type === "Hostname" ? value : undefined)),
);

const key = textMatching(
  'a label name: an optional "prefix/", then a name',
  whole(`(?:${DOMAIN}/)?${QUALIFIED_NAME}`),
  316,
);

const infrastructure = fields({
  labels: mapOf(key, textMatching("a label value", whole(`|${QUALIFIED_NAME}`), 63), 8),
  annotations: mapOf(key, textUpTo(4096), 16),
  parametersRef: fields(localReference),
});

const frontendTls = fields({
  validation: fields({
    caCertificateRefs: required(listOf(objectReference, { min: 1, max: 16 })),
    mode: oneOf("AllowValidOnly", "AllowInsecureFallback"),
  }),
});

const frontend = fields({
  default: required(frontendTls),
  perPort: ruled(
    listOf(fields({ port: required(portNumber), tls: required(frontendTls) }), { max: 64 }),
    distinct((it) => it.port, "port"),
  ),
});

const toValidation = ({ validation }: Output<typeof frontendTls>, port?: number): FrontendValidation => ({
  port,
  authorities: validation?.caCertificateRefs ?? [],
  insecure: validation?.mode === "AllowInsecureFallback",
});

const toValidations = ({ default: all, perPort = [] }: Output<typeof frontend>): FrontendValidation[] => [
  ...perPort.map(({ port, tls }) => toValidation(tls, port)),
  toValidation(all),
];

const gateway = apiResource(
  fields({
    gatewayClassName: required(objectName),
    listeners,
    addresses,
    infrastructure,
    allowedListeners: fields({
      namespaces: fields({ from: oneOf("All", "Selector", "Same", "None"), selector: namespaceSelector }),
    }),
    tls: fields({ frontend, backend: fields({ clientCertificateRef: unsupported(secretReference) }) }),
    defaultScope: unsupported(text),
  }),
);

export const readGateway = reader(gateway, (resource, context) => {
  const { spec, metadata } = resource;
  const { labels = {}, annotations = {} } = metadata;
  const { from = "None", selector } = spec.allowedListeners?.namespaces ?? {};
  const clientCertificate = spec.tls?.backend?.clientCertificateRef;
  return {
    apiGateways: [
      {
        ...reported(resource, context),
        className: spec.gatewayClassName,
        listeners: spec.listeners.map((it) => toListener(it, labels)),
        addresses: (spec.addresses ?? []).map(({ type = "IPAddress", value }) => ({ type, value })),
        listenerSets: toNamespaceFilter(from, selector),
        clientValidations: spec.tls?.frontend ? toValidations(spec.tls.frontend) : [],
        clientCertificate: clientCertificate && toReference(clientCertificate, "Secret"),
        parameters: spec.infrastructure?.parametersRef,
        labels,
        annotations: omit(annotations, ["kubectl.kubernetes.io/last-applied-configuration"]),
        infrastructure: { labels: spec.infrastructure?.labels, annotations: spec.infrastructure?.annotations },
        waypoint: toWaypointSettings(metadata, context.problems),
        writtenAddresses: writtenAddresses(resource.status),
        remembered: context.discovered ?? false,
      },
    ],
  };
});

const listenerSet = apiResource(fields({ parentRef: required(fields(defaultedReference)), listeners }));

export const readListenerSet = reader(listenerSet, (resource, context) => ({
  listenerSets: [
    {
      ...reported(resource, context),
      parent: toParent(resource.spec.parentRef),
      listeners: resource.spec.listeners.map((it) => toListener(it, resource.metadata.labels)),
    },
  ],
}));
