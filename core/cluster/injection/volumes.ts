/** The proxy's files. Each volume is defined once, with the place where the proxy finds it. */
import { compareText } from "../../base/order.ts";
import { nonEmpty } from "../../base/records.ts";
import type { Mapping, Named } from "../../model/pod.ts";
import { asked, type ProxyPlan } from "./proxy.ts";

interface Storage {
  readonly volume: Named;
  readonly mount?: Named;
}

const stored = (name: string, source: Mapping, mountPath?: string, readOnly?: true): Storage => ({
  volume: { name, ...source },
  mount: mountPath === undefined ? undefined : { name, mountPath, ...(readOnly && { readOnly }) },
});

const SECRETS = "/var/run/secrets";
const [ON_DISK, IN_MEMORY] = [{ emptyDir: {} }, { emptyDir: { medium: "Memory" } }];
/** The API server makes it an empty directory, unless the pod has a volume of that name, as for SPIRE. */
const UNSTATED = {};

const POD_INFO = ["labels", "annotations"].map((path) => ({ fieldRef: { fieldPath: `metadata.${path}` }, path }));

const folderOf = (file = "") => file.slice(0, file.lastIndexOf("/") + 1) || undefined;

function catalogue(plan: ProxyPlan, scratch: Mapping) {
  const { global, config, serviceAccount, injector } = plan;
  const fromIstiod = global.pilotCertProvider === "istiod";
  const bootstrap = asked(plan, "bootstrapOverride");
  const tracerTls = global.proxy.tracer === "lightstep" ? config.tracing?.tlsSettings : undefined;
  const credentials = `${SECRETS}/workload-spiffe-credentials`;
  const token = { audience: global.sds.token.aud, expirationSeconds: 43_200, path: "istio-token" };
  const crl = { name: injector.config.values.pilot.crlConfigMapName || "istio-ca-crl", optional: true };
  const secret = (secretName: string) => ({ secret: { optional: true, secretName } });
  return {
    socket: stored("workload-socket", UNSTATED, `${SECRETS}/workload-spiffe-uds`),
    credentialSocket: stored("credential-socket", scratch, `${SECRETS}/credential-uds`),
    certificates:
      global.caName === "GkeWorkloadCertificate"
        ? stored(
            "gke-workload-certificate",
            { csi: { driver: "workloadcertificates.security.cloud.google.com" } },
            credentials,
            true,
          )
        : stored("workload-certs", scratch, credentials),
    bootstrap: bootstrap
      ? stored("custom-bootstrap-volume", { configMap: { name: bootstrap } }, "/etc/istio/custom-bootstrap")
      : undefined,
    envoy: stored("istio-envoy", IN_MEMORY, "/etc/istio/proxy"),
    xds: stored("istio-xds", IN_MEMORY, "/etc/istio/proxy"),
    data: stored("istio-data", ON_DISK, "/var/lib/istio/data"),
    podInfo: stored("istio-podinfo", { downwardAPI: { items: POD_INFO } }, "/etc/istio/pod"),
    token: stored("istio-token", { projected: { sources: [{ serviceAccountToken: token }] } }, `${SECRETS}/tokens`),
    root: fromIstiod
      ? stored(
          "istiod-ca-cert",
          { configMap: { name: global.trustBundleName || "istio-ca-root-cert" } },
          `${SECRETS}/istio`,
        )
      : undefined,
    crl: stored("istio-ca-crl", { configMap: crl }, fromIstiod ? `${SECRETS}/istio/crl` : undefined),
    mounted: global.mountMtlsCerts
      ? stored("istio-certs", secret(`istio.${serviceAccount}`), "/etc/certs/", true)
      : undefined,
    tracer:
      tracerTls && stored("lightstep-certs", secret("lightstep.cacert"), folderOf(tracerTls.caCertificates), true),
    // Nothing mounts these two, but a waypoint that changes hands would restart if they came and went.
    spareEnvoy: stored("go-proxy-envoy", IN_MEMORY),
    spareData: stored("go-proxy-data", ON_DISK),
  };
}

export type Store = keyof ReturnType<typeof catalogue>;

/** Istio's orders, so that a Deployment that changes hands does not roll for that alone. */
const VOLUME_ORDER: readonly Store[] = [
  "socket",
  "credentialSocket",
  "certificates",
  "bootstrap",
  "envoy",
  "xds",
  "spareEnvoy",
  "data",
  "spareData",
  "podInfo",
  "token",
  "root",
  "crl",
  "mounted",
  "tracer",
];
const MOUNT_ORDER: readonly Store[] = [
  "socket",
  "credentialSocket",
  "certificates",
  "root",
  "crl",
  "data",
  "bootstrap",
  "envoy",
  "xds",
  "token",
  "mounted",
  "podInfo",
  "tracer",
];

/** What every proxy needs. */
const ALWAYS: readonly Store[] = ["socket", "root", "data", "token", "podInfo"];

export interface Files {
  readonly volumes: readonly Named[];
  readonly mounts: readonly Named[];
}

/** Gateways state that their scratch volumes are empty directories, where sidecars leave it to the API server. */
export function filesOf(plan: ProxyPlan, stores: readonly Store[], scratch: "stated" | "unstated"): Files {
  const all = catalogue(plan, scratch === "stated" ? ON_DISK : UNSTATED);
  const wanted = (store: Store) => ALWAYS.includes(store) || stores.includes(store);
  return {
    volumes: VOLUME_ORDER.filter(wanted).flatMap((store) => all[store]?.volume ?? []),
    mounts: MOUNT_ORDER.filter(wanted).flatMap((store) => all[store]?.mount ?? []),
  };
}

export function mountsOf(plan: ProxyPlan, stores: readonly Store[]): Named[] {
  const all = catalogue(plan, UNSTATED);
  return stores.flatMap((store) => all[store]?.mount ?? []);
}

/** The user's take the place of any with the same name, or at the same path. */
export function withUserFiles(files: Files, user: Files): Files {
  const added = (items: readonly Named[], extra: readonly Named[], key: string) => {
    const sorted = extra.toSorted((a, b) => compareText(a.name, b.name));
    return [...new Map([...items, ...sorted].map((item) => [item[key], item])).values()];
  };
  return { volumes: added(files.volumes, user.volumes, "name"), mounts: added(files.mounts, user.mounts, "mountPath") };
}

export const pullSecrets = ({ global }: ProxyPlan): Named[] | undefined =>
  nonEmpty(global.imagePullSecrets.map((name) => ({ name })));
