import { type Aimed, allOf, HEADERS, METHODS, nearHeader, nearPath, PATHS, pathPattern, WORDS } from "./aims.ts";
import { manifest, type Target } from "./cast.ts";
import type { Dice } from "./dice.ts";
import type { Draft } from "./draft.ts";
import { nearQuery, splitOf } from "./virtual-services.ts";

function pathMatch(dice: Dice, type: string): Aimed {
  const literal = dice.pick(...PATHS);
  const [value, path] = type === "RegularExpression" ? pathPattern(dice) : [literal, literal];
  const slash = type === "PathPrefix" && dice.chance(0.2) ? "/" : "";
  return [{ path: { type, value: value + slash } }, { path: nearPath(dice, path) }];
}

function match(dice: Dice, pathType: string): Aimed {
  const [name, word, method] = [HEADERS, WORDS, METHODS].map((words) => dice.pick(...words));
  const value = dice.pick<object>({ value: word }, { type: "RegularExpression", value: `${word}.?` });
  const further = dice.weighted<Aimed>(
    [4, () => [{}, {}]],
    [2, () => [{ headers: [{ name: dice.pick(name, name.toUpperCase()), ...value }] }, nearHeader(dice, name, word)]],
    [1, () => [{ queryParams: [{ name: "user", ...value }] }, { query: nearQuery(dice, word) }]],
    [1, () => [{ method }, { method }]],
  );
  return allOf([pathMatch(dice, pathType), further]);
}

function backends({ dice, services }: Draft, own: Target | undefined, port: number) {
  return splitOf(dice).map((weight) => {
    const { name, namespace } = own && dice.chance(0.5) ? own : dice.pick(...services);
    return { name: dice.chance(0.04) ? "gone" : name, namespace, port, weight };
  });
}

/** A prefix can be replaced only where a rule's one match is a prefix. */
function newPath(dice: Dice, hasPrefix: boolean) {
  const path = dice.pick("/", "/admin", "/api/");
  return hasPrefix && dice.chance(0.7)
    ? { type: "ReplacePrefixMatch", replacePrefixMatch: path }
    : { type: "ReplaceFullPath", replaceFullPath: path };
}

function rule(draft: Draft, name: string, own?: Target) {
  const { dice, aims } = draft;
  const types = dice.some(2, () => dice.pick("PathPrefix", "PathPrefix", "PathPrefix", "Exact", "RegularExpression"));
  const matches = aims.keep(
    name,
    types.map((type) => match(dice, type)),
  );
  const moved = {
    path: dice.maybe(0.7, () => newPath(dice, types.join() === "PathPrefix")),
    hostname: dice.maybe(0.4, () => "inner.corp.test"),
  };
  if (dice.chance(0.2)) {
    const [scheme, port, statusCode] = [
      dice.pick(undefined, "https"),
      dice.pick(undefined, 443, 8443),
      dice.pick(301, 302),
    ];
    return { matches, filters: [{ type: "RequestRedirect", requestRedirect: { ...moved, scheme, port, statusCode } }] };
  }
  const header = { name: dice.pick(...HEADERS), value: dice.pick(...WORDS) };
  const requestHeaderModifier = dice.pick<object>({ set: [header] }, { add: [header] }, { remove: [header.name] });
  const filters = [
    dice.maybe(0.35, () => ({ type: "URLRewrite", urlRewrite: moved })),
    dice.maybe(0.2, () => ({ type: "RequestHeaderModifier", requestHeaderModifier })),
  ].filter(Boolean);
  return { matches, filters, backendRefs: dice.maybe(0.96, () => backends(draft, own, dice.pick(80, 80, 81, 7000))) };
}

/** `name` is where its aims are kept. `own` is absent at a gateway. */
export function httpRoute(draft: Draft, id: string, attachment: object, name: string, own?: Target): object {
  const { dice } = draft;
  const rules = dice.some(4, () => rule(draft, name, own));
  const rest = dice.chance(0.7) ? [{ backendRefs: backends(draft, own, 80) }] : [];
  // Their order is not that of their precedence.
  return manifest("gateway-api/HTTPRoute", id, { spec: { ...attachment, rules: [...rest, ...rules] } });
}

export const streamRoute = (draft: Draft, kind: string, id: string, attachment: object, own?: Target): object =>
  manifest(`gateway-api/${kind}`, id, {
    spec: { ...attachment, rules: [{ backendRefs: backends(draft, own, kind === "TLSRoute" ? 443 : 9000) }] },
  });

/** The routes whose parent is one Service. */
export function serviceRoutes(draft: Draft, target: Target, id: string): object[] {
  const { dice, aims } = draft;
  const { name, namespace, host } = target;
  const parent = (port?: number) => ({ parentRefs: [{ group: "", kind: "Service", name, namespace, port }] });
  const grpc = () => {
    aims.add(host, { port: 81, method: "POST", path: nearPath(dice, "/shop.Cart/Add") });
    const method = dice.pick<object>(
      { service: "shop.Cart" },
      { service: "shop.Cart", method: "Add" },
      { method: "Add" },
    );
    const rules = [{ matches: [{ method }], backendRefs: backends(draft, target, 81) }];
    return manifest("gateway-api/GRPCRoute", id, { spec: { ...parent(81), rules } });
  };
  return [
    httpRoute(draft, id, parent(dice.pick(undefined, 80)), host, target),
    dice.maybe(0.3, grpc),
    dice.maybe(0.4, () => streamRoute(draft, "TCPRoute", id, parent(9000), target)),
  ].filter(Boolean);
}
