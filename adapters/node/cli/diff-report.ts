/** A comparison in words, which the text and the Markdown then lay out. */
import {
  type Citation,
  type Drain,
  type Effect,
  EFFECTS,
  formatOrigin,
  groupBy,
  listed,
  type MeshDiff,
  type OutcomeChange,
  type ProxyChange,
} from "../../../core/index.ts";
import { outcomeTexts, requestText } from "./diff-words.ts";

export interface Place {
  readonly resource: string;
  /** `FILE:LINE`. */
  readonly line?: string;
}

export interface Entry {
  readonly callers: string;
  readonly hosts: string;
  readonly request: string;
  readonly others: string | undefined;
  readonly before: string;
  readonly after: string;
  readonly cause: Place | undefined;
}

export interface Report {
  readonly summary: string;
  readonly sections: readonly { readonly effect: Effect; readonly title: string; readonly entries: readonly Entry[] }[];
  readonly proxiesTitle: string;
  readonly proxies: readonly { readonly names: string; readonly sent: string; readonly drains: readonly string[] }[];
  readonly resources: readonly (Place & { readonly change: string })[];
  readonly notCovered: readonly string[];
  readonly method: string;
}

const TITLES: Readonly<Record<Effect, string>> = {
  opened: "Newly opened access",
  uncertain: "May be opened: the outcome is or was unknown",
  unencrypted: "No longer mutual TLS",
  closed: "No longer gets through",
  changed: "Other changes of outcome",
};

const counted = (count: number, one: string, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

function placeOf({ side, source }: Citation): Place {
  const resource = formatOrigin({ ...source, kind: source.kind.split(".", 1)[0]! });
  const line = source.file && [source.file, source.line].filter(Boolean).join(":");
  return { resource: side === "old" ? `removing ${resource}` : resource, line };
}

function callersText({ callers, except, via }: Who): string {
  const everyone = except ? `every workload but ${listed(except, 3)}` : "every workload";
  const nameOf = (caller: string) =>
    caller === "*" ? everyone : caller === "other/sa/other" ? "any other account" : caller;
  return listed(callers.map(nameOf), 3) + (via ? ` via ${via}` : "");
}

type Who = Pick<OutcomeChange, "callers" | "except" | "via">;

function together(all: readonly [Who, ...Who[]]): Who {
  const named = new Set(all.flatMap(({ callers }) => callers));
  const isIn = (name: string) =>
    named.has(name) || all.some(({ callers, except }) => callers.includes("*") && !except?.includes(name));
  const wide = all.find(({ callers }) => callers.includes("*"));
  const except = wide?.except?.filter((name) => !isIn(name));
  // Besides `*` stand only the callers that are no workloads.
  const callers = [...named].filter((name) => !wide || name.split("/").length !== 2).toSorted();
  return { callers, except: except?.length ? except : undefined, via: all[0].via };
}

/** Callers, and then hosts, share an entry where the same words fit, so that a change to a whole namespace stays short. */
function entriesOf(changes: readonly OutcomeChange[], short: (host: string) => string): Entry[] {
  const worded = changes.map((change) => {
    const [request, ...others] = change.requests.map(requestText);
    const [before, after] = outcomeTexts(change, short);
    const more = others.length + change.moreRequests - Math.min(others.length, 3);
    const also = others.length > 0 ? others.slice(0, 3).join(", ") + (more > 0 ? ` and ${more} more` : "") : undefined;
    const words = { request: request!, others: also, before, after, cause: change.cause && placeOf(change.cause) };
    return { ...change, words, host: `${short(change.host)}:${change.port}` };
  });
  const byHost = groupBy(worded, ({ words, host, via }) => JSON.stringify([words, host, via])).values();
  const shared = Array.from(byHost, (alike) => ({ words: alike[0].words, host: alike[0].host, who: together(alike) }));
  return Array.from(groupBy(shared, ({ words, who }) => JSON.stringify([words, who])).values(), (alike) => ({
    ...alike[0].words,
    callers: callersText(alike[0].who),
    hosts: listed(
      alike.map(({ host }) => host),
      3,
    ),
  }));
}

function drainText({ listener, reason, chains = [] }: Drain): string {
  if (reason === "chains")
    return `${listener}, only its ${chains.length === 1 ? "chain" : "chains"} ${listed(chains, 3)}`;
  return `${listener}, which is ${reason}`;
}

function proxiesOf(changes: readonly ProxyChange[]): Report["proxies"] {
  const worded = changes.map(({ proxies, resources, drains }) => ({
    proxies,
    sent: Object.entries(resources)
      .map(([type, names]) => `${type} ${listed(names, 1)}`)
      .join("; "),
    drains: [
      ...drains.slice(0, 5).map(drainText),
      ...(drains.length > 5 ? [`${drains.length - 5} more listeners`] : []),
    ],
  }));
  return worded.map(({ proxies, ...rest }) => ({
    names: listed(
      proxies.map((it) => (it === "ztunnel" ? "every ztunnel" : it)),
      3,
    ),
    ...rest,
  }));
}

export function reportOf(
  { outcomes, proxies, resources, notCovered, compared }: MeshDiff,
  domainSuffix: string,
): Report {
  const suffix = `.svc.${domainSuffix}`;
  const short = (host: string) => (host.endsWith(suffix) ? host.slice(0, -suffix.length) : host);
  const sections = EFFECTS.map((effect) => ({
    effect,
    title: TITLES[effect],
    entries: entriesOf(
      outcomes.filter((it) => it.effect === effect),
      short,
    ),
  })).filter(({ entries }) => entries.length > 0);
  const envoys = (changes: readonly ProxyChange[]) =>
    changes.flatMap((it) => it.proxies).filter((it) => it !== "ztunnel").length;
  const draining = envoys(proxies.filter(({ drains }) => drains.length > 0));
  const effects = sections.map(({ effect, entries }) => `${entries.length} ${effect}`).join(", ");
  const risk = notCovered.some(({ code }) => code === "risk") ? " Access may be opened: see what is not covered." : "";
  const cut = notCovered.some(({ code }) => code === "limit") ? " A limit kept some requests from being tried." : "";
  const changed = counted(resources.length, "resource changes", "resources change");
  return {
    summary:
      resources.length + proxies.length === 0
        ? "Nothing changes that the mesh reads."
        : `${changed}. Outcomes: ${effects || "none changes"}.${cut}${risk}`,
    sections,
    proxiesTitle: `Proxies: ${envoys(proxies)} of ${compared.proxies} updated, ${draining || "none"} draining`,
    proxies: proxiesOf(proxies),
    resources: resources.map((it) => ({ ...placeOf({ ...it, side: "new" }), change: it.change })),
    notCovered: notCovered.map(({ message, hosts }) =>
      hosts ? `${message} Hosts: ${listed(hosts.map(short))}.` : message,
    ),
    method:
      `Tried ${counted(compared.requests, "request")} to ${counted(compared.hosts, "host")}, derived from the rules of both sides. ` +
      "Timeouts, retries, mirrors, header edits, load balancing, telemetry and calls to a pod's own address are not compared.",
  };
}
