import {
  JwtAuthenticationSchema,
  type JwtProviderSchema,
  type JwtRequirementSchema,
} from "../../gen/envoy/extensions/filters/http/jwt_authn/v3/jwt_authn_pb.ts";
import { derive } from "../../graph/graph.ts";
import type { PublicKeys } from "../../model/jwks.ts";
import type { JwtRule } from "../../model/jwt.ts";
import { jwtRulesOf, keysOf } from "../../resolve/jwt.ts";
import type { Mesh } from "../../resolve/mesh.ts";
import { type Extension, extension, type Init } from "../encoding.ts";

type Requirement = Init<typeof JwtRequirementSchema>;

/** Envoy refuses an empty key set. This point's x is the SHA-256 of "nobody", so no one has its private key. */
const NOBODYS_KEY = JSON.stringify({
  kty: "EC",
  crv: "P-256",
  x: "Y4KzzIgUErd7_K7tAmABwA2eMCXmbCD25-kvB5hRRio",
  y: "zjsi3SLhgazDHIRUBUs2igvb3wh1P8T0x5fsQRNmZlc",
});

const provider = (rule: JwtRule, keys: PublicKeys, clearRouteCache: boolean): Init<typeof JwtProviderSchema> => ({
  issuer: rule.issuer,
  audiences: [...rule.audiences],
  localJwks: { inlineString: `{"keys":[${keys.join(",") || NOBODYS_KEY}]}` },
  fromHeaders: rule.headers.map(({ name, prefix }) => ({ name, valuePrefix: prefix })),
  fromParams: [...rule.parameters],
  fromCookies: [...rule.cookies],
  forward: rule.forwardToken,
  forwardPayloadHeader: rule.payloadHeader,
  claimToHeaders: rule.claimHeaders.map(({ header, claim }) => ({ headerName: header, claimName: claim })),
  clearRouteCache,
  payloadInMetadata: "payload",
  normalizePayloadInMetadata: { spaceDelimitedClaims: [...rule.listClaims] },
});

const providerName = (index: number): string => `origins-${index}`;
const valid = (index: number): Requirement => ({ providerName: providerName(index) });
const anyOf = (...requirements: Requirement[]): Requirement => ({ requiresAny: { requirements } });

function requirement(rules: readonly JwtRule[]): Requirement {
  const each = rules.map(({ required }, index) =>
    required ? valid(index) : anyOf(valid(index), { allowMissing: {} }),
  );
  if (each.length === 1) return each[0]!;
  const all: Requirement = { requiresAll: { requirements: each } };
  // Rules may look in the same place, where a token that suits one fails the others. So one valid token is enough.
  return rules.some(({ required }) => required) ? all : anyOf(...rules.map((_, index) => valid(index)), all);
}

/** The filter that verifies tokens for these policies, or none if they have no rule. A gateway `reroutes` by claims. */
export const jwtFilters = derive((mesh: Mesh, policies: readonly string[], reroutes?: boolean): Extension[] => {
  const rules = jwtRulesOf(mesh, policies).map(({ rule }) => rule);
  if (rules.length === 0) return [];
  const providers = rules.map(
    (rule, index) => [providerName(index), provider(rule, keysOf(mesh, rule), reroutes ?? false)] as const,
  );
  return [
    extension("envoy.filters.http.jwt_authn", JwtAuthenticationSchema, {
      providers: Object.fromEntries(providers),
      rules: [{ match: { prefix: "/" }, requires: requirement(rules) }],
      bypassCorsPreflight: true,
    }),
  ];
});
