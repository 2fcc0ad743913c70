import { ControlPlane, formatDiagnostic } from "../../core/index.ts";
import { manifest } from "../support/mesh.ts";

export const deployment = (id, labels = "", account = id.split("/")[1]) =>
  manifest(
    "Deployment",
    id,
    `template: { metadata: { labels: { app: ${account}, ${labels} } }, spec: { serviceAccountName: ${account}, containers: [{ name: app }] } }`,
  );

export const service = (id) =>
  manifest("Service", id, `selector: { app: ${id.split("/")[1]} }, ports: [{ name: http, port: 80 }]`);

export const SHOP = [
  ...["shop/web", "shop/payments", "shop/cart", "ops/audit"].map((id) => deployment(id)),
  ...["shop/payments", "shop/cart"].map(service),
];

export const PAYMENTS = "payments.shop.svc.cluster.local";

/** Its `rules` start on line 8. */
export const policy = (rules, action = "ALLOW") => `apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: payments, namespace: shop }
spec:
  selector: { matchLabels: { app: payments } }
  action: ${action}
  rules:
${rules}`;

/** `methods` is on line 10. */
export const webMay = (methods) =>
  policy(`  - from: [{ source: { principals: [cluster.local/ns/shop/sa/web] } }]
    to: [{ operation: { paths: [/charge],
      methods: [${methods}] } }]`);

export const yaml = (manifests) => [manifests].flat().join("\n---\n");

function planeOf(base, name, manifests) {
  const plane = new ControlPlane({ offline: true });
  const { accepted, diagnostics } = plane.applyText([
    { name: "base.yaml", text: yaml(base) },
    { name, text: yaml(manifests) },
  ]);
  if (!accepted) throw new Error(diagnostics.map(formatDiagnostic).join("\n"));
  return plane;
}

export const planesOf = (old, next, base = SHOP) => [planeOf(base, "old.yaml", old), planeOf(base, "new.yaml", next)];

export function diffOf(old, next, base = SHOP, options = {}) {
  const [before, after] = planesOf(old, next, base);
  return before.diff(after, options);
}

/** A line for each changed outcome. */
export const linesOf = ({ outcomes }) =>
  outcomes.map(({ effect, callers, except, via, requests: [{ method, url }], before, after, cause }) => {
    const who = [callers, except && `but ${except}`, via && `via ${via}`].filter(Boolean).join(" ");
    const where = `${cause?.source.file}:${cause?.source.line}`;
    return `${effect}: ${who} ${method} ${url.replace(".svc.cluster.local", "")} ${before.verdict} → ${after.verdict} ${where}`;
  });
