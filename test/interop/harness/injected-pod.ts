// Runs the containers that injection added to a pod, as a kubelet would, with no container engine.
import assert from "node:assert/strict";
import { chmodSync, copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Envoy } from "./envoy.ts";
import { eventually } from "./eventually.ts";
import type { Host } from "./host.ts";
import type { Kubernetes } from "./kubernetes.ts";
import { ENVOY, PILOT_AGENT, PILOT_AGENT_TEMPLATE } from "./peers.ts";

/** Mesh settings without which Istio's agent would probe for a cloud, or ask upstream Envoy for Istio's extensions. */
export const PROXY_METADATA = { CLOUD_PLATFORM: "none", PEER_METADATA_DISCOVERY: "false" };

/** The proxy image: its two programs and its template, over this machine's libraries. `$0` is the root. */
const IMAGE = `set -e
mount --rbind /usr "$0/usr"; mount --rbind /dev "$0/dev"; mount -t proc proc "$0/proc"
mount -t tmpfs programs "$0/usr/local"; mkdir "$0/usr/local/bin"; touch "$0/usr/local/bin/envoy" "$0/usr/local/bin/pilot-agent"
mount --bind "$1" "$0/usr/local/bin/envoy"; mount --bind "$2" "$0/usr/local/bin/pilot-agent"
shift 2; exec chroot "$0" "$@"`;

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** The downward API's value for a field such as `metadata.labels['app']`. */
function fieldOf(pod, fieldPath: string): string {
  const [, path = fieldPath, key] = /^(.+)\['(.+)'\]$/.exec(fieldPath) ?? [];
  const value = path.split(".").reduce((parent, name) => parent?.[name], pod);
  if (key) return value?.[key] ?? "";
  if (typeof value !== "object") return value ?? "";
  return Object.entries(value)
    .map(([name, text]) => `${name}=${JSON.stringify(text)}`)
    .join("\n");
}

/** Limits stand for this machine's own, with one core so that Envoy has one worker. */
export function valueOf(pod, { value = "", valueFrom }): string {
  if (!valueFrom) return value;
  if (valueFrom.fieldRef) return fieldOf(pod, valueFrom.fieldRef.fieldPath);
  return { "limits.cpu": "1", "limits.memory": String(2 ** 30) }[valueFrom.resourceFieldRef.resource];
}

async function filesOf(kubernetes: Kubernetes, pod, volume): Promise<[path: string, text: string][]> {
  const { name, namespace } = pod.metadata;
  if (volume.emptyDir) return [];
  if (volume.downwardAPI) return volume.downwardAPI.items.map((it) => [it.path, fieldOf(pod, it.fieldRef.fieldPath)]);
  if (volume.configMap) {
    const optional = volume.configMap.optional ? ["--ignore-not-found"] : [];
    const get = () => kubernetes.kubectl("get", "cm", volume.configMap.name, "-n", namespace, "-o=json", ...optional);
    return Object.entries(JSON.parse((await eventually(get)) || "{}").data ?? {});
  }
  const [{ serviceAccountToken: token }] = volume.projected.sources;
  const bound = [`--audience=${token.audience}`, "--bound-object-kind=Pod", `--bound-object-name=${name}`];
  const account = pod.spec.serviceAccountName ?? "default";
  return [[token.path, (await kubernetes.kubectl("create", "token", account, "-n", namespace, ...bound)).trim()]];
}

async function startContainer(host: Host, kubernetes: Kubernetes, pod, container, names: Record<string, string>) {
  const root = join(host.folder, container.name);
  const env: Record<string, string> = Object.fromEntries(
    (container.env ?? []).map((it) => [it.name, valueOf(pod, it)]),
  );
  assert.equal(env.CLOUD_PLATFORM, "none", `${container.name} needs PROXY_METADATA in the MeshConfig`);
  for (const folder of ["usr", "dev", "proc", "var/lib/istio/envoy"])
    mkdirSync(join(root, folder), { recursive: true });
  for (const folder of ["bin", "sbin", "lib", "lib64"]) symlinkSync(`usr/${folder}`, join(root, folder));
  copyFileSync(PILOT_AGENT_TEMPLATE, join(root, "var/lib/istio/envoy/envoy_bootstrap_tmpl.json"));
  const lines = Object.entries({ localhost: "127.0.0.1", ...names }).map(([name, address]) => `${address} ${name}\n`);
  write(join(root, "etc/hosts"), lines.join(""));
  write(join(root, "etc/resolv.conf"), "nameserver 127.0.0.1\n");
  for (const { name, mountPath } of container.volumeMounts ?? []) {
    const volume = pod.spec.volumes.find((it) => it.name === name);
    mkdirSync(join(root, mountPath), { recursive: true });
    if (volume.emptyDir) chmodSync(join(root, mountPath), 0o777);
    for (const [path, text] of await filesOf(kubernetes, pod, volume)) write(join(root, mountPath, path), text);
  }
  const { runAsUser, runAsGroup } = container.securityContext;
  const user = ["setpriv", `--reuid=${runAsUser}`, `--regid=${runAsGroup}`, "--clear-groups", "--pdeathsig=KILL"];
  const args = container.args.map((arg) => arg.replace(/\$\((\w+)\)/g, (whole, name) => env[name] ?? whole));
  const contained = ["unshare", "--pid", "--mount", "--propagation", "private", "--kill-child"];
  const entry = [...user, "/usr/local/bin/pilot-agent", ...args];
  return host.spawn([...contained, "sh", "-c", IMAGE, root, ENVOY, PILOT_AGENT, ...entry], { env });
}

/**
 * Runs `istio-init`, which needs iptables, and then `istio-proxy`, with nothing but the pod's own arguments, variables,
 * volumes and users. `names` are the addresses of DNS names, such as the control plane's Service.
 */
export async function startInjected(host: Host, kubernetes: Kubernetes, stored, names: Record<string, string>) {
  const status = { podIP: host.address, hostIP: kubernetes.host.address };
  const pod = { ...stored, status };
  const containers = [...(pod.spec.initContainers ?? []), ...pod.spec.containers];
  const [init, proxy] = ["istio-init", "istio-proxy"].map((name) => containers.find((it) => it.name === name));
  if (init) await (await startContainer(host, kubernetes, pod, init, names)).output();
  const program = await startContainer(host, kubernetes, pod, proxy, names);

  /** Sends the agent SIGTERM, as a kubelet does, and waits for its end. */
  function terminate() {
    const { pid } = program.child;
    process.kill(Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8")), "SIGTERM");
    return program.exited;
  }
  return Object.assign(new Envoy(host, program), { terminate });
}
