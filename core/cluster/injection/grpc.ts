/** Applications that speak xDS themselves, with no Envoy and no capture. */
import { compact } from "../../base/records.ts";
import type { Container, Pod } from "../../model/pod.ts";
import { agentCommand, canonicalLabels, commonAnnotations, type PodPlan, REWRITE_PROBES } from "./addition.ts";
import { controlPlaneHost, STATUS_PORT } from "./proxy-config.ts";
import { clusterDomainOf, proxyArguments, proxyBase, readinessProbe, resourcesOf, statusPortOf } from "./proxy.ts";
import * as env from "./variables.ts";
import { filesOf, mountsOf, pullSecrets, withUserFiles } from "./volumes.ts";

const BOOTSTRAP = "GRPC_XDS_BOOTSTRAP";

/** pilot-agent fetches the certificates, writes the bootstrap and relays xDS. */
export function grpcAgent(plan: PodPlan): Pod {
  const { volumes, mounts } = withUserFiles(filesOf(plan, ["certificates", "xds", "mounted"], "unstated"), plan.wishes);
  const port = statusPortOf(plan) || STATUS_PORT;
  const agent = compact<Container>({
    ...proxyBase(plan),
    args: proxyArguments(plan, { role: "sidecar" }),
    env: env.environment(
      env.variable("ISTIO_META_GENERATOR", "grpc"),
      env.variable("OUTPUT_CERTS", "/var/lib/istio/data"),
      env.localProbes(plan),
      env.identity(plan),
      env.proxyConfig(plan),
      env.podPorts(plan.ports),
      env.appContainers(plan.applications),
      env.clusterId(plan),
      env.NODE_NAME,
      env.ownership(plan),
      env.trust(plan),
      env.proxyMetadata(plan),
      env.variable("ISTIO_META_DNS_CAPTURE", "false"),
      env.variable("DISABLE_ENVOY", "true"),
    ),
    ports: [{ containerPort: port, name: "mesh-metrics", protocol: "TCP" }],
    ...(statusPortOf(plan) !== 0 && {
      lifecycle: { postStart: agentCommand("wait", `--url=http://localhost:${port}/healthz/ready`) },
      readinessProbe: readinessProbe(plan, port, true),
    }),
    resources: resourcesOf(plan),
    volumeMounts: mounts,
  });
  const applications = plan.applications.map(({ name }) => ({
    name,
    env: [
      env.variable("GRPC_XDS_EXPERIMENTAL_SECURITY_SUPPORT", "true"),
      env.variable(BOOTSTRAP, "/etc/istio/proxy/grpc-bootstrap.json"),
    ],
    volumeMounts: mountsOf(plan, ["data", "xds", "certificates"]),
  }));
  return {
    metadata: { labels: canonicalLabels(plan), annotations: { ...commonAnnotations(plan), [REWRITE_PROBES]: "false" } },
    spec: { containers: [agent, ...applications], volumes, imagePullSecrets: pullSecrets(plan) },
  };
}

export const BOOTSTRAP_WRITER = "grpc-bootstrap-init";

/** No agent and no certificates: an init container writes a bootstrap for the plaintext port. */
export function grpcSimple(plan: PodPlan): Pod {
  const volumeMounts = [{ name: "grpc-io-proxyless-bootstrap", mountPath: "/var/lib/grpc/data/" }];
  const file = "/var/lib/grpc/data/bootstrap.json";
  const bootstrap = {
    xds_servers: [
      {
        server_uri: `dns:///${controlPlaneHost(plan.injector.settings)}:15010`,
        channel_creds: [{ type: "insecure" }],
        server_features: ["xds_v3"],
      },
    ],
    node: {
      id: `sidecar~$(INSTANCE_IP)~$(POD_NAME).$(POD_NAMESPACE)~$(POD_NAMESPACE).svc.${clusterDomainOf(plan)}`,
      metadata: { GENERATOR: "grpc" },
    },
  };
  const writer = {
    name: BOOTSTRAP_WRITER,
    image: "busybox:1.28",
    // The kubelet fills in the references, so the shell reads nothing as code.
    env: [env.INSTANCE_IP, env.POD_NAME, env.POD_NAMESPACE, env.variable("BOOTSTRAP", JSON.stringify(bootstrap))],
    command: ["sh", "-c", `printf %s "$BOOTSTRAP" > ${file}`],
    volumeMounts,
  };
  const variables = [
    env.variable(BOOTSTRAP, file),
    env.variable("GRPC_GO_LOG_VERBOSITY_LEVEL", "99"),
    env.variable("GRPC_GO_LOG_SEVERITY_LEVEL", "info"),
  ];
  return {
    metadata: { annotations: { [REWRITE_PROBES]: "false" } },
    spec: {
      initContainers: [writer],
      containers: plan.applications.map(({ name }) => ({ name, env: variables, volumeMounts })),
      volumes: volumeMounts.map(({ name }) => ({ name, emptyDir: {} })),
    },
  };
}
