/** Whether the rules of an RBAC filter match. */
import { compareText } from "../../base/order.ts";
import type { Permission, Principal, RBAC } from "../../gen/envoy/config/rbac/v3/rbac_pb.ts";
import { UriTemplateMatchConfigSchema } from "../../gen/envoy/extensions/path/match/uri_template/v3/uri_template_pb.ts";
import type { FilterStateMatcher } from "../../gen/envoy/type/matcher/v3/matcher_pb.ts";
import { headerOf, withoutQuery } from "../connection.ts";
import { cached, Undecidable, understood, unpack } from "../decoding.ts";
import { isInBlock, matchesHeader, matchesMetadata, matchesText } from "../matchers.ts";
import { allOf, anyOf, both, callerIsIn, firstOf, type Found } from "../rules/logic.ts";
import type { Facts } from "../rules/wording.ts";

/** What a wildcard of a path template takes. */
const WILD = /^[\w.~%!$&'()*+,;:@=-]*$/;

/** `*` is one segment, and `**`, which is the last operator, any number of them. */
function fitsTemplate(template: string, path: string): boolean {
  if (/[{}]|[^/*]\*|\*[^/*]/.test(template)) throw new Undecidable(`the path template ${template} is not evaluated`);
  const [wanted, found] = [template.split("/"), path.split("/")];
  const [spread, spare] = [wanted.indexOf("**"), found.length - wanted.length];
  if (spread < 0 ? spare !== 0 : spare < 0) return false;
  return found.every((segment, at) => {
    const own = wanted[spread < 0 || at <= spread ? at : Math.max(spread, at - spare)];
    return own === "**" ? WILD.test(segment) : own === "*" ? segment !== "" && WILD.test(segment) : own === segment;
  });
}

const pathOf = cached(({ headers }: Facts): string | undefined => {
  const path = headers && headerOf(headers, ":path");
  return path === undefined ? undefined : withoutQuery(path);
});

export function permits(permission: Permission, facts: Facts): boolean {
  const { andRules, orRules, notRule, header, urlPath, uriTemplate, metadata } = understood(permission);
  const { destinationIp, destinationPort, requestedServerName } = permission;
  const { destination, serverName = "" } = facts.connection;
  if (andRules) return allOf(andRules.rules, (each) => permits(each, facts));
  if (orRules) return anyOf(orRules.rules, (each) => permits(each, facts));
  if (notRule) return !permits(notRule, facts);
  if (header) return matchesHeader(header, facts.headers ?? {});
  if (metadata) return matchesMetadata(metadata, facts.metadata);
  if (destinationIp) return isInBlock(destinationIp, destination.address);
  if (destinationPort !== undefined) return destinationPort === destination.port;
  if (requestedServerName) return matchesText(requestedServerName, serverName);
  if (!urlPath && !uriTemplate) return permission.any === true;
  const path = pathOf(facts);
  if (path === undefined) return false;
  if (urlPath) return matchesText(urlPath.path!, path);
  return fitsTemplate(unpack(UriTemplateMatchConfigSchema, uriTemplate?.typedConfig)?.pathTemplate ?? "", path);
}

function hasState(matcher: FilterStateMatcher, { filterState }: Facts): boolean {
  const { key, stringMatch, addressMatch } = understood(matcher);
  if (!Object.hasOwn(filterState, key)) return false;
  const value = filterState[key]!;
  if (stringMatch) return matchesText(stringMatch, value);
  return anyOf(addressMatch?.ranges ?? [], (range) => callerIsIn(range, value));
}

export function identifies(principal: Principal, facts: Facts): boolean {
  const { andIds, orIds, notId, authenticated, header, metadata, directRemoteIp, remoteIp, filterState } =
    understood(principal);
  const { tls, source } = facts.connection;
  if (andIds) return allOf(andIds.ids, (each) => identifies(each, facts));
  if (orIds) return anyOf(orIds.ids, (each) => identifies(each, facts));
  if (notId) return !identifies(notId, facts);
  if (header) return matchesHeader(header, facts.headers ?? {});
  if (metadata) return matchesMetadata(metadata, facts.metadata);
  if (directRemoteIp) return callerIsIn(directRemoteIp, source);
  if (remoteIp) return callerIsIn(remoteIp, facts.remoteAddress);
  if (filterState) return hasState(filterState, facts);
  if (!authenticated) return principal.any === true;
  const { principalName } = authenticated;
  return tls !== undefined && (!principalName || matchesText(principalName, tls.peer ?? ""));
}

const namesOf = cached((policies: RBAC["policies"]) => Object.keys(policies).toSorted(compareText));

/** Envoy tries policies in the order of their names, and reports the first that matches. */
export const matchingPolicy = ({ policies }: RBAC, facts: Facts): Found<string> | undefined =>
  firstOf(namesOf(policies), (name) =>
    both(
      () => anyOf(policies[name]!.permissions, (each) => permits(each, facts)),
      () => anyOf(policies[name]!.principals, (each) => identifies(each, facts)),
      // A patched-in CEL condition only narrows a policy.
      () => Boolean(understood(policies[name]!)),
    ),
  );
