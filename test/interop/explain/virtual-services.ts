import {
  type Aimed,
  allOf,
  GROUPS,
  HEADERS,
  METHODS,
  nearGroup,
  nearHeader,
  nearPath,
  nearWord,
  PATHS,
  pathPattern,
  WORDS,
} from "./aims.ts";
import { API, manifest, SIDECARS, type Target } from "./cast.ts";
import type { Dice } from "./dice.ts";
import type { Draft } from "./draft.ts";

export const DIRECT_BODY = "a direct response";

function uriMatch(dice: Dice): Aimed {
  const literal = dice.pick(...PATHS);
  const [regex, example] = pathPattern(dice);
  const [uri, path] = dice.pick<[object, string]>(
    [{ exact: literal }, literal],
    [{ prefix: literal }, literal],
    [{ prefix: literal }, literal],
    [{ prefix: `${literal}/` }, `${literal}/`],
    [{ regex }, example],
  );
  return [{ uri, ignoreUriCase: dice.maybe(0.2, () => true) }, { path: nearPath(dice, path) }];
}

const wordMatch = (dice: Dice, word: string) =>
  dice.pick<object>(
    { exact: word },
    { exact: word },
    { prefix: word },
    { regex: `${word}|eve` },
    { regex: `.*${word}` },
    {},
  );

function sourceMatch(dice: Dice): Aimed {
  const { name, namespace, labels } = dice.pick(...SIDECARS);
  return [dice.pick<object>({ sourceLabels: { app: labels.app } }, { sourceNamespace: namespace }), { from: name }];
}

function httpMatch(dice: Dice, atGateway: boolean): Aimed {
  const [header, word, method, group] = [HEADERS, WORDS, METHODS, GROUPS].map((words) => dice.pick(...words));
  const port = dice.pick(80, 81, 7000);
  const part = () =>
    dice.weighted<Aimed>(
      [8, () => uriMatch(dice)],
      [3, () => [{ headers: { [header]: wordMatch(dice, word) } }, nearHeader(dice, header, word)]],
      [1, () => [{ withoutHeaders: { [header]: wordMatch(dice, word) } }, nearHeader(dice, header, word)]],
      [2, () => [{ method: dice.pick<object>({ exact: method }, { regex: `${method}|PUT` }) }, { method }]],
      [2, () => [{ queryParams: { user: wordMatch(dice, word) } }, { query: nearQuery(dice, word) }]],
      [1, () => [{ authority: dice.pick<object>({ prefix: "cart" }, { regex: ".*\\.(local|test)" }) }, {}]],
      [1, () => [{ scheme: { exact: dice.pick("http", "https") } }, {}]],
      [1, () => (atGateway ? [{ port: dice.pick(80, 443) }, {}] : [{ port }, { port }])],
      [atGateway ? 0 : 2, () => sourceMatch(dice)],
      [
        atGateway ? 2 : 0,
        () => [
          { [dice.pick("headers", "headers", "withoutHeaders")]: { "@request.auth.claims.groups": { exact: group } } },
          { claims: { groups: nearGroup(dice, group) } },
        ],
      ],
    );
  return allOf(dice.some(2, part));
}

export const nearQuery = (dice: Dice, word: string): string =>
  dice.pick(`user=${nearWord(dice, word)}`, `a=1&user=${word}`, `user=eve&user=${word}`, `User=${word}`, "user");

/** Mostly the service itself. Now and then it names what does not exist. */
function destination({ dice, services }: Draft, own: Target | undefined, port: number) {
  const { host, servers } = own && dice.chance(0.6) ? own : dice.pick(...services, API);
  return {
    host: dice.chance(0.02) ? "gone.shop.svc.cluster.local" : host,
    subset: dice.maybe(servers.length > 1 ? 0.6 : 0.05, () => dice.pick("v1", "v2")),
    port: { number: port },
  };
}

export const splitOf = (dice: Dice): (number | undefined)[] =>
  dice.chance(0.75) ? [undefined] : dice.pick([50, 50], [75, 25], [100, 0], [1, 2], [25, 25, 50]);

const headerEdit = (dice: Dice) => {
  const [header, word] = [dice.pick(...HEADERS), dice.pick(...WORDS)];
  return { request: dice.pick<object>({ set: { [header]: word } }, { add: { [header]: word } }, { remove: [header] }) };
};

function forward(draft: Draft, own: Target | undefined) {
  const { dice } = draft;
  const port = dice.pick(80, 80, 80, 81, 7000);
  return {
    route: splitOf(dice).map((weight) => ({
      destination: destination(draft, own, port),
      weight,
      headers: dice.maybe(0.08, () => headerEdit(dice)),
    })),
    rewrite: dice.maybe(0.3, () =>
      dice.pick<object>(
        { uri: "/" },
        { uri: dice.pick(...PATHS) },
        { uri: "/admin/", authority: "inner.corp.test" },
        { authority: "inner.corp.test" },
        { uriRegexRewrite: { match: "^/([a-z]+)/(.*)$", rewrite: "/\\2/\\1" } },
        { uriRegexRewrite: { match: "a", rewrite: "A" } },
      ),
    ),
    headers: dice.maybe(0.15, () => headerEdit(dice)),
    fault: dice.maybe(0.05, () => ({ abort: { httpStatus: 418, percentage: { value: dice.pick(100, 100, 50) } } })),
    corsPolicy: dice.maybe(0.1, () => ({
      allowOrigins: [{ exact: "https://shop.corp.test" }],
      unmatchedPreflights: dice.pick(undefined, "IGNORE"),
    })),
  };
}

const redirect = (dice: Dice) => ({
  ...dice.pick<object>(
    { uri: "/moved" },
    { authority: "new.corp.test" },
    { uri: "/moved?a=b", authority: "new.corp.test:81" },
  ),
  scheme: dice.maybe(0.3, () => "https"),
  redirectCode: dice.pick(undefined, 302, 308),
  ...dice.pick<object>(
    {},
    {},
    { port: 8443 },
    { derivePort: "FROM_REQUEST_PORT" },
    { derivePort: "FROM_PROTOCOL_DEFAULT" },
  ),
});

/** `name` is where its aims are kept. `own` is absent at a gateway. */
export function httpRoutes(draft: Draft, name: string, own?: Target): object[] {
  const { dice, aims } = draft;
  const action = () =>
    dice.weighted<object>(
      [6, () => forward(draft, own)],
      [1, () => ({ redirect: redirect(dice) })],
      [1, () => ({ directResponse: { status: dice.pick(200, 404, 503), body: { string: DIRECT_BODY } } })],
    );
  const matching = dice.some(4, () => ({
    match: aims.keep(
      name,
      dice.some(2, () => httpMatch(dice, !own)),
    ),
    ...action(),
  }));
  return dice.chance(0.75) ? [...matching, forward(draft, own)] : matching;
}

export const streamRoute = (draft: Draft, own: Target | undefined, port: number) =>
  splitOf(draft.dice).map((weight) => ({ destination: destination(draft, own, port), weight }));

/** The routes of one service, for callers inside the mesh. */
export function meshRoutes(draft: Draft, target: Target, id: string): object[] {
  const { dice, aims } = draft;
  const { host } = target;
  const http = httpRoutes(draft, host, target);
  const delegates = dice.chance(0.15);
  const [namespace, name] = id.split("/");
  const streamMatch = (rest: object) =>
    aims.keep(host, [allOf([[rest, { port: rest.port }], ...(dice.chance(0.4) ? [sourceMatch(dice)] : [])])]);
  const spec = {
    hosts: [namespace === target.namespace && target.selector && dice.chance(0.5) ? target.name : host],
    exportTo: dice.maybe(0.15, () => [dice.pick(".", "bank")]),
    http: delegates ? [{ delegate: { name: `${name}-rest`, namespace } }] : http,
    tcp: dice.maybe(0.5, () => [
      { match: streamMatch({ port: dice.pick(9000, 9000, 7000) }), route: streamRoute(draft, target, 9000) },
    ]),
    tls: dice.maybe(0.3, () => [
      { match: streamMatch({ port: 443, sniHosts: [host] }), route: streamRoute(draft, target, 443) },
    ]),
  };
  if (spec.tls) spec.hosts = [host];
  const delegate = delegates ? [manifest("VirtualService", `${id}-rest`, { spec: { http } })] : [];
  return [manifest("VirtualService", id, { spec }), ...delegate];
}
