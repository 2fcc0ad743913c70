/** What one provider of jwt_authn makes of a token's claims. */
import type { JsonObject, JsonValue } from "@bufbuild/protobuf";
import type { JwtProvider } from "../../gen/envoy/extensions/filters/http/jwt_authn/v3/jwt_authn_pb.ts";
import { type Headers, valuesOf, withHeader } from "../connection.ts";
import { metadataValue } from "../matchers.ts";
import { listed } from "../rules/wording.ts";
import { encodedJson } from "./tokens.ts";

export interface Refusal {
  readonly type: "missing" | "malformed" | "issuer" | "audience" | "keyless" | "unchecked";
  readonly why: string;
}

/** Envoy compares audiences without a scheme or a last slash. */
const bare = (audience: string) => audience.replace(/^https?:\/\//, "").replace(/\/$/, "");

const oneOf = (values: readonly string[]) => `${values.length > 1 ? "one of " : ""}${listed(values)}`;

/** `issuers` are those of all the proxy's providers. */
export function refusalOf(
  { issuer, audiences }: JwtProvider,
  claims: JsonObject | undefined,
  issuers: readonly string[],
): Refusal | undefined {
  if (!claims) return { type: "malformed", why: "the token is not a JWT" };
  const { iss = "", sub = "", aud = [] } = claims;
  const own = [aud].flat().filter((each) => typeof each === "string");
  if (typeof iss !== "string" || typeof sub !== "string" || own.length < [aud].flat().length) {
    return { type: "malformed", why: "the token's iss, sub and aud must be strings" };
  }
  if (issuer !== "" && iss !== issuer) {
    return {
      type: "issuer",
      why: `the token's issuer is ${iss || "absent"}, not ${issuers.includes(iss) ? issuer : oneOf(issuers)}`,
    };
  }
  if (audiences.length === 0 || own.some((each) => audiences.map(bare).includes(bare(each)))) return undefined;
  return { type: "audience", why: `the token's audience is ${listed(own) || "absent"}, not ${oneOf(audiences)}` };
}

/** The claims as later filters see them. */
export function payloadOf({ normalizePayloadInMetadata: normal }: JwtProvider, claims: JsonObject): JsonObject {
  const split = (name: string, value: JsonValue) =>
    typeof value === "string" && normal?.spaceDelimitedClaims.includes(name) ? value.split(" ").filter(Boolean) : value;
  return Object.fromEntries(Object.entries(claims).map(([name, value]) => [name, split(name, value)]));
}

/** No client may send the headers that a provider sets. */
export const withoutOutputs = (providers: readonly JwtProvider[], headers: Headers): Headers =>
  providers
    .flatMap((it) => [it.forwardPayloadHeader, ...it.claimToHeaders.map(({ headerName }) => headerName)])
    .reduce((rest, name) => withHeader(rest, name), headers);

function headerValue(claim: JsonValue | undefined): string {
  if (claim === undefined || claim === null) return "";
  return typeof claim === "object" ? encodedJson(claim, "std") : String(claim);
}

export function withOutputs(provider: JwtProvider, claims: JsonObject, headers: Headers): Headers {
  const copied = provider.claimToHeaders.map(
    ({ headerName, claimName }) =>
      [headerName, headerValue(metadataValue({ claims }, ["claims", ...claimName.split(".")]))] as const,
  );
  return [[provider.forwardPayloadHeader, encodedJson(claims, "url")] as const, ...copied]
    .filter(([name, value]) => name !== "" && value !== "")
    .reduce(
      (all, [name, value]) => withHeader(all, name, ...(valuesOf(all, name.toLowerCase()) ?? []), value),
      headers,
    );
}
