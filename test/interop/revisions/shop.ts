/** The mesh that is moved: an application in each of three namespaces, and one of each thing that istiod writes to. */
import { API, entry, ingress, INGRESS_SERVICE, namespace, object, policy, rev, SYSTEM } from "./cluster.ts";
import { APP_PORT } from "./node.ts";

export const SPACES = ["old", "new", "shop"];
export const GATE_PORT = 8080;

function application(app: string) {
  const pod = { serviceAccountName: app, containers: [{ name: "app", image: "echo" }] };
  const template = { metadata: { labels: { app } }, spec: pod };
  const path = `${app}/${app}`;
  return [
    namespace(app, app === "old" ? rev("default") : { "istio-injection": "enabled" }),
    object("v1", "ServiceAccount", path),
    object("v1", "Service", path, { spec: { selector: { app }, ports: [{ name: "http", port: APP_PORT }] } }),
    object("apps/v1", "Deployment", path, { spec: { selector: { matchLabels: { app } }, template } }),
  ];
}

export const MESH = [
  object("security.istio.io/v1", "PeerAuthentication", `${SYSTEM}/strict`, { spec: { mtls: { mode: "STRICT" } } }),
  ...SPACES.flatMap(application),
  policy("shop/no-deletes", { action: "DENY", rules: [{ to: [{ operation: { methods: ["DELETE"] } }] }] }),
  object(`${API}/v1`, "Gateway", "shop/gate", {
    spec: { gatewayClassName: "istio", listeners: [{ name: "web", port: GATE_PORT, protocol: "HTTP" }] },
  }),
  object(`${API}/v1`, "HTTPRoute", "shop/way", {
    spec: { parentRefs: [{ name: "gate" }], rules: [{ backendRefs: [{ name: "shop", port: APP_PORT }] }] },
  }),
  entry("old/far"),
  INGRESS_SERVICE,
  ingress("old/door"),
];
