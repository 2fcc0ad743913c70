/** What a connection manager does to a path before any filter or route sees it. */
import {
  type HttpConnectionManager,
  HttpConnectionManager_PathWithEscapedSlashesAction as Slashes,
} from "../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import { headerOf, type Headers, type Note, withHeader } from "../connection.ts";
import { type Effect, ending } from "./filter.ts";

const ESCAPED_SLASH = /%2f|%5c/gi;

function withoutDotSegments(path: string): string {
  const segments = path.split(/[/\\]/).slice(1);
  const kept: string[] = [];
  segments.forEach((segment, at) => {
    if (segment === "..") kept.pop();
    if (segment !== "." && segment !== "..") kept.push(segment);
    else if (at === segments.length - 1) kept.push("");
  });
  return `/${kept.join("/")}`;
}

function unescaped(escape: string): string {
  const character = String.fromCodePoint(Number.parseInt(escape.slice(1), 16));
  return /[\w.~-]/.test(character) ? character : escape;
}

/** RFC 3986's, as a browser does it. As some servers do, Envoy also takes `..;x` for `..`. */
const normalized = (path: string): string =>
  withoutDotSegments(
    path
      .replaceAll(/(\/\.\.?);[^/]*/g, "$1")
      .replaceAll(/%[\da-f]{2}/gi, unescaped)
      .replaceAll(/["<>^`{|}]/g, encodeURIComponent),
  );

const step = (decision: string): Note => ({ stage: "rewrite", decision });

export function withNormalPath(manager: HttpConnectionManager, headers: Headers): Effect<Headers> {
  const target = headerOf(headers, ":path");
  if (!target?.startsWith("/")) return {};
  const [, written = "", query = ""] = /^([^?]*)(.*)$/s.exec(target)!;
  const action = written.search(ESCAPED_SLASH) < 0 ? Slashes.KEEP_UNCHANGED : manager.pathWithEscapedSlashesAction;
  const refused = (why: string) => ending({ verdict: "denied", status: 400 }, step(`the path is refused: ${why}`));
  if (action === Slashes.REJECT_REQUEST) return refused("it has an escaped slash");
  if (manager.normalizePath && written.includes("%00")) return refused("it has an escaped NUL");
  const redirects = action === Slashes.UNESCAPE_AND_REDIRECT;
  let path = written;
  if (redirects || action === Slashes.UNESCAPE_AND_FORWARD) path = path.replaceAll(ESCAPED_SLASH, decodeURIComponent);
  if (manager.normalizePath) path = normalized(path);
  // Envoy keeps a first and a last slash, even with nothing between them.
  if (manager.mergeSlashes) path = /^\/{2,}$/.test(path) ? "//" : path.replaceAll(/\/{2,}/g, "/");
  if (redirects) {
    const end = { verdict: "redirected", status: 307, location: path + query } as const;
    return ending(end, step(`the path has an escaped slash, and is redirected to ${path}`));
  }
  if (path === written) return {};
  return {
    notes: [step(`path ${written} is normalized to ${path}`)],
    passed: withHeader(headers, ":path", path + query),
  };
}
