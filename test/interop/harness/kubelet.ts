import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { writeFiles } from "../../support/cli.ts";
import type { Host } from "./host.ts";
import { type Image, runImage } from "./image.ts";
import type { Kubernetes } from "./kubernetes.ts";
import type { Program } from "./program.ts";

/** As a kubelet would: starts a pod's container from `image` on `host`, and reports it ready once its probes pass. */
export async function runPod(kubernetes: Kubernetes, host: Host, image: Image, pod): Promise<Program> {
  const { name, namespace } = pod.metadata;
  const [{ args, env, readinessProbe, livenessProbe }] = pod.spec.containers;
  // A pod is no endpoint until it is on a node.
  const node = { apiVersion: "v1", kind: "Node", metadata: { name: host.name } };
  const binding = { apiVersion: "v1", kind: "Binding", metadata: { name, namespace }, target: { name: host.name } };
  await kubernetes.apply([node]);
  const create = ["kubectl", `--kubeconfig=${kubernetes.kubeconfig}`, "create", "-f", "-"];
  await kubernetes.host.run(create, { input: JSON.stringify(binding) });
  const account = join(host.folder, pod.metadata.uid);
  writeFiles(account, {
    token: await kubernetes.kubectl("create", "token", pod.spec.serviceAccountName, "-n", namespace),
    "ca.crt": readFileSync(join(kubernetes.host.folder, "certificates/apiserver.crt")),
    namespace,
  });
  const field = (path) => path.split(".").reduce((it, key) => it[key], pod);
  const variables = {
    KUBERNETES_SERVICE_HOST: kubernetes.host.address,
    KUBERNETES_SERVICE_PORT: "6443",
    ...Object.fromEntries(env.map((it) => [it.name, it.valueFrom ? field(it.valueFrom.fieldRef.fieldPath) : it.value])),
  };
  const program = runImage(host, image, args, variables, account);
  for (const { httpGet } of [livenessProbe, readinessProbe]) {
    const probe = () => kubernetes.host.request(`http://${host.address}:${httpGet.port}${httpGet.path}`);
    await program.until(async () => expect(await probe()).toMatchObject({ status: 200 }));
  }
  const conditions = [{ type: "Ready", status: "True" }];
  const status = { phase: "Running", podIP: host.address, podIPs: [{ ip: host.address }], conditions };
  await kubernetes.kubectl(
    "patch",
    "pod",
    name,
    "-n",
    namespace,
    "--subresource=status",
    "-p",
    JSON.stringify({ status }),
  );
  return program;
}
