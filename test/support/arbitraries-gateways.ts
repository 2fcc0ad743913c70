import * as fc from "fast-check";
import * as any from "./arbitraries-names.ts";
import { manifest, maybe, pick, seldom, some } from "./arbitraries-names.ts";

const host = fc
  .tuple(pick("", "", "", "*/", "./", "bank/"), fc.oneof(pick("*"), any.outsideHost, any.wildcardHost, any.serviceHost))
  .map((parts) => parts.join(""));

const ending = fc.oneof(
  pick({ mode: "ISTIO_MUTUAL" }, { mode: "ISTIO_MUTUAL", subjectAltNames: ["spiffe://cluster.local/ns/shop/sa/till"] }),
  fc.record({
    mode: pick("SIMPLE", "MUTUAL", "OPTIONAL_MUTUAL"),
    credentialName: pick("builtin://"),
    minProtocolVersion: seldom(pick("TLSV1_0", "TLSV1_3")),
    maxProtocolVersion: seldom(pick("TLSV1_2")),
    cipherSuites: seldom(pick(["AES128-SHA", "ROT13"], ["[AES128-SHA|AES256-SHA]"])),
    subjectAltNames: seldom(some(any.outsideHost, 2)),
    verifyCertificateHash: seldom(pick(["ab".repeat(32)])),
    insecureSkipVerify: seldom(fc.boolean()),
  }),
);

const serving = fc.oneof(
  { weight: 3, arbitrary: fc.tuple(pick("HTTP", "HTTP2", "GRPC-WEB"), seldom(pick({ httpsRedirect: true }))) },
  fc.tuple(pick("TCP", "MYSQL")),
  { weight: 2, arbitrary: fc.tuple(pick("HTTPS", "HTTPS", "TLS"), ending) },
  fc.tuple(pick("HTTPS", "TLS"), fc.record({ mode: pick("PASSTHROUGH", "PASSTHROUGH", "AUTO_PASSTHROUGH") })),
);

const server = fc.tuple(
  serving,
  fc.oneof(any.portNumber, pick(15021)),
  some(host, 2),
  seldom(pick("0.0.0.0", "127.0.0.1")),
);

const servers = fc.array(server, { minLength: 1, maxLength: 3 }).map((all) =>
  all.map(([[protocol, tls], number, hosts, bind], index) => ({
    port: { number, protocol, name: `port-${index}` },
    hosts,
    bind,
    tls,
  })),
);

export const Gateway = manifest(
  "networking.istio.io/v1",
  "Gateway",
  { name: pick("edge", "edge", "side"), namespace: any.namespace },
  { spec: fc.record({ selector: maybe(any.selector), servers }) },
);

const gatewayName = pick("edge", "edge", "shop/edge", "bank/edge", "shop/side");

const route = fc
  .record({ destination: fc.record({ host: any.exactHost, subset: seldom(any.subsetName) }) })
  .map((it) => [it]);
const place = { port: seldom(any.portNumber), gateways: seldom(some(gatewayName, 1)) };

const routed = fc.oneof(any.outsideHost, any.outsideHost, any.wildcardHost, any.serviceHost, pick("*"));

/** A VirtualService that attaches to gateways. */
export const GatewayRoutes = manifest(
  "networking.istio.io/v1",
  "VirtualService",
  { name: pick("in-one", "in-two", "in-three"), namespace: any.namespace },
  {
    spec: fc
      .oneof(
        routed.map((it) => [it]),
        pick(["api.corp.test", "db.eu.corp.test"]),
      )
      .chain((hosts) =>
        fc.record({
          hosts: fc.constant(hosts),
          gateways: some(gatewayName, 2),
          exportTo: any.exportTo,
          http: some(
            fc.record({
              match: maybe(some(fc.record({ ...place, uri: pick({ prefix: "/a" }, { prefix: "/" }) }), 2)),
              route,
            }),
            2,
          ),
          tcp: seldom(some(fc.record({ match: maybe(some(fc.record(place), 1)), route }), 2)),
          tls: maybe(
            some(
              fc.record({
                match: some(fc.record({ ...place, sniHosts: fc.subarray(hosts, { minLength: 1 }) }), 2),
                route,
              }),
              2,
            ),
          ),
        }),
      ),
  },
);
