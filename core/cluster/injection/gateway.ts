/** A gateway that its owner deploys, as a pod whose container `istio-proxy` has the image `auto`. */
import { compact, nonEmpty } from "../../base/records.ts";
import type { Container, Mapping, Pod } from "../../model/pod.ts";
import { canonicalLabels, commonAnnotations, type PodPlan } from "./addition.ts";
import { ENVOY_METRICS, HEALTH_PORT, proxyArguments, proxyBase, type ProxyPlan, readinessProbe } from "./proxy.ts";
import * as env from "./variables.ts";
import { filesOf, pullSecrets } from "./volumes.ts";

/** By default it lets a proxy that is not root listen on ports 80 and 443. */
export const gatewayPodSecurity = ({ injector }: ProxyPlan, more: Mapping = {}): Mapping =>
  nonEmpty(injector.config.values.gateways.securityContext) ??
  compact({ sysctls: [{ name: "net.ipv4.ip_unprivileged_port_start", value: "0" }], ...more });

export function gateway(plan: PodPlan): Pod {
  const { volumes, mounts } = filesOf(
    plan,
    ["credentialSocket", "certificates", "bootstrap", "envoy", "mounted"],
    "stated",
  );
  const proxy = compact<Container>({
    ...proxyBase(plan),
    args: proxyArguments(plan, { role: "router" }),
    env: env.environment(
      env.identity(plan),
      env.CPU_LIMIT,
      env.proxyConfig(plan),
      env.podPorts(plan.ports),
      env.goLimits(plan),
      env.compliance(plan),
      env.appContainers(plan.applications),
      env.clusterId(plan),
      env.NODE_NAME,
      env.interception(plan.config.interceptionMode),
      env.ownership(plan),
      env.bootstrapOverride(plan),
      env.trust(plan),
      env.proxyMetadata(plan),
    ),
    ports: [ENVOY_METRICS],
    lifecycle: nonEmpty(plan.global.proxy.lifecycle),
    readinessProbe: readinessProbe(plan, HEALTH_PORT, false),
    securityContext: { runAsGroup: plan.ids.group, runAsUser: plan.ids.user },
    volumeMounts: mounts,
  });
  return {
    metadata: { labels: canonicalLabels(plan), annotations: commonAnnotations(plan) },
    spec: {
      securityContext: gatewayPodSecurity(plan),
      containers: [proxy],
      volumes,
      imagePullSecrets: pullSecrets(plan),
    },
  };
}
