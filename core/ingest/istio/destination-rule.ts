import { compact, nonEmpty } from "../../base/records.ts";
import {
  type DestinationRule,
  portPoliciesOf,
  type PortPolicy,
  type TrafficPolicy,
  type Tunnel,
} from "../../model/traffic-policy.ts";
import { errorAt, type Problem } from "../problem.ts";
import { istioResource, reader } from "../resource.ts";
import { dnsLabel, hostPattern, isDnsName, isIp, labels } from "../schema/names.ts";
import {
  anything,
  durationOrZero,
  oneOf,
  orUnset,
  percent,
  portNumber,
  textThatIs,
  uint32,
} from "../schema/scalars.ts";
import {
  atLeastOne,
  atMostOne,
  distinct,
  type Fields,
  fields,
  listOf,
  type Output,
  required,
  ruled,
} from "../schema/structure.ts";
import { connectionPool, toConnectionPool } from "./connection-pool.ts";
import { loadBalancer, toLoadBalancer } from "./load-balancer.ts";
import { outlierDetection, toOutlierDetection } from "./outlier-detection.ts";
import { exportTo, qualifyHost, readExportTo, selectorUpTo } from "./references.ts";
import { clientTls, toClientTls } from "./tls.ts";

const portPolicy = { loadBalancer, connectionPool, outlierDetection, tls: clientTls };
const PORT_SETTINGS = ["loadBalancer", "connectionPool", "outlierDetection", "tls"] as const;

const portLevelSetting = ruled(
  fields({ ...portPolicy, port: required(fields({ number: uint32 })) }),
  atLeastOne(...PORT_SETTINGS),
);

const tunnel = fields({
  protocol: orUnset(oneOf("CONNECT", "POST")),
  targetHost: required(textThatIs("a DNS name or an IP address", (host) => isDnsName(host) || isIp(host))),
  targetPort: required(portNumber),
});

const trafficPolicy = ruled(
  fields({
    ...portPolicy,
    portLevelSettings: listOf(portLevelSetting, { max: 4096 }),
    tunnel,
    proxyProtocol: fields({ version: oneOf("V1", "V2") }),
    retryBudget: fields({ percent, minRetryConcurrency: orUnset(uint32), budgetInterval: durationOrZero }),
  }),
  atLeastOne(...PORT_SETTINGS, "portLevelSettings", "tunnel", "proxyProtocol", "retryBudget"),
  atMostOne("tunnel", "proxyProtocol"),
);

const toPortPolicy = (policy: Fields<typeof portPolicy>): PortPolicy =>
  compact({
    loadBalancer: policy.loadBalancer && toLoadBalancer(policy.loadBalancer),
    connectionPool: policy.connectionPool && toConnectionPool(policy.connectionPool),
    outlierDetection: policy.outlierDetection && toOutlierDetection(policy.outlierDetection),
    tls: policy.tls && toClientTls(policy.tls),
  });

const toTunnel = ({ targetHost, targetPort, protocol }: Output<typeof tunnel>): Tunnel => ({
  host: targetHost,
  port: targetPort,
  post: protocol === "POST",
});

function toTrafficPolicy(policy: Output<typeof trafficPolicy> | undefined): TrafficPolicy | undefined {
  if (!policy) return undefined;
  const { proxyProtocol, retryBudget: budget, portLevelSettings = [] } = policy;
  return compact({
    all: compact<PortPolicy>({
      ...toPortPolicy(policy),
      proxyProtocol: proxyProtocol && (proxyProtocol.version === "V2" ? "v2" : "v1"),
      retryBudget: budget && {
        percent: budget.percent ?? 20,
        minimum: budget.minRetryConcurrency ?? 3,
        interval: budget.budgetInterval,
      },
    }),
    ports: portLevelSettings.map((each) => ({ port: each.port.number ?? 0, policy: toPortPolicy(each) })),
    tunnel: policy.tunnel && toTunnel(policy.tunnel),
  });
}

const destinationRule = fields({
  host: required(hostPattern),
  trafficPolicy,
  subsets: ruled(
    listOf(fields({ name: required(dnsLabel), labels, trafficPolicy })),
    distinct(({ name }) => name, "name"),
  ),
  workloadSelector: fields({ matchLabels: selectorUpTo(4096) }),
  exportTo,
});

const namesFailover = ({ loadBalancer: { locality } = {} }: PortPolicy): boolean =>
  locality?.type === "failover" && locality.regions.length + locality.priorities.length > 0;

const namesSecret = ({ tls }: PortPolicy): boolean =>
  tls !== undefined && "credentialName" in tls && !tls.credentialName?.startsWith("configmap://");

/** Settings that are valid, and will not do what they seem to. */
function pitfalls(rule: DestinationRule): Problem[] {
  const policies = portPoliciesOf(rule);
  const problems: Problem[] = [];
  if (policies.some(namesFailover) && !policies.some((policy) => policy.outlierDetection)) {
    const message = "localityLbSetting fails over only where the policy also has outlierDetection";
    problems.push({ ...errorAt(["spec"], message, "no-effect"), severity: "warning" });
  }
  if (!rule.callers && policies.some(namesSecret)) {
    const message =
      "without a workloadSelector, a credentialName is for gateways: sidecars send nothing by this policy";
    problems.push({ ...errorAt(["spec"], message, "credential"), severity: "info" });
  }
  return problems;
}

export const readDestinationRule = reader(istioResource(destinationRule, anything), ({ spec }, context) => {
  if (spec.workloadSelector && spec.exportTo?.some((name) => name !== "." && name !== context.ref.namespace)) {
    context.problems.push(errorAt(["spec", "exportTo"], "a rule with a workloadSelector stays in its own namespace"));
  }
  const exported = readExportTo(spec.exportTo, context);
  const rule = {
    ...context.entity,
    host: qualifyHost(spec.host, context),
    policy: toTrafficPolicy(spec.trafficPolicy),
    subsets: (spec.subsets ?? []).map((subset) => ({
      name: subset.name,
      labels: subset.labels ?? {},
      policy: toTrafficPolicy(subset.trafficPolicy),
    })),
    callers: nonEmpty(spec.workloadSelector?.matchLabels),
    exportTo: spec.workloadSelector ? ["."] : exported,
  };
  context.problems.push(...pitfalls(rule));
  return { destinationRules: [rule] };
});
