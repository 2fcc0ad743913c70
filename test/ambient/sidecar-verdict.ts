/** What Envoy decides from a sidecar's inbound listener, as JSON. It throws at anything that it cannot evaluate. */
import { BlockList, isIPv6 } from "node:net";

const familyOf = (address) => (isIPv6(address) ? "ipv6" : "ipv4");

function inRange({ addressPrefix, prefixLen = 0 }, address) {
  const range = new BlockList();
  range.addSubnet(addressPrefix, prefixLen, familyOf(addressPrefix));
  return familyOf(address) === familyOf(addressPrefix) && range.check(address, familyOf(address));
}

function evaluate(message, cases) {
  const [kind] = Object.keys(message);
  return cases[kind](message[kind]);
}

const isNamed = (matcher, name) =>
  evaluate(matcher, {
    exact: (text) => name === text,
    prefix: (text) => name.startsWith(text),
    safeRegex: ({ regex }) => new RegExp(`^(?:${regex})$`).test(name),
  });

function passes(filter, { principal, sourceIp, destinationIp, port }) {
  const { rules } = filter.typedConfig;
  if (!filter.name.endsWith(".rbac") || !rules) return true;
  const holds = (test) =>
    evaluate(test, {
      any: () => true,
      andRules: (set) => set.rules.every(holds),
      orRules: (set) => set.rules.some(holds),
      notRule: (inner) => !holds(inner),
      andIds: (set) => set.ids.every(holds),
      orIds: (set) => set.ids.some(holds),
      notId: (inner) => !holds(inner),
      destinationPort: (wanted) => wanted === port,
      destinationIp: (range) => inRange(range, destinationIp),
      directRemoteIp: (range) => inRange(range, sourceIp),
      authenticated: ({ principalName }) => principal !== undefined && isNamed(principalName, `spiffe://${principal}`),
    });
  const matched = Object.values(rules.policies ?? {}).some(
    (it) => it.permissions.some(holds) && it.principals.some(holds),
  );
  return { ALLOW: matched, DENY: !matched, LOG: true }[rules.action ?? "ALLOW"];
}

function inspects({ listenerFilters }, inspector, port) {
  const covers = (predicate) =>
    evaluate(predicate, {
      destinationPortRange: ({ start, end }) => start <= port && port < end,
      orMatch: ({ rules }) => rules.some(covers),
      notMatch: (inner) => !covers(inner),
    });
  return listenerFilters.some((it) => it.name.endsWith(inspector) && !(it.filterDisabled && covers(it.filterDisabled)));
}

/** At each criterion Envoy keeps the chains that name the connection's value, else those that name none. */
function chainFor(listener, { principal, port, http }) {
  const tls = principal !== undefined && inspects(listener, "tls_inspector", port);
  const sniffed = principal === undefined && http && inspects(listener, "http_inspector", port) ? ["http/1.1"] : [];
  const offered = http ? ["istio-http/1.1", "istio", "http/1.1"] : ["istio-peer-exchange", "istio"];
  const criteria = {
    destinationPort: [port],
    transportProtocol: [tls ? "tls" : "raw_buffer"],
    applicationProtocols: tls ? offered : sniffed,
  };
  let chains = listener.filterChains;
  for (const [field, values] of Object.entries(criteria)) {
    const naming = (value) => chains.filter((chain) => [chain.filterChainMatch[field]].flat().includes(value));
    chains = [...values, undefined].map(naming).find((found) => found.length > 0) ?? [];
  }
  return chains[0];
}

/** Undefined for mutual TLS to a port that does not end it. `http` says what the caller speaks. */
export function sidecarAllows(listener, connection) {
  const chain = chainFor(listener, connection);
  if (!chain) return false;
  if (connection.principal !== undefined && !chain.transportSocket) return undefined;
  const filters = chain.filters.flatMap((filter) => [filter, ...(filter.typedConfig.httpFilters ?? [])]);
  return filters.every((filter) => passes(filter, connection));
}
