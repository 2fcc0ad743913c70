/** The requests that tell apart the rules on the way to one host, in both meshes. */
import { bracketed } from "../base/ip.ts";
import { uniqueBy } from "../base/order.ts";
import { compact, nonEmpty } from "../base/records.ts";
import { AUTHORITY } from "../examples/clauses.ts";
import type { Clause, ExampleRequest, Exemplar } from "../examples/requests.ts";
import type { MeshRequest } from "../explain/types.ts";
import type { Entity } from "../model/origin.ts";
import type { Doubt } from "./clauses.ts";
import { addressesIn } from "./identities.ts";
import type { Door, Target } from "./targets.ts";
import { clausesOn, guardsOn } from "./ways.ts";

export interface Probe {
  readonly port: number;
  readonly request: Omit<MeshRequest, "from">;
  /** The path and the Host header that it is sent with. */
  readonly path?: string;
  readonly authority: string;
}

const USUAL_PORTS = { http: 80, https: 443, tcp: undefined };
const MAX_EXAMPLES = 1024;
const UNKNOWN_ISSUER = "https://unknown.example";

const authorityOf = (host: string, { scheme, port }: Door) =>
  bracketed(host) + (port === USUAL_PORTS[scheme] ? "" : `:${port}`);

/** The Host headers by which a client may name the host. */
function spellingsOf(host: string, door: Door): string[] {
  const [, name, namespace] = /^([^.]+)\.([^.]+)\.svc\./.exec(host) ?? [];
  const names = [bracketed(host), ...(name ? [`${name}.${namespace}`, name, `${name}.${namespace}.svc`] : [])];
  return [authorityOf(host, door), ...names.flatMap((it) => [it, `${it}:${door.port}`])];
}

function examplesFor(
  exemplar: Exemplar,
  target: Target,
  door: Door,
  clauses: readonly Clause[],
  doubt: Doubt,
): ExampleRequest[] {
  const ofHost = clauses.flatMap(({ tests }) => tests.filter(({ attribute }) => attribute === AUTHORITY));
  const hosts = [
    ...spellingsOf(target.host, door),
    ...(ofHost.length > 0 ? exemplar.textsFor(AUTHORITY, ofHost).texts : []),
  ];
  const { requests, complete } = exemplar.requestsTelling(clauses, { [AUTHORITY]: hosts }, MAX_EXAMPLES);
  if (!complete) doubt(`The rules combine into more than the ${MAX_EXAMPLES} requests that are tried for each caller.`);
  if (!target.ways.some((way) => guardsOn(way).some(({ jwt }) => jwt.length > 0))) {
    return requests.flatMap(({ request }) => (request.claims ? [] : request));
  }
  // Tokens that no rule takes all fare alike, so one stands for them.
  const valid = requests.filter(
    ({ request, meets }) => !request.claims || meets.some((at) => "isToken" in clauses[at]!),
  );
  const plain = valid.map(({ request }) => request);
  const refused = plain.flatMap((it) => (it.claims ? [] : { ...it, claims: { iss: UNKNOWN_ISSUER } }));
  return [...plain, ...refused];
}

/** Where connections are routed by the address that they were sent to. */
function dialledAddresses({ ways, via }: Target): (string | undefined)[] {
  const [old, next] = ways.map((way) => [...way.values()][0]);
  const stops = via ? [] : [old!, next!];
  const routes = stops.flatMap(({ routeSets }) => routeSets.flatMap(({ tcp, tls }) => [...tcp, ...tls]));
  const entries = stops.flatMap(({ site }) => site.services.filter(({ registry }) => registry === "entry"));
  const blocks = [
    ...routes.flatMap(({ matches }) => matches.flatMap((it) => it.subnets)),
    ...entries.flatMap((it) => it.addresses),
  ];
  return [undefined, ...addressesIn(blocks)];
}

export function probesFor(
  exemplar: Exemplar,
  target: Target,
  isChanged: (row: Entity) => boolean,
  doubt: Doubt,
): Probe[] {
  const { host, doors, ways } = target;
  const reads = doors.some(({ isRead }) => isRead);
  const all = reads ? ways.flatMap((way, side) => clausesOn(way, `${side}`, isChanged, doubt)) : [];
  const clauses = uniqueBy(all, (clause) => (clause.list ? clause : JSON.stringify(clause)));
  return doors.flatMap((door): Probe[] => {
    const { port, scheme, isRead } = door;
    const usual = authorityOf(host, door);
    const origin = `${scheme}://${usual}`;
    if (!isRead) {
      const path = scheme === "tcp" ? undefined : "/";
      return dialledAddresses(target).map((address) => ({
        port,
        path,
        authority: usual,
        request: compact({ url: origin + (path ?? ""), address }),
      }));
    }
    return examplesFor(exemplar, target, door, clauses, doubt).map(
      ({ method, path, authority = usual, headers, claims }) => {
        const sent = nonEmpty({ ...(authority !== usual && { host: authority }), ...headers });
        return { port, path, authority, request: compact({ method, url: origin + path, headers: sent, claims }) };
      },
    );
  });
}
