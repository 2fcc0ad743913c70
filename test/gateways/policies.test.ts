import { expect, test } from "vitest";
import { planeOf, pod } from "../support/mesh.ts";
import { EDGE, gateway, sentTo, server } from "./support.ts";

const GROUP = "gateway.networking.k8s.io";

function json(apiVersion, kind, id, spec) {
  const [namespace, name] = id.split("/");
  return JSON.stringify({ apiVersion, kind, metadata: { namespace, name }, spec });
}

const deny = (id, attachment) =>
  json("security.istio.io/v1", "AuthorizationPolicy", id, { action: "DENY", rules: [{}], ...attachment });
const targeting = (kind, name) => ({ targetRefs: [{ group: GROUP, kind, name }] });

function enforced(root, labels, policies) {
  const { listeners } = sentTo(
    planeOf([
      json("v1", "ConfigMap", "istio-system/istio").replace(/}$/, `,"data":{"mesh":"rootNamespace: ${root}"}}`),
      pod(EDGE, "10.1.0.9", `istio: ingressgateway, ${labels}`),
      json(`${GROUP}/v1`, "Gateway", "istio-system/front", {
        gatewayClassName: "istio",
        listeners: [{ name: "web", port: 81, protocol: "HTTP" }],
      }),
      gateway("shop/gw", server("HTTP", 80, "*")),
      ...policies,
    ]),
  );
  return Array.from(
    JSON.stringify(listeners["0.0.0.0_80"]).matchAll(/policy\[([\w-]+)\]/g),
    ([, name]) => name,
  ).toSorted();
}

const POLICIES = [
  deny("istio-system/selector", { selector: { matchLabels: { istio: "ingressgateway" } } }),
  deny("root/everyone", {}),
  deny("istio-system/gateway", targeting("Gateway", "front")),
  deny("root/class", targeting("GatewayClass", "istio")),
  deny("istio-system/other-gateway", targeting("Gateway", "back")),
  deny("root/foreign-gateway", targeting("Gateway", "front")),
  deny("root/other-class", targeting("GatewayClass", "istio-waypoint")),
  deny("istio-system/class-outside-root", targeting("GatewayClass", "istio")),
  deny("shop/beside-the-gateway", {}),
];

test("a Gateway's pod has the policies that select or target it, and none that targets its class", () => {
  expect(enforced("root", `${GROUP}/gateway-name: front`, POLICIES)).toEqual(["everyone", "gateway", "selector"]);
});

test("any other gateway goes by selectors alone", () => {
  expect(enforced("root", "", POLICIES)).toEqual(["everyone", "selector"]);
});
