/** The injector's templates and values, and who uses them. */
import { at, named } from "../check/survey.ts";
import { fieldOf } from "../cluster/objects.ts";
import { injectorConfigMapName, readInjectorConfig } from "../ingest/injection/config.ts";
import { fieldOf as pathText } from "../ingest/locate.ts";
import { isError } from "../ingest/problem.ts";
import type { InjectorConfig } from "../model/injection.ts";
import type { Origin } from "../model/origin.ts";
import { roleOf } from "../resolve/gateway-api/classes.ts";
import { type Sighting, sighted } from "./codes.ts";
import { carriersOf } from "./proxies.ts";
import type { Detector, Scene } from "./scene.ts";

const GATEWAY_TEMPLATES = new Map([
  ["ingress", "kube-gateway"],
  ["waypoint", "waypoint"],
]);

/** For each template in use, the first that uses it. */
function usersOf(scene: Scene, config: InjectorConfig): Map<string, string> {
  const { mesh } = scene;
  const asked = [
    ...config.defaultTemplates.map((name) => [name, "every pod that names no other"] as const),
    ...carriersOf(scene).flatMap(({ ref, templates = [] }) => templates.map((name) => [name, named(ref)] as const)),
    ...mesh.apiGateways.rows().flatMap((gateway) => {
      const name = GATEWAY_TEMPLATES.get(roleOf(mesh, gateway));
      const isDeployed = !gateway.addresses.some(({ type }) => type === "Hostname");
      return name && isDeployed ? [[name, named(gateway.origin)] as const] : [];
    }),
  ];
  return new Map(
    asked.toReversed().flatMap(([name, user]) => (config.aliases.get(name) ?? [name]).map((it) => [it, user] as const)),
  );
}

const injector: Detector = (scene) => {
  const { systemNamespace: namespace, revision } = scene.mesh.settings;
  const ref: Origin = { kind: "ConfigMap", namespace, name: injectorConfigMapName(revision) };
  const { config, problems } = readInjectorConfig(fieldOf(scene.inventory.configMaps.get(ref.name), "data"));
  const users = config && usersOf(scene, config);
  return problems.map((problem): Sighting => {
    const { path, message } = problem;
    const origin = at(ref, pathText(path));
    if (isError(problem)) {
      const effect = "Luff cannot use these settings, and injects no pod from them";
      return { ...sighted("injector-setting", origin, message), severity: "error", effect, advice: "correct it" };
    }
    if (path[2] !== "templates") return sighted("injector-setting", origin, message);
    const user = users?.get(String(path[3]));
    return user
      ? sighted("custom-template", origin, `is no template of Istio 1.28 to 1.31, and is used by ${user}`)
      : {
          ...sighted("custom-template", origin, "is no template of Istio 1.28 to 1.31, and is not in use now"),
          severity: "info",
        };
  });
};

export const INJECTION = [injector];
