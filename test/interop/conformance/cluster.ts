// Stands in for a cluster: it deploys what a case's manifests ask for, and keeps a control plane up to date.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { loadAll } from "js-yaml";
import * as v from "valibot";
import { ControlPlane, resourceOf } from "../../../core/index.ts";
import { slicesOf, withClusterIp } from "../../../parity/controllers.ts";
import { gatewayDeployments } from "../../../parity/gateways.ts";
import { keyOf, latest, ofKind } from "../../../parity/manifest.ts";
import { podOf } from "../../../parity/outside.ts";
import { podManifest, PodSchema } from "../../../parity/pods.ts";

export const BACKENDS = "10.244.0.0/24";
export const GATEWAYS = "10.244.2.0/24";

/** The pods with sidecars, which need hosts of their own. */
export const MESH_PODS = {
  "echo-v1": { namespace: "gateway-conformance-mesh", name: "echo-v1", address: "10.244.1.1" },
  "echo-v2": { namespace: "gateway-conformance-mesh", name: "echo-v2", address: "10.244.1.2" },
  consumer: { namespace: "gateway-conformance-mesh-consumer", name: "echo-v1", address: "10.244.1.3" },
};

const VALUES = {
  "{GATEWAY_CLASS_NAME}": "istio",
  "{GATEWAY_CONTROLLER_NAME}": "istio.io/gateway-controller",
  // As in Istio, a Gateway's address is the name of a Service.
  '- value: "PLACEHOLDER_USABLE_ADDRS"':
    "- { type: Hostname, value: infra-backend-v1.gateway-conformance-infra.svc.cluster.local }",
  '- value: "PLACEHOLDER_UNUSABLE_ADDRS"': "- { type: Hostname, value: nowhere }",
};

export function readManifests(file: string) {
  const text = readFileSync(join(process.env.GATEWAY_API_SRC!, "conformance", `${file}.yaml`), "utf8");
  return loadAll(Object.entries(VALUES).reduce((it, [key, value]) => it.replaceAll(key, value), text)).filter(Boolean);
}

export class Cluster {
  readonly plane = new ControlPlane();
  objects = [];
  pods = [];
  services = [];

  /** Each batch is a second younger than the last. */
  add(manifests) {
    const creationTimestamp = new Date(1e12 + 1000 * this.objects.length).toISOString();
    const stored = manifests.map((it) => ({ ...it, metadata: { ...it.metadata, generation: 1, creationTimestamp } }));
    this.objects = latest([...this.objects, ...structuredClone(stored)], keyOf);
  }

  find(kind: string, name: string) {
    const found = this.objects.find((it) => it.kind === kind && it.metadata.name === name);
    if (!found) throw new Error(`there is no ${kind} ${name}`);
    return found;
  }

  statusOf(object) {
    const watch = this.plane.watchStatuses(() => {});
    const status = watch.get(resourceOf({ value: object }));
    watch.stop();
    return status;
  }

  sync() {
    const gateways = gatewayDeployments(this.objects);
    const placed = (pod, address) => v.parse(PodSchema, { ...pod, addresses: [address] });
    const deployed = ofKind(this.objects, "Deployment").map((deployment, index) => {
      const pod = podOf(deployment);
      const meshed = Object.values(MESH_PODS).find((it) => it.namespace === pod.namespace && it.name === pod.name);
      // No pod has a certificate, so none gets injection's label for mutual TLS.
      return placed({ ...pod, proxy: "none" }, meshed?.address ?? `10.244.0.${index + 1}`);
    });
    const routers = gateways.map(({ pod }, index) => placed(pod, `10.244.2.${index + 1}`));
    const balancers = gateways.map(({ service }, index) => {
      const [ip] = routers[index].addresses;
      const spec = { ...service.spec, type: "LoadBalancer" };
      return { ...service, spec, status: { loadBalancer: { ingress: [{ ip }] } } };
    });
    this.pods = [...deployed, ...routers];
    this.services = [...ofKind(this.objects, "Service"), ...balancers].map(withClusterIp);
    const slices = this.services.flatMap((service) => slicesOf(service, this.pods));
    const all = latest([...this.objects, ...this.services, ...slices, ...this.pods.map(podManifest)], keyOf);
    const put = all.filter(({ kind }) => kind !== "Deployment").map((value) => ({ value, discovered: true }));
    const { diagnostics } = this.plane.apply({ put, prune: true, contain: true });
    // Only a Secret is malformed on purpose.
    const errors = diagnostics.filter(({ severity, source }) => severity === "error" && source.kind !== "Secret");
    assert.deepEqual(errors, []);
  }
}
