/** The values that a rule compares with. Each is read into the model's form, and is one that Envoy will load. */
import { type PathTemplate, type Pattern, toPattern } from "../../model/authorization.ts";
import { parsed } from "../schema/scalars.ts";
import type { Schema } from "../schema/structure.ts";

const valueThatIs = <T>(what: string, form: RegExp, read: (value: string) => T) =>
  parsed(what, (value) => (form.test(value) ? read(value) : undefined));

const TEXT = "a string that is not empty";

export const pattern = valueThatIs(TEXT, /./s, toPattern);

// These become regular expressions, whose size Envoy limits.
const NAME = "a string of 1 to 1024 characters";
export const principal: Schema<Pattern> = {
  ...valueThatIs(NAME, /^.{1,1024}$/s, toPattern),
  remark: (value) =>
    typeof value === "string" && value.startsWith("spiffe://")
      ? { severity: "warning", code: "no-effect", path: [], message: 'matches nobody; leave out "spiffe://"' }
      : undefined,
};
export const namespace = valueThatIs(NAME, /^.{1,1024}$/s, String);
export const trustDomain = valueThatIs(
  'a trust domain with no "/", which may start or end with "*"',
  /^(?:\*[^*/]{0,255}|[^*/]{1,255}\*?)$/,
  toPattern,
);

/** A bare name is in the policy's namespace. */
export const serviceAccount = (home: string) =>
  valueThatIs('"name" or "namespace/name", with no wildcard', /^(?=.{1,320}$)(?:[^*/]+\/)?[^*/]+$/s, (value) => {
    const slash = value.indexOf("/");
    return { namespace: slash < 0 ? home : value.slice(0, slash), name: value.slice(slash + 1) };
  });

export const port = parsed('a port number in quotes, such as "8080"', (value) =>
  /^\d+$/.test(value) && Number(value) <= 65_535 ? Number(value) : undefined,
);

const ANY: Pattern = { type: "present" };
const exactly = (value: string): Pattern => ({ type: "exact", value });

/** `ISSUER/SUBJECT`. An issuer is often a URL, so the last slash divides them. A wildcard may cover the slash. */
export const tokenPrincipal = valueThatIs(TEXT, /./s, (value) => {
  const whole = toPattern(value);
  const slash = value.lastIndexOf("/");
  if (slash < 0 && whole.type === "exact") return { issuer: whole, subject: exactly("") };
  if (slash < 0) return whole.type === "prefix" ? { issuer: whole, subject: ANY } : { issuer: ANY, subject: whole };
  const [issuer, subject] = [value.slice(0, slash), value.slice(slash + 1)];
  const start: Pattern = subject === "*" ? ANY : { type: "prefix", value: subject.slice(0, -1) };
  return {
    issuer: whole.type === "suffix" ? toPattern(issuer) : exactly(issuer),
    subject: whole.type === "prefix" ? start : exactly(subject),
  };
});

export const metadataValue = valueThatIs(TEXT, /./s, (value) => {
  const inList = value.startsWith("[") && value.endsWith("]");
  return { pattern: toPattern(inList ? value.replace(/^[[\]]+|(?<![[\]])[[\]]+$/g, "") : value), inList };
});

const SEGMENT = String.raw`/[-\w.~%!$&'()+,;:@=]+`;
const TEMPLATE = new RegExp(String.raw`^(?:${SEGMENT}|/\{\*\})*(?:/\{\*\*\}(?:${SEGMENT})*)?/?$`);
const MAX_TEMPLATE_LENGTH = 256;

export const path = parsed(
  'a path, or a template of 256 characters at most that starts with "/", has "{*}" and "{**}" as whole segments, ' +
    'no operator after "{**}", and no other "*" or brace',
  (written): Pattern | PathTemplate | undefined => {
    if (!/[{}]/.test(written)) return written === "" ? undefined : toPattern(written);
    const value = written.replace(/[{}]/g, "");
    return value.length <= MAX_TEMPLATE_LENGTH && TEMPLATE.test(written) ? { type: "template", value } : undefined;
  },
);
