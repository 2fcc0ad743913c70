/** Kinds that matter only among manifests, where they stand for the pods and Services that a cluster would have. */
import { API_GATEWAY, type ResourceRef } from "../model/origin.ts";
import { type Kind, later } from "./kind.ts";
import { readCronJob, readTemplate } from "./kubernetes/pod.ts";
import { at } from "./security/salvage.ts";

const withTemplate: Kind = { versions: [], read: later(() => readTemplate) };

const POD_MAKERS: ReadonlyMap<string, Kind> = new Map([
  ["apps/ReplicaSet", withTemplate],
  ["batch/Job", withTemplate],
  ["batch/CronJob", { versions: [], read: later(() => readCronJob) }],
  ["argoproj.io/Rollout", withTemplate],
]);

/** These are named after an application, and deploy no part of it. */
const BESIDE_APPLICATIONS =
  /(?:^|\.)(?:k8s\.io|monitoring\.coreos\.com|cert-manager\.io|external-secrets\.io|bitnami\.com|keda\.sh|cilium\.io|kyverno\.io)$/;

/** Nothing of it is read but its name, and its kind is written with its group, since it may be a Service too. */
export const OPERATED: Kind = { versions: [] };

export const isOperated = ({ kind }: ResourceRef): boolean => kind.includes(".") && kind !== API_GATEWAY;

export function offlineKind(group: string, kind: string, value: unknown): Kind | undefined {
  const metadata = at(value, "metadata");
  // What made it is among the manifests too, and an old ReplicaSet has no pods.
  if (at(metadata, "ownerReferences") !== undefined || at(value, "spec") === undefined) return undefined;
  const isCustom = group.includes(".") && !BESIDE_APPLICATIONS.test(group) && typeof at(metadata, "name") === "string";
  return POD_MAKERS.get(`${group}/${kind}`) ?? (isCustom ? OPERATED : undefined);
}
