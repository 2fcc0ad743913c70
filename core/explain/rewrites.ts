/** What a route makes of a request's path, and where it redirects. */
import {
  type RedirectAction,
  RedirectAction_RedirectResponseCode as Code,
  type RouteMatch,
} from "../gen/envoy/config/route/v3/route_pb.ts";
import type { RegexMatchAndSubstitute } from "../gen/envoy/type/matcher/v3/matcher_pb.ts";
import { type End, headerOf, type Headers, withoutQuery } from "./connection.ts";
import { understood } from "./decoding.ts";
import { regexOf } from "./matchers.ts";
import { withoutPort } from "./routes.ts";

/** RE2's GlobalReplace, which skips an empty match where the last match ended. */
function replaced({ pattern, substitution }: RegexMatchAndSubstitute, text: string): string {
  const matcher = regexOf(pattern!).matcher(text);
  const group = (_: string, name: string) => (name === "\\" ? name : (matcher.group(Number(name)) ?? ""));
  let [result, end] = ["", -1];
  while (matcher.find()) {
    if (matcher.end() === end) continue;
    result += text.slice(Math.max(end, 0), matcher.start()) + substitution.replaceAll(/\\([\d\\])/g, group);
    end = matcher.end();
  }
  return result + text.slice(Math.max(end, 0));
}

interface Rewrites {
  readonly prefixRewrite?: string | undefined;
  readonly regexRewrite?: RegexMatchAndSubstitute | undefined;
}

export function rewrittenPath({ prefixRewrite, regexRewrite }: Rewrites, match: RouteMatch, target: string): string {
  const path = withoutQuery(target);
  if (prefixRewrite) return prefixRewrite + target.slice((match.prefix ?? match.pathSeparatedPrefix ?? path).length);
  return regexRewrite ? replaced(regexRewrite, path) + target.slice(path.length) : target;
}

const STATUSES: Readonly<Record<Code, number>> = {
  [Code.MOVED_PERMANENTLY]: 301,
  [Code.FOUND]: 302,
  [Code.SEE_OTHER]: 303,
  [Code.TEMPORARY_REDIRECT]: 307,
  [Code.PERMANENT_REDIRECT]: 308,
};

/** A port stays unless another is given, or it is the default of a scheme that the redirect leaves. */
function keptHost(authority: string, from: string, to: string, newPort: boolean): string {
  const implied = from !== to && authority.endsWith(from === "https" ? ":443" : ":80");
  return newPort || implied ? withoutPort(authority) : authority;
}

export function redirection(redirect: RedirectAction, match: RouteMatch, headers: Headers): End {
  const { schemeRedirect, hostRedirect, portRedirect, pathRedirect, responseCode } = understood(redirect);
  const [target = "", authority = "", from = "http"] = [":path", ":authority", "x-forwarded-proto"].map((name) =>
    headerOf(headers, name),
  );
  const scheme = schemeRedirect || from;
  const host = hostRedirect || keptHost(authority, from, scheme, portRedirect > 0);
  const query = pathRedirect?.includes("?") ? "" : target.slice(withoutQuery(target).length);
  const path = pathRedirect ? pathRedirect + query : rewrittenPath(redirect, match, target);
  const location = `${scheme}://${host}${portRedirect ? `:${portRedirect}` : ""}${path.replace(/^(?!\/|$)/, "/")}`;
  return { verdict: "redirected", status: STATUSES[responseCode], location };
}
