/** Envoy's matchers. Each throws `Undecidable` at a field that it does not know. */
import type { JsonValue } from "@bufbuild/protobuf";
import { RE2JS } from "re2js";
import { ipBytes } from "../base/ip.ts";
import { isRecord } from "../base/records.ts";
import type { HeaderMatcher } from "../gen/envoy/config/route/v3/route_pb.ts";
import type { MetadataMatcher, StringMatcher, ValueMatcher } from "../gen/envoy/type/matcher/v3/matcher_pb.ts";
import { type Headers, linesOf, type Metadata, UNKNOWABLE } from "./connection.ts";
import { Undecidable, understood } from "./decoding.ts";

const compiled = new WeakMap<object, RE2JS>();

export function regexOf(matcher: { readonly regex: string }): RE2JS {
  let regex = compiled.get(matcher);
  if (!regex) compiled.set(matcher, (regex = RE2JS.compile(matcher.regex)));
  return regex;
}

/** Envoy folds the case of ASCII alone. */
export const lowerAscii = (text: string): string => text.replaceAll(/[A-Z]+/g, (upper) => upper.toLowerCase());

const asItIs = (text: string): string => text;

export function matchesText(matcher: StringMatcher, text: string): boolean {
  const { exact, prefix, suffix, safeRegex, ignoreCase } = understood(matcher);
  if (safeRegex) return regexOf(safeRegex).matches(text);
  const fold = ignoreCase ? lowerAscii : asItIs;
  if (prefix !== undefined) return fold(text).startsWith(fold(prefix));
  if (suffix !== undefined) return fold(text).endsWith(fold(suffix));
  return fold(text) === fold(exact ?? "");
}

export function matchesHeader(matcher: HeaderMatcher, headers: Headers): boolean {
  const { name, stringMatch, presentMatch = true, invertMatch, treatMissingHeaderAsEmpty } = understood(matcher);
  const lines = linesOf(headers, name) ?? (treatMissingHeaderAsEmpty ? [""] : undefined);
  if (!stringMatch) return ((lines !== undefined) === presentMatch) !== invertMatch;
  if (lines?.some((line) => line.includes(UNKNOWABLE))) {
    throw new Undecidable(`only the running proxy knows the value of the header ${name}`);
  }
  // Even an inverted match fails on a header that is absent.
  return lines !== undefined && lines.some((line) => matchesText(stringMatch, line)) !== invertMatch;
}

function matchesValue(matcher: ValueMatcher, value: JsonValue | undefined): boolean {
  const { stringMatch, listMatch, orMatch } = understood(matcher);
  if (orMatch) return orMatch.valueMatchers.some((each) => matchesValue(each, value));
  if (listMatch) return Array.isArray(value) && value.some((item) => matchesValue(listMatch.oneOf!, item));
  return stringMatch !== undefined && typeof value === "string" && matchesText(stringMatch, value);
}

export function metadataValue(metadata: Metadata, keys: readonly string[]): JsonValue | undefined {
  const below = (value: unknown, key: string) =>
    isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  return keys.reduce<unknown>(below, metadata) as JsonValue | undefined;
}

export function matchesMetadata({ filter, path, value, invert }: MetadataMatcher, metadata: Metadata): boolean {
  return matchesValue(value!, metadataValue(metadata, [filter, ...path.map(({ key = "" }) => key)])) !== invert;
}

export interface Range {
  readonly addressPrefix: string;
  readonly prefixLen?: number | undefined;
}

export function isInRange({ addressPrefix, prefixLen = 0 }: Range, address: string): boolean {
  const [block, own] = [ipBytes(addressPrefix), ipBytes(address)];
  const differs = (byte: number, at: number) => (byte ^ own[at]!) >> Math.min(8, Math.max(0, (at + 1) * 8 - prefixLen));
  return block.length === own.length && !block.some(differs);
}

/** Where offline tools put the addresses that they make up for pods and Services. */
export const isPlaceholder = (address: string): boolean => /^(?:24[4-9]|25[01])\./.test(address);

/** As `isInRange`, for a range that a user wrote with real addresses in mind. */
export function isInBlock(range: Range, address: string): boolean {
  if (isPlaceholder(address) && range.prefixLen && !isPlaceholder(range.addressPrefix)) {
    const block = `${range.addressPrefix}/${range.prefixLen}`;
    throw new Undecidable(`the inputs do not say whether a pod's or a Service's address is in ${block}`);
  }
  return isInRange(range, address);
}
