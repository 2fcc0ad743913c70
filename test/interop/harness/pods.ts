export type XdsProtocol = "delta" | "sotw";

/** A host that runs the echo application. Names are unique in a mesh. */
export interface HostSpec {
  readonly name: string;
  readonly address: string;
  readonly ports?: readonly number[];
}

/** A host that Luff knows as a Pod. */
export interface PodSpec extends HostSpec {
  readonly namespace: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly serviceAccount?: string;
  /** Container ports by name. */
  readonly portNames?: Readonly<Record<string, number>>;
  readonly ready?: boolean;
  /** Absent, the pod has no sidecar and its traffic is not captured. */
  readonly sidecar?: XdsProtocol;
  /** Its proxy is a gateway, which binds its own ports. Nothing is captured. */
  readonly gateway?: boolean;
  /** What gets the sidecar its certificate. Absent, it has none, and speaks to Luff's plaintext port. */
  readonly agent?: "luff" | "pilot-agent";
  /** The lifetime that the agent asks for, such as `10s`. */
  readonly ttl?: string;
}

export function podManifest(pod: PodSpec): string {
  const { name, namespace, address, serviceAccount, portNames = {}, ready = true } = pod;
  const labels = { ...pod.labels, ...(pod.agent && !pod.gateway && { "security.istio.io/tlsMode": "istio" }) };
  const ports = Object.entries(portNames).map(([name, containerPort]) => ({ name, containerPort }));
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, labels },
    spec: { serviceAccountName: serviceAccount, containers: [{ name: "app", image: "echo", ports }] },
    status: {
      phase: "Running",
      podIP: address,
      podIPs: [{ ip: address }],
      conditions: [{ type: "Ready", status: ready ? "True" : "False" }],
    },
  });
}
