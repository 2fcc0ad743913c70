/** A condition of an AuthorizationPolicy, in the words of whoever wrote it. */
import type { JsonValue } from "@bufbuild/protobuf";
import { type Cidr, isSingleAddress } from "../../base/ip.ts";
import type { Condition, PathTemplate, Pattern } from "../../model/authorization.ts";
import { type Connection, headerOf, type Headers, type Metadata, UNKNOWABLE, withoutQuery } from "../connection.ts";
import { metadataValue } from "../matchers.ts";

/** What a rule is held against. A connection has no headers. */
export interface Facts {
  readonly connection: Connection;
  readonly headers?: Headers;
  /** Whether the request came with a token, verified or not. */
  readonly hasToken?: boolean;
  /** The caller's SPIFFE id. */
  readonly peer: string | undefined;
  readonly remoteAddress: string;
  readonly metadata: Metadata;
  readonly filterState: Readonly<Record<string, string>>;
}

/** Where a verified token's claims are kept in metadata. */
export const PAYLOAD = ["envoy.filters.http.jwt_authn", "payload"];

export function namesIn(peer: string | undefined) {
  const principal = peer?.replace(/^spiffe:\/\//, "");
  const [domain, , namespace, , account] = principal?.split("/") ?? [];
  return { principal, domain, namespace, account };
}

function patternText(pattern: Pattern | PathTemplate): string {
  if (pattern.type === "present") return "*";
  const { type, value } = pattern;
  if (type === "template") return value.replaceAll(/\*+/g, "{$&}");
  return type === "prefix" ? `${value}*` : type === "suffix" ? `*${value}` : value;
}

const blockText = (block: Cidr) => (isSingleAddress(block) ? block.address : `${block.address}/${block.prefixLength}`);

function tokenText({ issuer, subject }: { issuer: Pattern; subject: Pattern }): string {
  if (issuer.type === "present" && subject.type !== "exact") return patternText(subject);
  return issuer.type === "prefix" ? patternText(issuer) : `${patternText(issuer)}/${patternText(subject)}`;
}

function writtenValues(condition: Condition): readonly string[] {
  switch (condition.attribute) {
    case "namespace":
    case "port":
      return condition.anyOf.map(String);
    case "service-account":
      return condition.anyOf.map(({ namespace, name }) => `${namespace}/${name}`);
    case "source-ip":
    case "remote-ip":
    case "destination-ip":
      return condition.anyOf.map(blockText);
    case "token-principal":
      return condition.anyOf.map(tokenText);
    case "filter-metadata":
      return condition.anyOf.map(({ pattern }) => patternText(pattern));
    default:
      return condition.anyOf.map(patternText);
  }
}

/** Each attribute's name in a sentence, and its field in `from` or `to` if it has one. */
const NAMES: Readonly<Record<Condition["attribute"], readonly [name: string, field?: string]>> = {
  principal: ["principal", "principals"],
  "trust-domain": ["trust domain", "trustDomains"],
  namespace: ["namespace", "namespaces"],
  "service-account": ["service account", "serviceAccounts"],
  "source-ip": ["source address", "ipBlocks"],
  "remote-ip": ["remote address", "remoteIpBlocks"],
  "token-principal": ["request principal", "requestPrincipals"],
  claim: ["claim"],
  header: ["header"],
  host: ["host", "hosts"],
  method: ["method", "methods"],
  path: ["path", "paths"],
  port: ["port", "ports"],
  "server-name": ["server name"],
  "destination-ip": ["destination address"],
  "filter-metadata": ["metadata"],
};

export function attributeName(condition: Condition): string {
  const [name] = NAMES[condition.attribute];
  if (condition.attribute === "claim") return `${name} ${condition.path.join(".")}`;
  if (condition.attribute === "header") return `${name} ${condition.name}`;
  return condition.attribute === "filter-metadata" ? `${name} ${condition.filter}[${condition.key}]` : name;
}

/** Its field within a rule. `entry` is its `from[N].source` or `to[N].operation`. */
export function fieldOf({ attribute, negated, when }: Condition, entry: string): string {
  if (when !== undefined) return `when[${when}].${negated ? "notValues" : "values"}`;
  const [, field = ""] = NAMES[attribute];
  return `${entry}.${negated ? `not${field.charAt(0).toUpperCase()}${field.slice(1)}` : field}`;
}

const valueText = (value: JsonValue | undefined): string | undefined =>
  value === undefined || typeof value === "string" ? value : JSON.stringify(value);

/** Credentials are left out, since an explanation is pasted into reviews and logs. */
const isUnshown = (name: string, value: string) =>
  /^(?:(?:proxy-)?authorization|cookie)$/i.test(name) || value.includes(UNKNOWABLE);

/** What the request has for an attribute, or else why it has nothing. */
function actual(condition: Condition, facts: Facts): string | { readonly lack: string } {
  const { connection, headers = {}, metadata } = facts;
  const { principal, domain, namespace, account } = namesIn(facts.peer);
  const anonymous = { lack: "the caller did not use mutual TLS" };
  const claim = (...path: readonly string[]) => metadataValue(metadata, [...PAYLOAD, ...path]);
  const unverified = facts.hasToken ? "no RequestAuthentication verified the token here" : "no token was verified here";
  const unclaimed = { lack: claim() ? "the token lacks it" : unverified };
  switch (condition.attribute) {
    case "principal":
      return principal ?? anonymous;
    case "trust-domain":
      return domain ?? anonymous;
    case "namespace":
      return namespace ?? anonymous;
    case "service-account":
      return account === undefined ? anonymous : `${namespace}/${account}`;
    case "source-ip":
      return connection.source;
    case "remote-ip":
      return facts.remoteAddress;
    case "destination-ip":
      return connection.destination.address;
    case "port":
      return `${connection.destination.port}`;
    case "server-name":
      return connection.serverName ?? { lack: "the connection names none" };
    case "token-principal":
      return claim() ? `${valueText(claim("iss")) ?? ""}/${valueText(claim("sub")) ?? ""}` : unclaimed;
    case "claim": {
      const value = claim(...condition.path);
      const isComparable = value === undefined || typeof value === "string" || Array.isArray(value);
      return isComparable ? (valueText(value) ?? unclaimed) : `${valueText(value)} (only strings can match)`;
    }
    case "header": {
      const value = headerOf(headers, condition.name);
      return value && isUnshown(condition.name, value) ? "set" : (value ?? { lack: "the request lacks it" });
    }
    case "host":
      return headerOf(headers, ":authority") ?? "";
    case "method":
      return headerOf(headers, ":method") ?? "";
    case "path":
      return withoutQuery(headerOf(headers, ":path") ?? "");
    case "filter-metadata":
      return valueText(metadataValue(metadata, [condition.filter, condition.key])) ?? { lack: "no filter set it" };
  }
}

const MAX_LISTED = 8;

export function listed(values: readonly string[]): string {
  const more = values.length - MAX_LISTED;
  return values.slice(0, MAX_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** Such as `method is POST, not one of GET, HEAD`. */
export function failureOf(condition: Condition, facts: Facts): string {
  const [name, values, found] = [attributeName(condition), writtenValues(condition), actual(condition, facts)];
  const wanted = values.length > 1 ? `one of ${listed(values)}` : listed(values);
  if (typeof found !== "string") return `${name} must be ${wanted === "*" ? "present" : wanted}, but ${found.lack}`;
  const has = `${name} is ${found === "" ? "empty" : found}`;
  return condition.negated ? `${has}, and must not be ${wanted}` : `${has}, not ${wanted}`;
}
