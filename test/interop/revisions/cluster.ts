/** What the tests of several control planes on one cluster share. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Host } from "../harness/host.ts";
import { eventually, type Kubernetes, type Replica, startKubernetes } from "../harness/index.ts";
import type { Program } from "../harness/program.ts";

export const SYSTEM = "istio-system";
export const API = "gateway.networking.k8s.io";

const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    { level: "Metadata", userGroups: ["system:serviceaccounts"], verbs: ["create", "update", "patch", "delete"] },
  ],
};

/** A cluster with Gateway API's CRDs, which records what service accounts write. */
export async function startAudited(host: Host, controllers?: readonly string[]): Promise<Kubernetes> {
  writeFileSync(join(host.folder, "audit.json"), JSON.stringify(AUDIT_POLICY));
  const flags = ["--audit-policy-file=audit.json", "--audit-log-path=audit.log"];
  const kubernetes = await startKubernetes(host, { controllers, flags });
  const crd = (plural) => join(process.env.GATEWAY_API_SRC!, `config/crd/standard/${API}_${plural}.yaml`);
  const plurals = ["gatewayclasses", "gateways", "httproutes"];
  await kubernetes.kubectl("create", ...plurals.map((plural) => `--filename=${crd(plural)}`));
  await kubernetes.apply([namespace(SYSTEM)]);
  return kubernetes;
}

/** Every attempt so far, even one that changed nothing, as `ACCOUNT RESOURCE NAMESPACE/NAME`. A question is no write. */
export function writes({ host }: Kubernetes): string[] {
  const lines = readFileSync(join(host.folder, "audit.log"), "utf8").split("\n").slice(0, -1);
  return lines
    .map((line) => JSON.parse(line))
    .filter(({ objectRef, requestURI }) => !objectRef.resource.endsWith("reviews") && !requestURI.includes("dryRun"))
    .map(({ user, objectRef: { resource, subresource, namespace = "", name } }) =>
      [
        user.username.split(":").at(-1),
        subresource ? `${resource}/${subresource}` : resource,
        `${namespace}/${name}`,
      ].join(" "),
    );
}

const LOCKS = / (leases \S+|configmaps istio-system\/istio-(leader|ip-autoallocate|\S+-election))$/;

/** Both run, and write nothing but their own locks from one of istiod's renewals to the next but one: 15 seconds. */
export async function expectQuiet(kubernetes: Kubernetes): Promise<void> {
  const renewals = () => writes(kubernetes).filter((it) => it === `istiod leases ${SYSTEM}/istio-status-leader`).length;
  async function renewed(times: number): Promise<string[]> {
    const goal = renewals() + times;
    await eventually(() => expect(renewals()).toBeGreaterThanOrEqual(goal));
    return writes(kubernetes);
  }
  // One whole period, for what the last step set going.
  const before = await renewed(2);
  const since = (await renewed(2)).slice(before.length);
  expect(since.filter((it) => !LOCKS.test(it))).toEqual([]);
  const luffs = new Set(since.filter((it) => it.startsWith("luff")));
  expect([...luffs]).toEqual([expect.stringMatching(/ leases istio-system\/luff-leader-/)]);
}

/** A VM's stream, for a new WorkloadGroup `old/till`. Its entry is `old/till-192.0.2.1`. */
export async function connectMachine(kubernetes: Kubernetes, luff: Replica): Promise<Program> {
  const group = object("networking.istio.io/v1", "WorkloadGroup", "old/till", { spec: { template: {} } });
  await kubernetes.apply([object("v1", "ServiceAccount", "old/till"), group]);
  await once(kubernetes, "workloadgroup", "old/till", ({ status }) => expect(status.conditions).toHaveLength(1));
  const token = (await kubernetes.kubectl("create", "token", "till", "-n", "old", "--audience=istio-ca")).trim();
  const ca = (await read(kubernetes, "configmap", `${SYSTEM}/istio-ca-root-cert`)).data["root-cert.pem"];
  const node = { id: "sidecar~192.0.2.1~vm.old~old.svc.cluster.local", metadata: { AUTO_REGISTER_GROUP: "till" } };
  const settings = JSON.stringify({ url: `https://${luff.secureAddress}`, ca, token, node });
  return luff.host.spawn([process.execPath, join(import.meta.dirname, "../harness/machine.ts"), settings]);
}

export async function kubeconfigOf(kubernetes: Kubernetes, account: string): Promise<string> {
  const token = await kubernetes.kubectl("create", "token", account, "-n", SYSTEM);
  return kubernetes.kubeconfigFor(account, { token: token.trim() });
}

/** `path` is `NAMESPACE/NAME`, or `/NAME`. */
export async function read(kubernetes: Kubernetes, kind: string, path: string) {
  const [space, name] = path.split("/");
  return JSON.parse(await kubernetes.kubectl("get", kind, name!, "-n", space!, "-o", "json", "--show-managed-fields"));
}

/** The object, once it passes. */
export const once = (kubernetes: Kubernetes, kind: string, path: string, check: (object) => unknown) =>
  eventually(async () => {
    const object = await read(kubernetes, kind, path);
    check(object);
    return object;
  });

export function object(apiVersion: string, kind: string, path: string, rest: object = {}, labels?: object) {
  const [space, name] = path.split("/");
  return { apiVersion, kind, metadata: { name, namespace: space || undefined, labels }, ...rest };
}

export const namespace = (name: string, labels?: object) => object("v1", "Namespace", `/${name}`, {}, labels);

export const rev = (name: string) => ({ "istio.io/rev": name });

export function gateway(path: string, labels?: object) {
  const spec = { gatewayClassName: "istio", listeners: [{ name: "web", port: 80, protocol: "HTTP" }] };
  return object(`${API}/v1`, "Gateway", path, { spec }, labels);
}

export const route = (path: string, parent: string) =>
  object(`${API}/v1`, "HTTPRoute", path, { spec: { parentRefs: [{ name: parent }] } });

export function entry(path: string, labels?: object) {
  const hosts = [`${path.replace("/", ".")}.test`];
  const spec = { hosts, resolution: "STATIC", ports: [{ name: "tcp", number: 5432, protocol: "TCP" }] };
  return object("networking.istio.io/v1", "ServiceEntry", path, { spec }, labels);
}

export function ingress(path: string) {
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name: "echo", port: { number: 80 } } } }];
  const made = object("networking.k8s.io/v1", "Ingress", path, { spec: { rules: [{ http: { paths } }] } });
  return { ...made, metadata: { ...made.metadata, annotations: { "kubernetes.io/ingress.class": "istio" } } };
}

/** The Service whose address Ingresses get. */
export const INGRESS_SERVICE = object("v1", "Service", `${SYSTEM}/istio-ingressgateway`, {
  spec: { ports: [{ name: "http", port: 80 }], externalIPs: ["192.0.2.80"] },
});

export const policy = (path: string, spec: object, labels?: object) =>
  object("security.istio.io/v1", "AuthorizationPolicy", path, { spec }, labels);
