import { compact, nonEmpty } from "../../base/records.ts";
import { WORKLOAD_NAME_LABEL } from "../../ingest/conventions.ts";
import type { Container, Pod, SecurityContext } from "../../model/pod.ts";
import { agentCommand, canonicalLabels, commonAnnotations, holdsApplication, type PodPlan } from "./addition.ts";
import { captureAnnotations, captureContainer, modeOf } from "./capture.ts";
import {
  asked,
  confined,
  ENVOY_METRICS,
  HEALTH_PORT,
  healthCheck,
  PROXY_USER,
  proxyArguments,
  proxyBase,
  readinessProbe,
  resourcesOf,
  statusPortOf,
} from "./proxy.ts";
import * as env from "./variables.ts";
import { filesOf, pullSecrets, withUserFiles } from "./volumes.ts";

function privilegesOf(plan: PodPlan): SecurityContext {
  const { proxy } = plan.global;
  if (plan.config.proxyMetadata?.IPTABLES_TRACE_LOGGING === "true") {
    return confined({ user: 0, group: plan.ids.group }, true, ["NET_ADMIN"]);
  }
  const bindsLowPorts = (asked(plan, "capNetBindService") ?? String(proxy.capNetBindService)) === "true";
  const add = [...(modeOf(plan) === "TPROXY" ? ["NET_ADMIN"] : []), ...(bindsLowPorts ? ["NET_BIND_SERVICE"] : [])];
  // Only root is given added capabilities, and the rules then know the proxy by its group.
  return confined(add.length > 0 ? { user: 0, group: PROXY_USER } : plan.ids, proxy.privileged, add);
}

/** Kubernetes itself holds the application for a native sidecar, and stops that one last. */
function lifecycleOf(plan: PodPlan): Container["lifecycle"] {
  if (nonEmpty(plan.global.proxy.lifecycle)) return plan.global.proxy.lifecycle;
  if (plan.native) return { preStop: agentCommand("request", `--debug-port=${statusPortOf(plan)}`, "POST", "drain") };
  return holdsApplication(plan) ? { postStart: agentCommand("wait") } : undefined;
}

function probesOf(plan: PodPlan): Partial<Container> {
  if (statusPortOf(plan) === 0) return {};
  const { enabled, failureThreshold } = plan.global.proxy.startupProbe;
  return {
    startupProbe: enabled
      ? { ...healthCheck(HEALTH_PORT), periodSeconds: 1, timeoutSeconds: 3, failureThreshold }
      : undefined,
    readinessProbe: readinessProbe(plan, HEALTH_PORT, true),
  };
}

const environmentOf = (plan: PodPlan) =>
  env.environment(
    env.localProbes(plan),
    env.identity(plan),
    env.CPU_LIMIT,
    env.proxyConfig(plan),
    env.podPorts(plan.ports),
    env.appContainers(plan.applications),
    env.goLimits(plan),
    env.compliance(plan),
    env.clusterId(plan),
    env.NODE_NAME,
    env.interception(modeOf(plan)),
    env.ownership(plan, plan.labels[WORKLOAD_NAME_LABEL] || plan.workload.name),
    env.bootstrapOverride(plan),
    env.trust(plan),
    env.variablesOf(plan.wishes.datadogVariables),
    env.serviceAttributes(plan, plan.applications),
    env.proxyMetadata(plan),
  );

export function sidecar(plan: PodPlan): Pod {
  const stock = filesOf(
    plan,
    ["credentialSocket", "certificates", "bootstrap", "envoy", "crl", "mounted", "tracer"],
    "unstated",
  );
  const { volumes, mounts } = withUserFiles(stock, plan.wishes);
  const proxy = compact<Container>({
    ...proxyBase(plan),
    restartPolicy: plan.native ? "Always" : undefined,
    args: proxyArguments(plan, { role: "sidecar", logsOutliers: true }),
    env: environmentOf(plan),
    ports: [ENVOY_METRICS],
    lifecycle: lifecycleOf(plan),
    ...probesOf(plan),
    resources: resourcesOf(plan),
    securityContext: compact({ ...privilegesOf(plan), seccompProfile: nonEmpty(plan.global.proxy.seccompProfile) }),
    volumeMounts: mounts,
  });
  const capture = captureContainer(plan, plan.ownIds);
  const kept = (label: string, usual: string) => ({ [label]: plan.labels[label] || usual });
  const tunnels = plan.config.proxyMetadata?.ISTIO_META_ENABLE_HBONE === "true";
  return {
    metadata: {
      labels: {
        ...kept("security.istio.io/tlsMode", "istio"),
        ...(tunnels && kept("networking.istio.io/tunnel", "http")),
        ...canonicalLabels(plan),
      },
      annotations: { ...commonAnnotations(plan), ...captureAnnotations(plan) },
    },
    spec: {
      ...(plan.native ? { initContainers: [...capture, proxy] } : { initContainers: capture, containers: [proxy] }),
      volumes,
      imagePullSecrets: pullSecrets(plan),
    },
  };
}
