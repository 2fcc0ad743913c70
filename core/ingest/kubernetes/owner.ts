import type { Labels } from "../../base/labels.ts";
import type { Owner } from "../../model/pod.ts";

/** Sees through what Deployments, Argo Rollouts, DeploymentConfigs and CronJobs create, by the suffixes that they add. */
export function workloadOwning(controller: Owner, labels: Labels): Owner {
  const { apiVersion, kind, name = "" } = controller;
  if (kind === "Job") {
    const scheduled = name.replace(/-\d{8,10}$/, "");
    return scheduled === name ? controller : { apiVersion: "batch/v1", kind: "CronJob", name: scheduled };
  }
  if (kind === "ReplicationController" && labels.deploymentconfig) {
    return { apiVersion, kind: "DeploymentConfig", name: labels.deploymentconfig };
  }
  const hash = labels["pod-template-hash"] || labels["rollouts-pod-template-hash"];
  if (kind !== "ReplicaSet" || !hash || !name.endsWith(`-${hash}`)) return controller;
  const type = labels["pod-template-hash"]
    ? { apiVersion, kind: "Deployment" }
    : { apiVersion: "v1alpha1", kind: "Rollout" };
  return { ...type, name: name.slice(0, -hash.length - 1) };
}
