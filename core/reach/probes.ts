/** The requests that between them meet every combination of the rules on the way to a service. */
import { isWildcard } from "../base/hosts.ts";
import { bracketed } from "../base/ip.ts";
import { compact } from "../base/records.ts";
import { remembered } from "../base/remembered.ts";
import { AUTHORITY, claimAt, everyChoice, METHOD, type Test, testsOfMatch, waysToMeet } from "../examples/clauses.ts";
import { type Choices, type Clause, type ExampleRequest, Exemplar } from "../examples/requests.ts";
import type { CallerCondition, Condition } from "../model/authorization.ts";
import { tlsOf } from "../model/gateway.ts";
import type { HttpRoute } from "../model/route.ts";
import type { Bearing } from "./bearing.ts";
import type { Member } from "./cast.ts";
import { asksIdentity } from "./classes.ts";
import type { Entry } from "./entries.ts";
import type { Witness } from "./types.ts";

export interface Probes {
  readonly requests: readonly Witness["request"][];
  readonly complete: boolean;
}

/** For one port and one class of callers. */
const MAX_REQUESTS = 64;
const MAX_CLAUSES = 256;

const nameUnder = (host: string) => (isWildcard(host) ? `www${host.slice(1) || ".example.com"}` : bracketed(host));

/** A rule whose caller must be someone else makes no difference. Without `named`, the caller could be anyone. */
function guardClauses({ rules }: Bearing, named?: ReadonlySet<CallerCondition>): Test[][] {
  const mayHold = (it: CallerCondition) => !named || it.negated || !asksIdentity(it) || named.has(it);
  const ways = ({ allOf }: { allOf: readonly Condition[] }) => everyChoice(allOf.map((it) => waysToMeet(it) ?? [[]]));
  return rules
    .flatMap(({ callers, operations }) =>
      everyChoice([callers.filter(({ allOf }) => allOf.every(mayHold)).flatMap(ways), operations.flatMap(ways)]),
    )
    .filter((tests) => tests.length > 0);
}

/** A server's rules see the path after a route has rewritten it. */
function rewritesOf({ action, matches }: HttpRoute): NonNullable<Test["rewrite"]>[] {
  const rewrite = action.type === "forward" ? action.rewritePath : undefined;
  if (rewrite?.type !== "prefix" && rewrite?.type !== "segments") return [];
  return matches.map(({ path }) => ({
    from: path?.value ?? "/",
    to: rewrite.type === "segments" && path?.type === "segments" ? rewrite.value.replace(/\/$/, "") : rewrite.value,
  }));
}

const rewritesByRegex = ({ action }: HttpRoute) => action.type === "forward" && action.rewritePath?.type === "regex";

/** A token counts only with a known issuer and audience, and has a principal only with a subject. */
function withToken({ issuers }: Bearing, claims: ExampleRequest["claims"]): ExampleRequest["claims"] {
  const rule = issuers.find(({ issuer }) => issuer === claims?.["iss"]) ?? issuers[0];
  return claims && compact({ iss: rule?.issuer || "issuer", sub: "someone", aud: rule?.audiences[0], ...claims });
}

export class Prober {
  readonly #exemplar = new Exemplar();
  readonly #known = new Map<string, ReturnType<Exemplar["requestsTelling"]>>();

  /** From within the mesh, or from a client that dials the service itself. */
  direct(member: Member, bearing: Bearing, named: ReadonlySet<CallerCondition>, namespace?: string): Probes {
    const host = nameUnder(member.host!);
    const routes = bearing.routeSets.flatMap(({ http }) => http);
    const guards = guardClauses(bearing, named);
    const short = member.service?.registry === "kubernetes" ? [`${member.name}.${member.namespace}`] : [];
    const names = [host, ...short, ...(short.length > 0 && namespace === member.namespace ? [member.name] : [])];
    const each = member.ports.map(({ number, protocol }): Probes => {
      if (protocol === "tcp" || protocol === "tls") {
        return { requests: [{ url: `${protocol === "tls" ? "https" : "tcp"}://${host}:${number}` }], complete: true };
      }
      const choices = {
        [AUTHORITY]: names.flatMap((name) => [`${name}:${number}`, name]),
        ...(protocol === "grpc" && { [METHOD]: ["POST"] }),
      };
      const origin = `${protocol === "grpc" ? "grpc" : "http"}://${host}:${number}`;
      return this.#requests(origin, bearing, routes, guards, choices);
    });
    return { requests: each.flatMap((it) => it.requests), complete: each.every((it) => it.complete) };
  }

  /** From outside, along one route of a gateway. */
  through({ gateway, server, host, routeSet, route }: Entry, bearing: Bearing): Probes {
    const way = { from: "outside", via: gateway.workloads[0] };
    const isTls = tlsOf(server) !== undefined || server.type === "passthrough";
    if (!("action" in route)) {
      const named = route.matches.flatMap(({ serverNames }) => serverNames)[0] ?? host;
      return {
        requests: [{ ...way, url: `${isTls ? "https" : "tcp"}://${nameUnder(named)}:${server.port}` }],
        complete: true,
      };
    }
    const authority = `${nameUnder(host)}:${server.port}`;
    // Routes that come before it can take some of its requests away.
    const routes = routeSet.http.slice(0, routeSet.http.indexOf(route) + 1).toReversed();
    const choices = { [AUTHORITY]: [authority, nameUnder(host)] };
    const origin = `${isTls ? "https" : "http"}://${authority}`;
    const { requests, complete } = this.#requests(origin, bearing, routes, guardClauses(bearing), choices, route);
    return { requests: requests.map((request) => ({ ...way, ...request })), complete };
  }

  #requests(
    origin: string,
    bearing: Bearing,
    routes: readonly HttpRoute[],
    guards: readonly Test[][],
    choices: Choices,
    only?: HttpRoute,
  ): Probes {
    const byPath = guards.filter((tests) => tests.some(({ attribute }) => attribute === "path"));
    const rewritten = (only ? [only] : routes)
      .flatMap(rewritesOf)
      .flatMap((rewrite) => byPath.map((all) => all.map((it) => (it.attribute === "path" ? { ...it, rewrite } : it))));
    const clauses: Clause[] = [
      ...(only?.matches.map((match) => ({ tests: testsOfMatch(match), urgent: true })) ?? []),
      ...[...guards, ...rewritten].map((tests) => ({ tests })),
      ...routes.flatMap((route) => (route === only ? [] : route.matches.map((it) => ({ tests: testsOfMatch(it) })))),
    ];
    const issuers = bearing.issuers.map(({ issuer }) => issuer);
    const asked = new Set(clauses.flatMap(({ tests }) => tests.map(({ attribute }) => attribute)));
    const relevant = compact({
      ...choices,
      [AUTHORITY]: asked.has(AUTHORITY) ? choices[AUTHORITY] : undefined,
      [claimAt(["iss"])]: issuers.length > 0 && !issuers.includes("") ? [undefined, ...issuers] : undefined,
    });
    const tried = clauses.slice(0, MAX_CLAUSES);
    const examples = remembered(this.#known, JSON.stringify([tried, relevant]), () =>
      this.#exemplar.requestsTelling(tried, relevant, MAX_REQUESTS),
    );
    const requests = examples.requests
      .filter(({ meets }) => !only || meets.some((index) => index < only.matches.length))
      .map(({ request: { method, path, authority, headers, claims } }) =>
        compact({
          url: origin + path,
          method: choices[METHOD]?.[0] ?? method,
          headers: authority && !origin.endsWith(`/${authority}`) ? { ...headers, host: authority } : headers,
          claims: withToken(bearing, claims),
        }),
      );
    const isOpaque = byPath.length > 0 && routes.some(rewritesByRegex);
    return { requests, complete: examples.complete && tried.length === clauses.length && !isOpaque };
  }
}
