/** The fields of a Kubernetes pod that the injector reads or writes. Any others pass through it untouched. */
import type { Labels } from "../base/labels.ts";

export type Mapping = Readonly<Record<string, unknown>>;

export interface Named extends Mapping {
  readonly name: string;
}

export interface Variable extends Named {
  readonly value?: string;
}

export interface ContainerPort {
  readonly name?: string;
  readonly hostPort?: number;
  readonly containerPort: number;
  readonly protocol?: string;
  readonly hostIP?: string;
}

interface Call extends Mapping {
  readonly port: number | string;
  readonly path?: string;
  readonly scheme?: string;
}

/** A probe, or a lifecycle hook. */
export interface Handler extends Mapping {
  readonly httpGet?: Call;
  readonly tcpSocket?: Call;
  readonly grpc?: Call;
  readonly timeoutSeconds?: number;
}

export interface SecurityContext extends Mapping {
  readonly runAsUser?: number;
  readonly runAsGroup?: number;
}

export interface Container extends Named {
  readonly image?: string;
  readonly args?: readonly string[];
  readonly env?: readonly Variable[];
  readonly ports?: readonly ContainerPort[];
  readonly volumeMounts?: readonly Named[];
  readonly securityContext?: SecurityContext;
  readonly readinessProbe?: Handler;
  readonly livenessProbe?: Handler;
  readonly startupProbe?: Handler;
  readonly lifecycle?: { readonly postStart?: Handler; readonly preStop?: Handler };
}

export interface Containers {
  readonly initContainers?: readonly Container[];
  readonly containers?: readonly Container[];
}

export interface PodSpec extends Containers, Mapping {
  readonly volumes?: readonly Named[];
  readonly imagePullSecrets?: readonly Named[];
  readonly hostNetwork?: boolean;
  readonly nodeName?: string;
  readonly dnsPolicy?: string;
  readonly serviceAccountName?: string;
}

export interface Owner {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly name?: string;
}

/** Also a workload's template, and the part of a pod that the injector adds. */
export interface Pod {
  readonly metadata?: {
    readonly name?: string;
    readonly generateName?: string;
    readonly namespace?: string;
    readonly labels?: Labels;
    readonly annotations?: Labels;
    readonly ownerReferences?: readonly (Owner & { readonly controller?: boolean })[];
  };
  readonly spec: PodSpec;
}
