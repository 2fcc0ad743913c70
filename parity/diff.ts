import type { JsonObject, JsonValue } from "@bufbuild/protobuf";
import { dequal } from "dequal";
import { compareText } from "../core/base/order.ts";

/** `undefined` is a value that one side lacks. */
export interface Difference {
  readonly path: string;
  readonly left: JsonValue | undefined;
  readonly right: JsonValue | undefined;
}

const isObject = (value: JsonValue | undefined): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The scalars within a value, in the order of their fields' names. */
function scalars(value: JsonValue | undefined): string[] {
  if (value === undefined) return [];
  if (value === null || typeof value !== "object") return [`${value}`];
  if (Array.isArray(value)) return value.flatMap(scalars).toSorted();
  return Object.keys(value)
    .toSorted()
    .flatMap((key) => scalars(value[key]));
}

const by =
  (...fields: string[]) =>
  (item: JsonValue) =>
    fields.flatMap((field) => scalars((item as JsonObject)[field])).join(" ");
const whole = (item: JsonValue) => scalars(item).join(" ");
const endpointKey = (item: JsonValue) => by("address")((item as JsonObject)["endpoint"] ?? {});

/** The lists whose order Envoy ignores, and what tells their items apart. */
const UNORDERED: Readonly<Record<string, (item: JsonValue) => string>> = {
  virtualHosts: by("name"),
  domains: whole,
  filterChains: by("filterChainMatch"),
  serverNames: whole,
  applicationProtocols: whole,
  prefixRanges: whole,
  endpoints: by("locality", "priority"),
  lbEndpoints: endpointKey,
  matchSubjectAltNames: whole,
  matchTypedSubjectAltNames: whole,
  ips: whole,
  "match.headers": whole,
  "match.queryParameters": whole,
  "match.dynamicMetadata": whole,
  rangeMatchers: by("ranges"),
  ranges: whole,
  domainMatchers: by("domains"),
};

/** Those whose order ztunnel ignores. It prefers a workload's first address, so addresses are not among them. */
const UNORDERED_FOR_ZTUNNEL: typeof UNORDERED = {
  ports: by("servicePort"),
  subjectAltNames: whole,
  authorizationPolicies: whole,
};

function keyFor(path: string): ((item: JsonValue) => string) | undefined {
  // Every list in an Authorization is read as "any of" or "all of".
  if (path.startsWith("authorizations[")) return whole;
  const table = /^(addresses|workloads)\[/.test(path) ? UNORDERED_FOR_ZTUNNEL : UNORDERED;
  return Object.entries(table).find(([field]) => path.endsWith(`.${field}`))?.[1];
}

/** Two items with one key are both kept, so that a duplicate shows. */
function keyed(items: readonly JsonValue[], keyOf: (item: JsonValue) => string): Map<string, JsonValue> {
  const found = new Map<string, JsonValue>();
  for (const item of items) {
    let key = keyOf(item);
    while (found.has(key)) key += "'";
    found.set(key, item);
  }
  return found;
}

function* diffKeyed(path: string, left: Map<string, JsonValue>, right: Map<string, JsonValue>): Iterable<Difference> {
  for (const key of [...new Set([...left.keys(), ...right.keys()])].toSorted(compareText)) {
    yield* diffValues(`${path}[${key}]`, left.get(key), right.get(key));
  }
}

const isNamed = (items: readonly JsonValue[]) =>
  items.every((item) => isObject(item) && "name" in item) && new Set(items.map(by("name"))).size === items.length;

function* diffLists(path: string, left: JsonValue[], right: JsonValue[]): Iterable<Difference> {
  const keyOf = keyFor(path);
  if (keyOf) return yield* diffKeyed(path, keyed(left, keyOf), keyed(right, keyOf));
  if (isNamed(left) && isNamed(right)) {
    const [a, b] = [keyed(left, by("name")), keyed(right, by("name"))];
    const order = (of: typeof a, other: typeof a) => [...of.keys()].filter((name) => other.has(name));
    if (!dequal(order(a, b), order(b, a))) yield { path: `${path}.order`, left: [...a.keys()], right: [...b.keys()] };
    return yield* diffKeyed(path, a, b);
  }
  if (![...left, ...right].every(isObject)) return yield { path, left, right };
  for (let at = 0; at < Math.max(left.length, right.length); at++)
    yield* diffValues(`${path}[${at}]`, left[at], right[at]);
}

function* diffValues(path: string, left?: JsonValue, right?: JsonValue): Iterable<Difference> {
  if (dequal(left, right)) return;
  if (Array.isArray(left) && Array.isArray(right)) return yield* diffLists(path, left, right);
  if (!isObject(left) || !isObject(right)) return yield { path, left, right };
  for (const key of new Set([...Object.keys(left), ...Object.keys(right)])) {
    if (key === "filterChains" && "filterChainMatcher" in { ...left, ...right }) {
      // A listener's matcher picks chains by name.
      const chains = (listener: JsonObject) => keyed((listener[key] ?? []) as JsonValue[], by("name"));
      yield* diffKeyed(`${path}.${key}`, chains(left), chains(right));
    } else yield* diffValues(`${path}.${key}`, left[key], right[key]);
  }
}

const resourceKey = (resource: JsonValue) => by("resourceName")(resource) || by("name", "clusterName")(resource);

/** Where two proxies' resources differ, leaving out only the order of what the proxy reads as a set. */
export function diffConfigs<Type extends string>(
  left: Record<Type, JsonObject[]>,
  right: Record<Type, JsonObject[]>,
): Difference[] {
  const resources = (config: typeof left, type: Type) => keyed(config[type], resourceKey);
  return (Object.keys(left) as Type[]).flatMap((type) => [
    ...diffKeyed(type, resources(left, type), resources(right, type)),
  ]);
}
