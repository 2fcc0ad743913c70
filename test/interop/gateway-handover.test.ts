/** The same Gateways under istiod, under Luff, and under istiod again, compared as the API server stores them. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseManifests } from "../../core/index.ts";
import { configMapOf, gatewayOf, waypointOf, WEB, withParameters } from "../deployer/support.ts";
import { parsed } from "../injection/helpers.ts";
import { eventually, Network, Replica } from "./harness/index.ts";
import * as cluster from "./revisions/cluster.ts";
import { namespace, object, rev, SYSTEM } from "./revisions/cluster.ts";
import { admitInstalled } from "./revisions/privileges.ts";

const { ISTIOD_BIN = "", ISTIO_SRC = "", GATEWAY_API_SRC } = process.env;
const CHART = join(ISTIO_SRC, "manifests/charts/istio-control/istio-discovery");
const NEEDS = "needs ISTIOD_BIN, GATEWAY_API_SRC and an ISTIO_SRC with istiod's chart";

const VALUES = {
  global: {
    hub: "example.test",
    tag: "1.31.0",
    network: "east",
    logAsJson: true,
    imagePullSecrets: ["puller"],
    imagePullPolicy: "Always",
    waypoint: { nodeSelector: { pool: "mesh" }, tolerations: [{ operator: "Exists" }] },
  },
  gateways: { seccompProfile: { type: "RuntimeDefault" } },
  meshConfig: { defaultConfig: { proxyMetadata: { CLOUD_PLATFORM: "none" }, terminationDrainDuration: "20s" } },
};

const OVERLAYS = {
  deployment: `
spec:
  strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 2 } }
  template:
    spec:
      containers:
        - name: istio-proxy
          env: [{ name: EXTRA, value: "1" }, { name: TRUST_DOMAIN, value: other }]
          resources: { limits: null }
        - { name: helper, image: example.test/helper }
      volumes: [{ name: workload-socket, csi: { driver: csi.spiffe.io } }]`,
  service:
    "spec: { externalTrafficPolicy: Local, ports: [{ port: 15021, $patch: delete }, { port: 80, nodePort: 30080 }] }",
  serviceAccount: "metadata: { annotations: { role: porter } }",
  horizontalPodAutoscaler: "spec: { maxReplicas: 5 }",
  podDisruptionBudget: "spec: { minAvailable: 1 }",
};

const annotations = {
  "gateway.istio.io/name-override": "front",
  "gateway.istio.io/service-account": "porter",
  "sidecar.istio.io/logLevel": "debug",
  "proxy.istio.io/config": "concurrency: 3",
};

const GIVEN = [
  namespace("edge", rev("old")),
  configMapOf(OVERLAYS),
  configMapOf(
    { deployment: "spec: { minReadySeconds: 7 }" },
    { namespace: SYSTEM, labels: { "gateway.istio.io/defaults-for-class": "istio-waypoint" } },
  ),
  object("networking.istio.io/v1beta1", "ProxyConfig", "edge/all", {
    spec: { environmentVariables: { FROM: "resource" } },
  }),
  gatewayOf({ listeners: [WEB, { ...WEB, name: "a.b", port: 81 }, { name: "a-b", port: 82, protocol: "TCP" }] }),
  gatewayOf({ addresses: [{ value: "192.0.2.7" }] }, { name: "named", annotations, labels: { team: "red" } }),
  gatewayOf(withParameters(), { name: "shaped" }),
  waypointOf({}, { name: "way", labels: { "istio.io/waypoint-for": "all" } }),
];

describe.skipIf(!ISTIOD_BIN || !GATEWAY_API_SRC || !existsSync(CHART))(`gateways handed over (${NEEDS})`, () => {
  let network, kubernetes;

  /** Once every Deployment is that revision's. Its name is then taken out. */
  const objectsUnder = (revision) =>
    eventually(async () => {
      const text = await kubernetes.kubectl("get", "sa,deploy,svc,hpa,pdb", "-n", "edge", "-o", "json");
      const { items } = JSON.parse(
        text.replaceAll(`istiod-${revision}.`, "istiod-REV.").replaceAll(`/rev": "${revision}"`, '/rev": "REV"'),
      );
      const revisions = items.flatMap(({ spec }) => spec?.template?.metadata.annotations["istio.io/rev"] ?? []);
      expect([revisions, items.length]).toEqual([["REV", "REV", "REV", "REV"], 14]);
      return items.map(({ kind, metadata, spec }) =>
        parsed({ kind, metadata: { ...metadata, resourceVersion: null, generation: null }, spec }),
      );
    });

  beforeAll(async () => {
    network = new Network();
    await network.start();
    const { hub } = network;
    kubernetes = await cluster.startAudited(hub);
    await kubernetes.installIstioCrds();
    for (const revision of ["old", "new"]) {
      const command = ["helm", "template", CHART, "-n", SYSTEM, `--set=revision=${revision}`, "-f", "-"];
      const { documents } = parseManifests(await hub.run(command, { input: JSON.stringify(VALUES) }));
      await kubernetes.apply(
        documents.map(({ value }) => Object(value)).filter(({ kind }) => kind === "ConfigMap"),
        "--server-side",
      );
    }
    await kubernetes.apply(GIVEN);
    const ports = ["http", "grpc", "secureGRPC", "monitoring", "https"].map(
      (name, at) => `--${name}Addr=127.0.0.1:${9001 + at}`,
    );
    const env = {
      CLOUD_PLATFORM: "none",
      POD_NAMESPACE: SYSTEM,
      POD_NAME: "istiod",
      REVISION: "old",
      PILOT_ENABLE_AMBIENT: "true",
      RESOLVE_HOSTNAME_GATEWAYS: "false",
      INJECTION_WEBHOOK_CONFIG_NAME: "",
      VALIDATION_WEBHOOK_CONFIG_NAME: "",
    };
    hub.spawn([ISTIOD_BIN, "discovery", ...ports, `--kubeconfig=${kubernetes.kubeconfig}`], { env });
    await objectsUnder("old");
    await new Replica(hub, await admitInstalled(kubernetes, "--revision=new"), ["--revision=new"]).start();
  }, 120_000);
  afterAll(() => network?.close());

  test("only the revision changes, and no object is replaced, in either direction", async () => {
    const istiods = await objectsUnder("old");
    expect(cluster.writes(kubernetes).filter((it) => /^luff-new (deployments|services)/.test(it))).toEqual([]);
    await kubernetes.apply([namespace("edge", rev("new"))]);
    await eventually(() =>
      expect(cluster.writes(kubernetes).filter((it) => it.startsWith("luff-new services"))).toHaveLength(4),
    );
    expect(await objectsUnder("new")).toEqual(istiods);
    await kubernetes.apply([namespace("edge", rev("old"))]);
    expect(await objectsUnder("old")).toEqual(istiods);
  });
});
