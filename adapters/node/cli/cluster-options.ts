import { hostname } from "node:os";
import { type Command, Option } from "commander";
import type { ClusterOptions } from "../kubernetes/index.ts";
import { invalid, namespaceName, path, seconds } from "./options.ts";

export interface ClusterFlags extends Pick<ClusterOptions, "deployGateways" | "copyMetadata" | "repairPods"> {
  readonly kubeconfig?: string;
  readonly systemNamespace: string;
  readonly revision: string;
  readonly clusterId: string;
  readonly leaseSeconds: number;
  readonly remoteWait?: number;
  readonly registrationGrace?: number;
}

/** Kubernetes sets this in every container. */
export const IN_POD = Boolean(process.env.KUBERNETES_SERVICE_HOST);

const leaseSeconds = (text: string): number =>
  /^[1-9]\d{0,2}$/.test(text) ? Number(text) : invalid("whole seconds, from 1 to 999");

export const withCluster = (command: Command): Command =>
  command
    .addOption(
      new Option("--kubeconfig <file>", "follow the cluster of this file's current context")
        .argParser(path)
        .conflicts("filename"),
    )
    .option("--system-namespace <name>", "where the control plane's own objects live", namespaceName, "istio-system")
    .option("--cluster-id <name>", "the cluster's name", (text) => text || invalid("a name"), "Kubernetes")
    .option("--lease-seconds <seconds>", "how long a dead leader holds its lease", leaseSeconds, 15)
    .option("--remote-wait <seconds>", "how long remote clusters may delay the start (default: 30)", seconds)
    .option("--registration-grace <seconds>", "how long a VM's WorkloadEntry outlives its last stream", seconds, 10)
    .option("--no-deploy-gateways", "create no pods or Services for Gateway API gateways and waypoints")
    .option("--no-copy-metadata", "do not give those a Gateway's own labels and annotations")
    .addOption(
      new Option("--repair-pods <action>", "what to do to a pod that started without Istio's CNI plugin").choices([
        "label",
        "delete",
      ]),
    );

/** The cluster of the kubeconfig, else the pod's own, else undefined. */
export async function clusterOptionsOf(flags: Omit<ClusterFlags, "clusterId">): Promise<ClusterOptions | undefined> {
  const {
    kubeconfig,
    systemNamespace: namespace,
    revision,
    remoteWait: remoteWaitSeconds,
    leaseSeconds,
    registrationGrace,
  } = flags;
  if (!kubeconfig && !IN_POD) return undefined;
  const { inCluster, readKubeconfig } = await import("../kubernetes/kubeconfig.ts");
  const connection = await (kubeconfig ? readKubeconfig(kubeconfig) : inCluster());
  // Processes on one host, and a restarted container, must not take each other's lease for their own.
  const replica = `${process.env.POD_NAME || hostname()}_${crypto.randomUUID().slice(0, 8)}`;
  const writes = {
    deployGateways: flags.deployGateways,
    copyMetadata: flags.copyMetadata,
    repairPods: flags.repairPods,
  };
  return (
    connection && {
      ...writes,
      connection,
      namespace,
      revision,
      replica,
      remoteWaitSeconds,
      leaseSeconds,
      registrationGrace,
    }
  );
}
