import { ControlPlane, formatDiagnostic } from "../../core/index.ts";
import { pod, service } from "../support/mesh.ts";

const GROUPS = {
  AuthorizationPolicy: "security.istio.io/v1",
  RequestAuthentication: "security.istio.io/v1",
  PeerAuthentication: "security.istio.io/v1",
  EnvoyFilter: "networking.istio.io/v1alpha3",
  WasmPlugin: "extensions.istio.io/v1alpha1",
};

/** `spec` is YAML in block style, and starts at line 5. */
export function resource(kind, id, spec, metadata = "") {
  const [namespace, name] = id.split("/");
  const head = `apiVersion: ${GROUPS[kind] ?? "networking.istio.io/v1"}\nkind: ${kind}`;
  const body = spec.replace(/^\n/, "").replaceAll(/^/gm, "  ");
  return `${head}\nmetadata: { name: ${name}, namespace: ${namespace}, ${metadata} }\nspec:\n${body}`;
}

export const policy = (name, spec, metadata = "") => resource("AuthorizationPolicy", `shop/${name}`, spec, metadata);

export const account = (name, rest = "") => ({
  spec: `serviceAccountName: ${name}, containers: [{ name: app }], ${rest}`,
});

export const PORTS = "{ name: http, port: 80, targetPort: 8080 }, { name: tcp, port: 90, targetPort: 9090 }";

export const SHOP = [
  pod("shop/web", "10.1.0.1", "app: web", account("web")),
  pod("bank/teller", "10.2.0.1", "app: teller", account("teller")),
  pod("shop/till", "10.1.0.2", "app: till", account("till")),
  service("shop/till", "10.96.0.2", PORTS),
];

/** Each of `resources` is a file of its own, named after its index. Gives a function that explains a request. */
export function explaining(cast, resources, change = {}) {
  const plane = new ControlPlane({ offline: true });
  const files = [
    { name: "cast.yaml", text: cast.join("\n---\n") },
    ...resources.map((text, at) => ({ name: `${at}.yaml`, text })),
  ];
  const { accepted, diagnostics } = plane.applyText(files, change);
  if (!accepted) throw new Error(diagnostics.map(formatDiagnostic).join("\n"));
  return (request = {}) => {
    const explanation = plane.explain({ from: "shop/web", url: "http://till.shop/", ...request });
    const { verdict, status, steps } = explanation;
    return {
      ...explanation,
      outcome: `${verdict}${status ? ` ${status}` : ""}`,
      last: steps.findLast((it) => it.verdict),
    };
  };
}

export const place = ({ file, line, field }) => `${file}:${line}${field ? ` ${field}` : ""}`;

/** The steps of one stage, each with where it is written. */
export const said = ({ steps }, wanted) =>
  steps
    .filter(({ stage }) => stage === wanted)
    .map(({ decision, source }) => (source ? `${decision} (${place(source)})` : decision));
