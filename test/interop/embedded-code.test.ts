import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { snapshotToJson } from "../../core/index.ts";
import { read } from "../ingest/read.ts";
import { planeWith, proxyOf, telemetry, trafficExtension } from "../telemetry/support.ts";
import { ENVOY } from "./harness/peers.ts";

const AS = {
  cel: (code) =>
    telemetry("shop/a", `accessLogging: [{ providers: [{ name: envoy }], filter: { expression: ${code} } }]`),
  lua: (code) => trafficExtension("shop/a", `lua: { inlineCode: ${code} }`),
};

/** Envoy's verdict on Luff's own listener, with the code in place of one that Luff accepts. It opens no socket. */
function envoyAccepts(language, code) {
  const harmless = language === "cel" ? "placeholder" : "--placeholder";
  const plane = planeWith("", AS[language](JSON.stringify(harmless)));
  const snapshot = plane.snapshot(proxyOf(plane, "shop/till", { build: "upstream", certificates: "none" }));
  const listeners = snapshotToJson(snapshot).listeners.filter(({ name }) => name === "virtualInbound");
  const config = JSON.stringify({ static_resources: { listeners } }).replaceAll(`"${harmless}"`, () =>
    JSON.stringify(code),
  );
  const { status } = spawnSync(ENVOY, ["--mode", "validate", "--config-yaml", config], { stdio: "ignore" });
  return status === 0;
}

test.each([
  [
    "cel",
    "!has(response.code) || response.code >= 400 && xds.cluster_name in ['a', 'b'] ? -1 < 2u : b'a' == 0x1F",
    true,
  ],
  ["cel", "request.path.matches(r'^/(healthz|api/v\\d+)') || contains(request.path, '''a''') // note", true],
  ["cel", "request.duration > duration('1s') && request.time.getHours('UTC') == size({'a': 1.5e3})", true],
  ["cel", "re.extract(request.path, '(a)', 'b') == dyn(null)", true],
  ["cel", Array(60).fill("response.code == 1").join(" || "), true],
  ["cel", "string(response.code) == '200'", false],
  ["cel", "[1].exists(x, x > 1)", false],
  ["cel", "size(a, b)", false],
  ["cel", "has(a['b'])", false],
  ["cel", "a.?b", false],
  ["cel", "a.matches('[')", false],
  ["cel", "a.matches('a{200}')", false],
  ["cel", "a.matches('.{13}')", false],
  ["cel", "a.matches('.{11}')", true],
  ["cel", "a.matches('[^/]{13}')", false],
  ["cel", "a.matches('^/users/[^/]+/orders/[a-f0-9]{24}$')", true],
  ["cel", "a.matches(r'\\w{33}')", false],
  ["cel", "a.matches(r'\\pL')", false],
  ["cel", "a.matches('⛵{33}')", false],
  ["cel", `a${".b".repeat(40)}`, false],
  ["cel", `${"(".repeat(40)}a${")".repeat(40)}`, false],
  ["cel", "99999999999999999999 > 1", false],
  ["lua", "local é = 1LL + 0x10 for i = 1, 2 do goto next ::next:: end local s = [==[⛵]==] .. '\\u{26f5}'", true],
  ["lua", "a = 1 // 2 +", false],
  ["lua", "function f() goto nowhere end", false],
  ["lua", "function f() break end", false],
  ["lua", "a = '\\q'", false],
])("Luff and Envoy agree on %s: %s", (language, code, valid) => {
  expect(envoyAccepts(language, code)).toBe(valid);
  expect(read(AS[language](JSON.stringify(code))).errors.length === 0).toBe(valid);
});
