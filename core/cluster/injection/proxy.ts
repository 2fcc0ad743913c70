/** One proxy to be run, and the parts of its container that all variants share. */
import type { Labels } from "../../base/labels.ts";
import { compact, nonEmpty } from "../../base/records.ts";
import type { Habits, InjectorValues, ProxyConfig, ProxyIds } from "../../model/injection.ts";
import type { Container, Handler, Mapping, Owner, SecurityContext } from "../../model/pod.ts";
import type { Injector } from "./injector.ts";
import { STATUS_PORT } from "./proxy-config.ts";

export const PROXY = "istio-proxy";
export const PROXY_USER = 1337;
export const HEALTH_PORT = 15021;
export const ENVOY_METRICS = { containerPort: 15090, name: "http-envoy-prom", protocol: "TCP" };

export interface ProxyPlan {
  readonly injector: Injector;
  readonly global: InjectorValues["global"];
  readonly habits: Habits;
  readonly config: ProxyConfig;
  readonly namespace: string;
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly workload: Owner;
  readonly serviceAccount: string;
  readonly ids: ProxyIds;
}

export const idsOr1337 = (ids: Partial<ProxyIds> = {}): ProxyIds => ({ user: PROXY_USER, group: PROXY_USER, ...ids });

/** The annotation `sidecar.istio.io/NAME`. */
export const asked = (plan: ProxyPlan, name: string): string | undefined =>
  plan.annotations[`sidecar.istio.io/${name}`];

/** The port that is kept out of capture for the agent. Zero is for a pod that wants no health checks from it. */
export function statusPortOf({ annotations, config, global }: ProxyPlan): number {
  const configured = config.statusPort === STATUS_PORT ? undefined : config.statusPort;
  return Number(annotations["status.sidecar.istio.io/port"] ?? configured ?? global.proxy.statusPort);
}

export const clusterDomainOf = ({ global, injector }: ProxyPlan): string =>
  global.proxy.clusterDomain || injector.settings.domainSuffix;

function taggedImage(plan: ProxyPlan, name: string, configuredType?: string): string {
  const { hub, tag, variant } = plan.global;
  const type = asked(plan, "proxyImageType") ?? (configuredType || variant);
  const plain = tag.replace(/-(?:distroless|debug)$/, "");
  return `${hub}/${name}:${type === "" ? tag : type === "default" ? plain : `${plain}-${type}`}`;
}

/** Only a name with a slash is a whole reference. */
function wholeImage(plan: ProxyPlan, configured: string): string | undefined {
  const image = asked(plan, "proxyImage") ?? configured;
  return image.includes("/") ? image : undefined;
}

const builtProxyImage = (plan: ProxyPlan) =>
  taggedImage(plan, plan.global.proxy.image || "proxyv2", plan.config.image?.imageType);

export function initImage(plan: ProxyPlan): string {
  const name = plan.global.proxy_init.image || "proxyv2";
  return wholeImage(plan, name) ?? (plan.habits.oneImage ? builtProxyImage(plan) : taggedImage(plan, name));
}

export const proxyBase = (plan: ProxyPlan): Container => ({
  name: PROXY,
  image: wholeImage(plan, plan.global.proxy.image) ?? builtProxyImage(plan),
  imagePullPolicy: plan.global.imagePullPolicy || undefined,
});

export const agentLogLevel = (plan: ProxyPlan): string => asked(plan, "agentLogLevel") ?? plan.global.logging.level;

interface Invocation {
  readonly role: "sidecar" | "router" | "waypoint";
  /** Gateway API deployments give a flag and its value as two arguments. */
  readonly spaced?: boolean;
  readonly logsOutliers?: boolean;
}

export function proxyArguments(plan: ProxyPlan, { role, spaced, logsOutliers }: Invocation): string[] {
  const { proxy, sts, logAsJson } = plan.global;
  const levels = Object.entries({
    "--proxyLogLevel": asked(plan, "logLevel") ?? proxy.logLevel,
    "--proxyComponentLogLevel": asked(plan, "componentLogLevel") ?? proxy.componentLogLevel,
    "--log_output_level": agentLogLevel(plan),
  });
  return [
    "proxy",
    role,
    "--domain",
    `$(POD_NAMESPACE).svc.${clusterDomainOf(plan)}`,
    ...(role === "waypoint" ? ["--serviceCluster", `${plan.serviceAccount}.$(POD_NAMESPACE)`] : []),
    ...levels.flatMap((flag) => (spaced ? flag : flag.join("="))),
    ...(sts.servicePort && role !== "waypoint" ? [`--stsPort=${sts.servicePort}`] : []),
    ...(logAsJson ? ["--log_as_json"] : []),
    ...(logsOutliers && proxy.outlierLogPath ? [`--outlierLogPath=${proxy.outlierLogPath}`] : []),
  ];
}

/** Any one annotation replaces all of the mesh's requests and limits. */
export function resourcesOf(plan: ProxyPlan): Mapping | undefined {
  const amounts = (suffix: string) =>
    nonEmpty(
      compact({
        cpu: asked(plan, `proxyCPU${suffix}`) || undefined,
        memory: asked(plan, `proxyMemory${suffix}`) || undefined,
      }),
    );
  return (
    nonEmpty(compact({ limits: amounts("Limit"), requests: amounts("") })) ?? nonEmpty(plan.global.proxy.resources)
  );
}

export const healthCheck = (port: number, scheme?: string): Handler => ({
  httpGet: compact({ path: "/healthz/ready", port, scheme }),
});

/** `tunable` lets the pod's annotations change its timing. */
export function readinessProbe({ annotations, global: { proxy } }: ProxyPlan, port: number, tunable: boolean): Handler {
  const timing = (name: string, usual: number) =>
    Number((tunable ? annotations[`readiness.status.sidecar.istio.io/${name}`] : undefined) ?? usual) || undefined;
  return compact({
    ...healthCheck(port),
    initialDelaySeconds: timing("initialDelaySeconds", proxy.readinessInitialDelaySeconds),
    periodSeconds: timing("periodSeconds", proxy.readinessPeriodSeconds),
    timeoutSeconds: 3,
    failureThreshold: timing("failureThreshold", proxy.readinessFailureThreshold),
  });
}

/** Runs as `ids`, if any, with no capability but `add`. */
export const confined = (ids: ProxyIds | undefined, privileged = false, add: readonly string[] = []): SecurityContext =>
  compact({
    allowPrivilegeEscalation: privileged,
    capabilities: compact({ add: nonEmpty(add), drop: ["ALL"] }),
    privileged,
    readOnlyRootFilesystem: true,
    runAsGroup: ids?.group,
    runAsNonRoot: ids?.user !== 0,
    runAsUser: ids?.user,
  });
