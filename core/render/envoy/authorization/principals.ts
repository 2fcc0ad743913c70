import type { PrincipalSchema } from "../../../gen/envoy/config/rbac/v3/rbac_pb.ts";
import type { Alternative, CallerCondition, Pattern } from "../../../model/authorization.ts";
import type { Init } from "../../encoding.ts";
import { PEER_ADDRESS, PEER_PRINCIPAL } from "../hbone/names.ts";
import {
  anyValue,
  cidrRange,
  headerMatcher,
  listHolding,
  literal,
  metadataAt,
  regex,
  type Text,
  textMatcher,
  textValue,
} from "./patterns.ts";

type Principal = Init<typeof PrincipalSchema>;

const SCHEME = "spiffe://";

function principalName(pattern: Pattern): Text {
  if (pattern.type === "present") return textMatcher(pattern);
  if (pattern.type === "suffix") return regex(`${SCHEME}.*${literal(pattern.value)}`);
  return textMatcher({ ...pattern, value: SCHEME + pattern.value });
}

function inTrustDomain(pattern: Pattern): Text {
  if (pattern.type === "present") return { prefix: SCHEME };
  if (pattern.type === "exact") return { prefix: `${SCHEME}${pattern.value}/` };
  const known = literal(pattern.value);
  return regex(`${SCHEME}${pattern.type === "prefix" ? `${known}[^/]*` : `[^/]*${known}`}/.*`);
}

const inNamespace = (glob: string) => regex(`.*/ns/${glob.split("*").map(literal).join(".*")}/.*`);

/** Other issuers of SPIFFE names put further segments around Istio's two. */
const asAccount = ({ namespace, name }: { namespace: string; name: string }) =>
  regex(`${SCHEME}.+/ns/${literal(namespace)}/(.+/|)sa/${literal(name)}(/.+)?`);

const anyId = (ids: Principal[]): Principal => ({ orIds: { ids } });

/** A tunnel's TLS ends at another listener, which hands on its peer's name. */
const peerNamed = (name: Text, tunnelled: boolean): Principal =>
  tunnelled ? { filterState: { key: PEER_PRINCIPAL, stringMatch: name } } : { authenticated: { principalName: name } };

/** The direct peer of a connection out of a tunnel is an internal listener's, which has no IP address. */
const peerWithin = (range: ReturnType<typeof cidrRange>, tunnelled: boolean): Principal =>
  tunnelled ? { filterState: { key: PEER_ADDRESS, addressMatch: { ranges: [range] } } } : { directRemoteIp: range };

const claim = (path: readonly string[], value: ReturnType<typeof textValue>): Principal => ({
  metadata: metadataAt("envoy.filters.http.jwt_authn", ["payload", ...path], value),
});

function matching(condition: CallerCondition, tunnelled: boolean): Principal {
  const anyPeer = (names: Text[]) => anyId(names.map((name) => peerNamed(name, tunnelled)));
  switch (condition.attribute) {
    case "principal":
      return anyPeer(condition.anyOf.map(principalName));
    case "trust-domain":
      return anyPeer(condition.anyOf.map(inTrustDomain));
    case "namespace":
      return anyPeer(condition.anyOf.map(inNamespace));
    case "service-account":
      return anyPeer(condition.anyOf.map(asAccount));
    case "source-ip":
      return anyId(condition.anyOf.map((block) => peerWithin(cidrRange(block), tunnelled)));
    case "remote-ip":
      return anyId(condition.anyOf.map((block) => ({ remoteIp: cidrRange(block) })));
    case "header":
      return anyId(condition.anyOf.map((pattern) => ({ header: headerMatcher(condition.name, pattern) })));
    case "claim": {
      const value = anyValue(condition.anyOf.map(textValue));
      return claim(condition.path, anyValue([listHolding(value), value]));
    }
    case "token-principal": {
      const tokens = condition.anyOf.map(({ issuer, subject }) => ({
        andIds: { ids: [claim(["iss"], textValue(issuer)), claim(["sub"], textValue(subject))] },
      }));
      return tokens.length === 1 ? tokens[0]! : anyId(tokens);
    }
  }
}

export function principals(callers: readonly Alternative<CallerCondition>[], tunnelled = false): Principal[] {
  if (callers.length === 0) return [{ notId: { any: true } }];
  return callers.map(({ allOf }) => {
    const ids = allOf.map((it) => (it.negated ? { notId: matching(it, tunnelled) } : matching(it, tunnelled)));
    return { andIds: { ids: ids.length > 0 ? ids : [{ any: true }] } };
  });
}
