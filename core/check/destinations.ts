/** DestinationRules and Sidecars: the hosts, ports and subsets that they name. */
import { isWildcard } from "../base/hosts.ts";
import { matches, selectorText } from "../base/labels.ts";
import { TOPOLOGY } from "../model/locality.ts";
import type { Finding } from "../model/origin.ts";
import type { Service, ServicePort } from "../model/service.ts";
import type { Sidecar } from "../model/sidecar.ts";
import type { DestinationRule, Subset } from "../model/traffic-policy.ts";
import { endpointsOf } from "../resolve/endpoints.ts";
import { atRoutedHosts } from "../resolve/mesh-routes.ts";

import { lackedPort, meetsService, missingHost, ownerIn, portsAt, servicesAt } from "./hosts.ts";
import {
  ANYWHERE,
  at,
  info,
  knowsWorkloads,
  named,
  once,
  provedIf,
  reachOf,
  selected,
  type Survey,
  warning,
} from "./survey.ts";
import { uses } from "./uses.ts";

export const destinationRules = once(({ mesh }) =>
  mesh.destinationRules.rows().filter(({ origin }) => origin.kind === "DestinationRule"),
);

const routedSubsets = once(
  (survey) =>
    new Map(
      uses(survey).flatMap(({ backend, role, origin }) =>
        role === "carries" ? [[`${backend.host} ${backend.subset}`, origin]] : [],
      ),
    ),
);

const PLACES: readonly string[] = Object.values(TOPOLOGY);

function emptySubset(
  survey: Survey,
  rule: DestinationRule,
  services: readonly Service[],
  { name, labels }: Subset,
  index: number,
): Finding[] {
  const { mesh } = survey;
  const isSelected = ({ origin, selector }: Service) =>
    selector !== undefined && selected(survey, origin.namespace, selector).some((it) => matches(labels, it.labels));
  if (services.some(isSelected)) return [];
  const ids = services.map(({ id }) => id);
  const has = (wanted: Subset["labels"]) =>
    services.some(({ ports }) =>
      ports.some(({ number }) => endpointsOf(mesh, { services: ids, port: number, labels: wanted })[0]),
    );
  // A template does not say where its pods will run.
  const isPlaced =
    mesh.settings.offline && mesh.nodes.size === 0 && Object.keys(labels).some((key) => PLACES.includes(key));
  if (isPlaced || Object.keys(labels).length === 0 || has(labels)) return [];
  const route = routedSubsets(survey).get(`${rule.host} ${name}`);
  const why = `no endpoint of ${rule.host} has the labels ${selectorText(labels)}`;
  const origin = at(rule.origin, `spec.subsets[${index}]`);
  if (!route) return [info("empty-subset", origin, why)];
  const found = warning("empty-subset", origin, `the traffic that ${named(route)} sends here fails: ${why}`);
  return [provedIf(has({}) || knowsWorkloads(survey, services[0]!.origin.namespace), found)];
}

function strayPorts({ origin, host, policy }: DestinationRule, ports: readonly ServicePort[]): Finding[] {
  return (policy?.ports ?? []).flatMap(({ port }, index) => {
    if (ports.some(({ number }) => number === port)) return [];
    const message = `has no effect: ${lackedPort(host, ports, port)}`;
    return warning("missing-port", at(origin, `spec.trafficPolicy.portLevelSettings[${index}].port`), message);
  });
}

function ruleFindings(survey: Survey, rule: DestinationRule): Finding[] {
  const { host, origin, subsets } = rule;
  if (!meetsService(survey, host)) {
    return isWildcard(host) ? [] : missingHost(survey, host, at(origin, "spec.host"), "has no effect", warning);
  }
  const ports = portsAt(survey, host);
  const strays = ports[0] ? strayPorts(rule, ports) : [];
  if (!ports[0] || !subsets[0]) return strays;
  const services = ownerIn(survey, origin.namespace, host)?.members ?? servicesAt(survey, host).slice(0, 1);
  return [...strays, ...subsets.flatMap((subset, index) => emptySubset(survey, rule, services, subset, index))];
}

function importFindings(survey: Survey, { origin, egress }: Sidecar): Finding[] {
  return egress.flatMap(({ hosts }, listener) =>
    hosts.flatMap(({ namespace, host, exclude }, index) => {
      if (exclude || isWildcard(host) || namespace === "~") return [];
      const place = at(origin, `spec.egress[${listener}].hosts[${index}]`);
      if (survey.mesh.routeSets.by(atRoutedHosts).keys().get(host)) return [];

      const services = servicesAt(survey, host);
      if (!services[0])
        return meetsService(survey, host) ? [] : missingHost(survey, host, place, "imports nothing", warning);
      const home = namespace === "." ? origin.namespace : namespace;
      // From the root namespace, "." stands for each proxy's own.
      const isAnywhere = home === "*" || (namespace === "." && reachOf(survey, home) === ANYWHERE);
      if (isAnywhere || services.some((it) => it.origin.namespace === home)) return [];
      return warning(
        "missing-host",
        place,
        `imports nothing: ${host} is defined in ${services[0].origin.namespace}, not ${home}`,
      );
    }),
  );
}

export const destinationFindings = (survey: Survey): Finding[] => [
  ...destinationRules(survey).flatMap((rule) => ruleFindings(survey, rule)),
  ...survey.mesh.sidecars.rows().flatMap((sidecar) => importFindings(survey, sidecar)),
];
