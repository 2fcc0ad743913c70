/** The console's static files. They hold nothing of any mesh, so they are all of it that needs no token. */

const TYPES: Readonly<Record<string, string>> = {
  html: "text/html",
  js: "text/javascript",
  css: "text/css",
  svg: "image/svg+xml",
};

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy allowed, the browser refuses to turn any string into markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-cache",
};

export const CONSOLE_PATH = "/console/";

export function isForShell({ method, url }: Request): boolean {
  return (method === "GET" || method === "HEAD") && /^\/(console(\/.*)?)?$/.test(new URL(url).pathname);
}

/** Answers a request that `isForShell`. */
export async function shell(request: Request): Promise<Response> {
  const { pathname } = new URL(request.url);
  // Relative, so that it holds behind a proxy that adds a prefix.
  if (!pathname.startsWith(CONSOLE_PATH)) return new Response(null, { status: 302, headers: { location: "console/" } });
  const { FILES, VERSION } = await import("./built.js");
  const name = pathname.slice(CONSOLE_PATH.length) || "index.html";
  if (!Object.hasOwn(FILES, name)) return new Response("not found\n", { status: 404, headers: HEADERS });
  const etag = `"${VERSION}"`;
  const headers = { ...HEADERS, etag, "content-type": `${TYPES[name.split(".")[1]!]}; charset=utf-8` };
  const isFresh = request.headers.get("if-none-match")?.includes(etag);
  return isFresh ? new Response(null, { status: 304, headers }) : new Response(FILES[name], { headers });
}
