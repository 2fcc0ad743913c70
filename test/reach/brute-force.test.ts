import * as fc from "fast-check";
import { expect, test } from "vitest";
import { deployment, grantOf, networking, offline, principal, resource, security, service } from "./support.ts";

const SPACES = ["red", "red-2", "blue"];
const SERVERS = ["red/api", "blue/api"];
const pick = fc.constantFrom;
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const some = (arbitrary, maxLength = 2) => fc.array(arbitrary, { minLength: 1, maxLength });
const oneOf = (fields) =>
  fc.oneof(...Object.entries(fields).map(([key, value]) => some(value).map((it) => ({ [key]: it }))));
const hostOf = (id) => `api.${id.split("/")[0]}.svc.cluster.local`;

const space = pick(...SPACES);
const account = fc.tuple(space, pick("a", "b")).map((it) => it.join("/"));
const principals = fc.oneof(account.map(principal), pick("*", "*/sa/a", "cluster.local/ns/red*"));
const namespaces = pick(...SPACES, "red*", "*-2");
const source = oneOf({
  principals,
  notPrincipals: principals,
  namespaces,
  notNamespaces: namespaces,
  serviceAccounts: account,
});
const paths = pick("/x", "/x*", "/y");
const operation = oneOf({
  paths,
  notPaths: paths,
  methods: pick("POST"),
  notMethods: pick("POST"),
  ports: pick("80", "5432"),
});
const rule = fc.record({ from: maybe(some(fc.record({ source }))), to: maybe(some(fc.record({ operation }), 1)) });
const exportTo = maybe(pick(["."], ["blue"], ["red", "red-2"]));
const host = pick(...SERVERS).map(hostOf);
const tier = fc.record({ tier: pick("a", "b") });

const route = fc.record({
  match: maybe(
    some(
      fc.oneof(
        fc.constant({ uri: { prefix: "/z" } }),
        fc.record({ sourceLabels: tier }),
        fc.record({ sourceNamespace: space }),
      ),
      1,
    ),
  ),
  route: host.map((it) => [{ destination: { host: it, port: { number: 80 } } }]),
  rewrite: maybe(fc.constant({ uri: "/" })),
});

const kind = (make, name, spec, home = space) =>
  fc.tuple(home, spec).map(
    ([at, it]) =>
      (id) =>
        make(name, `${at}/${id}`, it),
  );
const policy = kind(
  security,
  "AuthorizationPolicy",
  fc.record({ action: pick("ALLOW", "ALLOW", "DENY"), rules: some(rule) }),
  pick("red", "blue"),
);
const resources = fc.oneof(
  { weight: 3, arbitrary: policy },
  kind(security, "PeerAuthentication", fc.record({ mtls: fc.record({ mode: pick("STRICT", "DISABLE") }) })),
  {
    weight: 2,
    arbitrary: kind(networking, "VirtualService", fc.record({ hosts: some(host, 1), http: some(route), exportTo })),
  },
  kind(
    networking,
    "DestinationRule",
    fc.record({ host, exportTo, trafficPolicy: pick(undefined, { tls: { mode: "DISABLE" } }) }),
  ),
  kind(
    networking,
    "DestinationRule",
    fc.record({
      host,
      workloadSelector: fc.record({ matchLabels: tier }),
      trafficPolicy: pick({ tls: { mode: "DISABLE" } }),
    }),
  ),
  kind(
    networking,
    "Sidecar",
    fc.record({
      workloadSelector: maybe(fc.record({ labels: tier })),
      egress: pick("./*", "red/*", "*/*").map((it) => [{ hosts: [it] }]),
      outboundTrafficPolicy: maybe(fc.constant({ mode: "REGISTRY_ONLY" })),
    }),
  ),
);

const CAST = [
  ...SERVERS.flatMap((id) => [deployment(id), service(id, "{ name: http, port: 80 }, { name: tcp, port: 5432 }")]),
  ...SPACES.flatMap((at) => ["a", "b"].map((name) => deployment(`${at}/${name}`, { labels: { tier: name } }))),
  // Its one pod dials its own address.
  deployment("blue/peer"),
  resource("v1", "Service", "blue/peer", {
    clusterIP: "None",
    selector: { app: "peer" },
    ports: [
      { name: "http", port: 80 },
      { name: "tcp", port: 5432 },
    ],
  }),
  deployment("blue/bare", { labels: { "sidecar.istio.io/inject": "false" } }),
  deployment("red/tunnelled", { account: "a", labels: { "istio.io/dataplane-mode": "ambient" } }),
  resource("v1", "Namespace", "/red", undefined, { namespace: undefined }),
];

/** Between them these meet every combination of the rules above, before a rewrite and after. */
const PATHS = ["/", "/x", "/xx", "/y", "/z", "/zx", "/zxx", "/zy"];
const requestsTo = (name) => [
  { url: `tcp://${name}:5432` },
  ...PATHS.flatMap((path) => ["GET", "POST"].map((method) => ({ method, url: `http://${name}:80${path}` }))),
];

const passes = ({ verdict }) => verdict === "allowed" || verdict === "passthrough";
const endsOf = (explanation) => (explanation.destinations.length > 0 ? explanation.destinations : [explanation]);

function outcomeOf(ends) {
  const tls = new Set(ends.filter(passes).map(({ mtls }) => (mtls ? "mutual" : "none")));
  const isDenied = ends.some(({ verdict }) => verdict === "denied");
  if (tls.size === 0) return { access: isDenied ? "denied" : "unreachable" };
  return { access: isDenied ? "partly" : "allowed", encryption: tls.size > 1 ? "mixed" : [...tls][0] };
}

test("every pair has the outcome that explaining all its requests gives, and each witness holds for each caller", async () => {
  const seen = new Set();
  const property = fc.property(fc.array(resources, { minLength: 2, maxLength: 6 }), (makers) => {
    const manifests = makers.map((make, at) => make(`r${at}`));
    const plane = offline(CAST, manifests);
    const explainer = plane.explainer();
    const reach = plane.reach({}, explainer);
    for (const server of reach.nodes.filter((it) => it.host)) {
      for (const {
        id,
        workloads: [from],
      } of reach.nodes) {
        const ends = (request) => endsOf(explainer.explain({ from, ...request }));
        const { access, encryption, witnesses } = grantOf(reach, id, server.id);
        const about = `${id} to ${server.id} with\n${manifests.join("\n")}`;
        expect({ access, encryption }, about).toEqual(outcomeOf(requestsTo(server.host).flatMap(ends)));
        expect(
          witnesses.map(({ request }) => outcomeOf(ends(request)).access),
          about,
        ).toEqual(witnesses.map((it) => it.access));
        seen.add(access).add(encryption);
      }
    }
    explainer.close();
  });
  await fc.assert(property, { seed: 8, endOnFailure: true, numRuns: Number(process.env.REACH_MESHES ?? 25) });
  expect(seen).toEqual(new Set(["allowed", "partly", "denied", "unreachable", "mutual", "mixed", "none", undefined]));
}, 600_000);
