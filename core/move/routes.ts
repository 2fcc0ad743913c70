/** Differences in how sidecars and gateways route. */
import { covers, isWildcard } from "../base/hosts.ts";
import { isIpv6, isSingleAddress } from "../base/ip.ts";
import { gateways } from "../check/gateways.ts";
import { portsAt, rulesOver, services, servicesAt } from "../check/hosts.ts";
import { at, fileUnder, named } from "../check/survey.ts";
import { dialledPorts, placesOf, type Use, uses } from "../check/uses.ts";
import { fieldOf, listAt } from "../cluster/objects.ts";
import { gatewayKey, tlsOf } from "../model/gateway.ts";
import { isHttp, type Service } from "../model/service.ts";
import { type PortPolicy, portPoliciesOf } from "../model/traffic-policy.ts";
import { isServed } from "../resolve/ingress.ts";
import { meshConfig } from "../resolve/mesh.ts";
import { sighted } from "./codes.ts";
import { refOf } from "./inventory.ts";
import { type Detector, inMeshConfig, type Scene, written } from "./scene.ts";

const isRequest = ({ origin }: Use) => origin.field?.startsWith("spec.http") ?? false;

const onlyPorts: Detector = (scene) =>
  uses(scene).flatMap((use) => {
    const { backend, origin } = use;
    if (backend.port !== undefined || !isRequest(use) || !placesOf(use).includes("mesh")) return [];
    const [only, another] = portsAt(scene, backend.host);
    const inMesh = { ...use, routeSet: { ...use.routeSet, gateways: ["mesh"] } };
    const isWeb = (port: number) =>
      use.routeSet.hosts.some((host) =>
        portsAt(scene, host).some((it) => it.number === port && (isHttp(it.protocol) || it.protocol === "auto")),
      );
    const other = only && !another && dialledPorts(scene, inMesh).find((port) => port !== only.number && isWeb(port));
    return other ? sighted("only-port", origin, `callers dial ${other}, and the backend has ${only.number}`) : [];
  });

const hashes = ({ loadBalancer }: PortPolicy) => loadBalancer?.balancing && "key" in loadBalancer.balancing;

function losesKey(scene: Scene, { host, port }: Use["backend"]): boolean {
  const target = servicesAt(scene, host).find(({ aliasOf }) => aliasOf)?.aliasOf;
  if (target) return rulesOver(scene, target).flatMap(portPoliciesOf).some(hashes);
  const policies = rulesOver(scene, host).flatMap(({ policy, subsets }) => [policy, ...subsets.map((it) => it.policy)]);
  return port === undefined && policies.some((it) => it?.ports.some(({ policy }) => hashes(policy)));
}

const hashKeys: Detector = (scene) =>
  uses(scene)
    .filter((use) => isRequest(use) && use.role !== "mirror" && losesKey(scene, use.backend))
    .map(({ origin }) => sighted("lost-hash-key", origin));

const httpProxies: Detector = (scene) => [
  ...(meshConfig(scene.mesh).httpProxyPort ? [sighted("http-proxy-ports", inMeshConfig(scene, "proxyHttpPort"))] : []),
  ...scene.mesh.sidecars
    .rows()
    .flatMap(({ origin, egress }) =>
      egress.flatMap(({ anyPort, port }, index) =>
        anyPort && port?.protocol !== "tcp" ? sighted("http-proxy-ports", at(origin, `spec.egress[${index}]`)) : [],
      ),
    ),
];

const singles = ({ addresses }: Service) => addresses.filter(isSingleAddress).map(({ address }) => address);

const entryAddresses: Detector = (scene) =>
  services(scene).flatMap((service) => {
    const { registry, ports, host, origin } = service;
    if (registry !== "entry" || !ports.some(({ protocol }) => isHttp(protocol) || protocol === "auto")) return [];
    const shares = servicesAt(scene, host).some((it) => it.registry === "kubernetes");
    return singles(service).length > (shares ? 0 : 1)
      ? sighted("entry-address-domains", at(origin, "spec.addresses"))
      : [];
  });

/** One listener with two addresses acts as two listeners do, until another service claims just one of them. */
const sharedAddresses: Detector = (scene) => {
  const sockets = (service: Service) =>
    service.ports.flatMap((port) =>
      isHttp(port.protocol) ? [] : singles(service).map((ip) => `${ip} ${port.number}`),
    );
  const claims = fileUnder(services(scene), sockets);
  return services(scene).flatMap((service) => {
    if (new Set(singles(service).map(isIpv6)).size < 2) return [];
    const rival = sockets(service)
      .flatMap((socket) => claims.get(socket)!.slice(0, 2))
      .find((it) => singles(it).join() !== singles(service).join());
    return rival
      ? sighted("listener-per-address", service.origin, `shares an address with ${named(rival.origin)}`)
      : [];
  });
};

const pins: Detector = (scene) =>
  gateways(scene).flatMap(({ servers }) =>
    servers.flatMap((server) => {
      const { roots, pinnedKeys = [], pinnedCertificates = [] } = tlsOf(server)?.clients ?? {};
      const isPinned = pinnedKeys.length + pinnedCertificates.length > 0;
      return isPinned && roots?.type !== "secret" ? sighted("ignored-server-tls", server.origin) : [];
    }),
  );

const writtenServers = (scene: Scene) =>
  written(scene, "Gateway").flatMap((gateway) =>
    listAt(gateway.spec, "servers").flatMap((server, index) =>
      listAt(server, "hosts").map((host, at) => ({
        origin: { ...refOf("Gateway", gateway), field: `spec.servers[${index}].hosts[${at}]` },
        host: String(host),
        tls: fieldOf(server, "tls"),
        protocol: String(fieldOf(fieldOf(server, "port"), "protocol")).toUpperCase(),
      })),
    ),
  );

const serverHosts: Detector = (scene) => {
  const routed = fileUnder(scene.mesh.routeSets.rows(), (it) => (it.http[0] ? it.gateways : []));
  const names = new Set(gateways(scene).map(gatewayKey));
  return writtenServers(scene).flatMap(({ origin, host, tls, protocol }) => {
    const key = `${origin.namespace}/${origin.name}`;
    if (!names.has(key)) return [];
    const bare = host.slice(host.indexOf("/") + 1);
    if (/^(?:HTTPS|TLS)$/.test(protocol)) return bare === bare.toLowerCase() ? [] : sighted("server-name-case", origin);
    if (bare === host || fieldOf(tls, "httpsRedirect") !== true) return [];
    const hosts = routed.get(key)?.flatMap((it) => it.hosts) ?? [];
    return hosts.some((it) => covers(it, bare.toLowerCase())) ? [] : sighted("qualified-redirect", origin);
  });
};

const ingresses: Detector = (scene) => {
  const { mesh } = scene;
  const served = mesh.ingresses.rows().filter((ingress) => isServed(mesh, ingress));
  // The translation makes a second route set for just this case.
  const later = mesh.routeSets.rows().filter(({ id }) => id.startsWith("Ingress//") && id.endsWith("/tls"));
  const byName = new Map(served.map((it) => [it.id, it]));
  const lacksCertificate = ({ origin, hosts: [host = ""] }: (typeof later)[number]) =>
    !byName
      .get(`Ingress/${origin.namespace}/${origin.name}`)
      ?.tls.some(
        (it) => it.secretName && it.hosts.some((each) => each === host || (isWildcard(each) && covers(each, host))),
      );
  return [
    ...later.filter(lacksCertificate).map(({ origin, hosts }) => sighted("ingress-later-tls", origin, hosts[0])),
    ...(served[0] && !meshConfig(mesh).ingressService
      ? [sighted("ingress-status", inMeshConfig(scene, "ingressService"))]
      : []),
  ];
};

export const ROUTING = [
  onlyPorts,
  hashKeys,
  httpProxies,
  entryAddresses,
  sharedAddresses,
  pins,
  serverHosts,
  ingresses,
];
