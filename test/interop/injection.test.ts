/** Random pods through Istio's chart and istiod's webhook, and through Luff's injector on the same ConfigMaps. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { applyPatch } from "fast-json-patch";
import { loadAll } from "js-yaml";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ControlPlane, injectPod, readInjectorConfig } from "../../core/index.ts";
import { containerOf, parsed } from "../injection/helpers.ts";
import { INSTALLATIONS, PROXY_CONFIG_RESOURCES, randomPod } from "../injection/random-pods.ts";
import { runs } from "../support/arbitraries.ts";
import { Network, startKubernetes } from "./harness/index.ts";

const { ISTIOD_BIN, ISTIO_SRC = "" } = process.env;
const CHART = join(ISTIO_SRC, "manifests/charts/istio-control/istio-discovery");
const PORTS = { httpAddr: 8080, grpcAddr: 15010, secureGRPCAddr: 15012, monitoringAddr: 15014, httpsAddr: 15017 };
const WEBHOOK = "https://127.0.0.1:15017";

/** Leaves out what docs/injection.md says differs. */
function comparable(pod) {
  const proxy = containerOf(pod);
  const variables = Object.fromEntries(proxy.env.map((each) => [each.name, parsed(each)]));
  const attributes = variables.OTEL_RESOURCE_ATTRIBUTES;
  if (attributes && "proxy.istio.io/overrides" in pod.metadata.annotations) {
    attributes.value = attributes.value.replace("service.version=2,", "");
  }
  const rest = parsed({ metadata: pod.metadata, spec: pod.spec });
  containerOf(rest).env = variables;
  return rest;
}

describe.skipIf(!ISTIOD_BIN || !existsSync(CHART))(
  "beside istiod's injector (needs ISTIOD_BIN and an ISTIO_SRC with its chart)",
  () => {
    let network, kubernetes;

    beforeAll(async () => {
      network = new Network();
      await network.start();
      kubernetes = await startKubernetes(network.hub, { flags: ["--allow-privileged"] });
      await kubernetes.installIstioCrds();
      await kubernetes.apply(
        ["istio-system", "shop", "bank"].map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
      );
      await kubernetes.apply(PROXY_CONFIG_RESOURCES);
    }, 300_000);
    afterAll(() => network?.close());

    async function askIstiod(written) {
      // istiod's patch counts on a field that the API server always sends.
      const pod = structuredClone(written);
      for (const container of [...pod.spec.containers, ...pod.spec.initContainers]) container.resources ??= {};
      if (pod.spec.initContainers.length === 0) delete pod.spec.initContainers;
      const request = { uid: "1", namespace: pod.metadata.namespace, object: pod };
      const input = JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request });
      const command = [
        "curl",
        "-sSfk",
        "--noproxy",
        "*",
        "-H",
        "content-type: application/json",
        "--data-binary",
        "@-",
        `${WEBHOOK}/inject`,
      ];
      const { response } = JSON.parse(await network.hub.run(command, { input }));
      expect(response.status).toBeUndefined();
      return applyPatch(pod, JSON.parse(atob(response.patch))).newDocument;
    }

    test.for(Object.entries(INSTALLATIONS))("%s", { timeout: 600_000 }, async ([, values]) => {
      const only = ["configmap", "istiod-injector-configmap"].flatMap((name) => ["-s", `templates/${name}.yaml`]);
      const input = JSON.stringify(values);
      const text = await network.hub.run(
        ["helm", "template", "istiod", CHART, "-n", "istio-system", "-f", "-", ...only],
        { input },
      );
      await kubernetes.apply(text, "--server-side");
      const addresses = Object.entries(PORTS).map(([flag, port]) => `--${flag}=127.0.0.1:${port}`);
      const istiod = network.hub.spawn(
        [ISTIOD_BIN, "discovery", `--kubeconfig=${kubernetes.kubeconfig}`, ...addresses],
        {
          env: {
            POD_NAMESPACE: "istio-system",
            RESOLVE_HOSTNAME_GATEWAYS: "false",
            VALIDATION_WEBHOOK_CONFIG_NAME: "",
          },
        },
      );
      await istiod.until(async () =>
        expect((await network.hub.request("http://127.0.0.1:8080/ready")).status).toBe(200),
      );

      const [mesh, injector] = loadAll(text).filter(Boolean);
      const plane = new ControlPlane();
      expect(
        plane.applyText(JSON.stringify({ apiVersion: "v1", kind: "List", items: [mesh, ...PROXY_CONFIG_RESOURCES] }))
          .accepted,
      ).toBe(true);
      const { config, problems } = readInjectorConfig(injector.data);
      expect(problems).toEqual([]);

      const injected = [];
      for (const pod of await fc.sample(randomPod, runs(60))) {
        const { resource, message } = injectPod(plane.injector(config), pod, { namespace: "default" });
        expect(message).toBeUndefined();
        expect.soft(comparable(resource), JSON.stringify(pod)).toEqual(comparable(await askIstiod(pod)));
        injected.push(resource);
      }
      await istiod.stop("SIGKILL");
      const list = JSON.stringify({ apiVersion: "v1", kind: "List", items: injected });
      const created = await network.hub.run(
        ["kubectl", `--kubeconfig=${kubernetes.kubeconfig}`, "create", "--dry-run=server", "-f", "-"],
        { input: list },
      );
      expect(created.trim().split("\n")).toHaveLength(injected.length);
    });
  },
);
