/** ProxyConfig in its three places. What is wrong in one would stop pilot-agent from starting. */
import { parseDuration } from "../../base/duration.ts";
import { compact, isRecord, nonEmpty } from "../../base/records.ts";
import type { ProxyConfig } from "../../model/injection.ts";
import type { Path } from "../document.ts";
import { selectorUpTo } from "../istio/references.ts";
import { errorAt, ignoredFieldAt, isError, nearMiss, type Problem } from "../problem.ts";
import { istioResource, reader } from "../resource.ts";
import { check } from "../schema/check.ts";
import {
  anything,
  count,
  durationThatIs,
  flag,
  nonEmptyText,
  oneOf,
  portNumber,
  text,
  textThatIs,
} from "../schema/scalars.ts";
import { describe, type Entries, fields, listOf, mapOf, required } from "../schema/structure.ts";
import { quotable, withJsonFields } from "../telemetry/fields.ts";
import { listenerSections, tracingFields } from "../telemetry/proxy-config.ts";
import { readYaml } from "../text/yaml.ts";
import { sifted } from "./known.ts";

const isAddress = (value: string) => /^(?:[\w.-]+|\[[\da-f:.]+\]):\d{1,5}$/i.test(value);
const address = textThatIs("a host and a port", isAddress);
const addressOrNone = textThatIs("a host and a port", (value) => value === "" || isAddress(value));
const span = durationThatIs('a duration such as "5s"', () => true);
const wholeSeconds = durationThatIs('whole seconds, such as "45s"', (millis) => millis > 0 && millis % 1000 === 0);
const [port, number, texts] = [quotable(portNumber), quotable(count), listOf(text)];

const variables = mapOf(
  textThatIs('a variable\'s name: printable ASCII without "="', (name) => /^[ -<>-~]+$/.test(name)),
  text,
);
const image = fields({ imageType: text });

const tlsSettings = fields({
  mode: oneOf("DISABLE", "SIMPLE", "MUTUAL", "ISTIO_MUTUAL"),
  clientCertificate: text,
  privateKey: text,
  caCertificates: text,
  credentialName: text,
  subjectAltNames: texts,
  sni: text,
  insecureSkipVerify: flag,
  caCrl: text,
});
const service = fields({
  address: addressOrNone,
  tlsSettings,
  tcpKeepalive: fields({ probes: number, time: span, interval: span }),
});
const accelerator = fields({ pollDelay: required(span), fallback: flag });

/** In the order in which Istio writes them. */
const FIELDS: Entries = {
  configPath: nonEmptyText,
  binaryPath: nonEmptyText,
  serviceCluster: nonEmptyText,
  tracingServiceName: oneOf("APP_LABEL_AND_NAMESPACE", "CANONICAL_NAME_ONLY", "CANONICAL_NAME_AND_NAMESPACE"),
  drainDuration: wholeSeconds,
  discoveryAddress: address,
  discoveryRefreshDelay: span,
  zipkinAddress: text,
  statsdUdpAddress: addressOrNone,
  envoyMetricsServiceAddress: addressOrNone,
  proxyAdminPort: port,
  availabilityZone: text,
  controlPlaneAuthPolicy: oneOf("NONE", "MUTUAL_TLS"),
  customConfigFile: text,
  statNameLength: number,
  concurrency: number,
  proxyBootstrapTemplatePath: text,
  interceptionMode: oneOf("REDIRECT", "TPROXY", "NONE"),
  tracing: fields({
    ...tracingFields,
    zipkin: fields({ address: nonEmptyText }),
    lightstep: fields({ address: required(address), accessToken: required(nonEmptyText) }),
    datadog: fields({ address: nonEmptyText }),
    stackdriver: anything,
    openCensusAgent: fields({ address: text, context: texts }),
    tlsSettings,
  }),
  sds: fields({ enabled: flag, k8sSaJwtPath: text }),
  envoyAccessLogService: service,
  envoyMetricsService: service,
  proxyMetadata: variables,
  runtimeValues: mapOf(text, text),
  statusPort: port,
  extraStatTags: texts,
  gatewayTopology: listenerSections.gatewayTopology,
  terminationDrainDuration: span,
  meshId: text,
  readinessProbe: anything,
  proxyStatsMatcher: fields({ inclusionPrefixes: texts, inclusionSuffixes: texts, inclusionRegexps: texts }),
  holdApplicationUntilProxyStarts: flag,
  caCertificatesPem: texts,
  image,
  privateKeyProvider: fields({ cryptomb: accelerator, qat: accelerator }),
  proxyHeaders: listenerSections.proxyHeaders,
  fileFlushInterval: span,
  fileFlushMinSizeKb: number,
  statsCompression: flag,
  connectionSettings: listenerSections.connectionSettings,
};

export const PROXY_CONFIG_FIELDS = Object.keys(FIELDS);

const proxyConfig = fields(FIELDS);

/** One spelling for a value, so that it can be told from the default. */
function canonical(field: string, value: unknown): unknown {
  const schema = FIELDS[field];
  if (schema === span || schema === wholeSeconds) return `${parseDuration(String(value))! / 1000}s`;
  return schema === port || schema === number ? Number(value) : value;
}

/** Gives the fields that are valid. As in istiod, an unknown one is passed over, but here with a warning. */
export function readProxyConfig(written: unknown, root: Path, problems: Problem[]): ProxyConfig {
  const known = sifted(proxyConfig, withJsonFields(written ?? {}), (path, names) => {
    problems.push(ignoredFieldAt([...root, ...path], nearMiss(String(path.at(-1)), names)));
    return false;
  });
  if (!isRecord(known)) {
    problems.push(errorAt(root, `must be a mapping, not ${describe(known)}`));
    return {};
  }
  const valid = Object.entries(known).filter(([field, value]) => {
    const found: Problem[] = [];
    check(FIELDS[field]!, value, found, [...root, field]);
    problems.push(...found.filter(isError));
    return !found.some(isError);
  });
  return Object.fromEntries(valid.map(([field, value]) => [field, canonical(field, value)]));
}

/** The annotation `proxy.istio.io/config`. */
export function readProxyAnnotation(yaml: string, path: Path, problems: Problem[]): ProxyConfig {
  return readProxyConfig(
    readYaml(yaml, (problem) => problems.push({ ...problem, path })),
    path,
    problems,
  );
}

const spec = fields({
  selector: fields({ matchLabels: selectorUpTo(4096) }),
  concurrency: count,
  environmentVariables: variables,
  image,
});

export const readProxyConfigResource = reader(istioResource(spec, anything), (resource, { entity, problems }) => {
  const { selector, concurrency, environmentVariables: proxyMetadata } = resource.spec;
  if (selector && !nonEmpty(selector.matchLabels)) {
    const message = "has no labels, so it selects nothing; leave it out to cover the namespace";
    problems.push({ severity: "warning", code: "unsupported", message, path: ["spec", "selector"] });
  }
  const config = compact({ concurrency, proxyMetadata, image: resource.spec.image });
  return { proxyConfigs: [compact({ ...entity, selector: selector && (selector.matchLabels ?? {}), config })] };
});
