import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import * as fc from "fast-check";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { getQuickJS } from "quickjs-emscripten";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { toYaml } from "../../bench/manifests.ts";
import { parseManifests } from "../../core/index.ts";
import { openAds } from "../support/ads.ts";
import { SIDECARS } from "../support/arbitraries-names.ts";
import { oneCluster, TRAFFIC_KINDS } from "../support/arbitraries.ts";
import { Link } from "../support/envoy-model.ts";
import { CLUSTER_MESH } from "../support/fixed-credentials.ts";
import { player } from "./player.ts";

const MESHES = join(import.meta.dirname, "meshes");

/** Runs the scenario on the core's source, with modelled Envoys, and keeps each step for other runtimes to repeat. */
async function record() {
  const [steps, results, wakers] = [[], [], []];
  const play = player((id) => wakers[id]());
  const step = (...call) => {
    steps.push(call);
    results.push(play(call));
    return results.at(-1);
  };
  const plane = {
    openStream({ protocol, wake, identities }) {
      wakers.push(wake);
      const id = step("open", protocol, ...(identities ? [identities] : []));
      return {
        receive: (request) => step("receive", id, Buffer.from(request).toString("hex")),
        pull() {
          const hex = step("pull", id);
          return hex === null ? undefined : { parts: [Buffer.from(hex, "hex")] };
        },
        close: () => step("close", id),
      };
    },
  };

  const text = readFileSync(join(MESHES, "base.yaml"), "utf8");
  const links = ["delta", "sotw"].map((protocol) => new Link(plane, protocol, SIDECARS[0]));
  const load = (yaml) => {
    const { accepted } = step("load", yaml);
    const kinds = links.flatMap((link) => link.settle()).map(({ kind }) => kind);
    return accepted ? [...new Set(kinds)].toSorted((a, b) => a.localeCompare(b)).join() : "refused";
  };
  expect(load(text)).toBe("clusters,endpoints,listeners,routes");
  step("render", "shop", "pod-a");
  const explained = step("explain", { from: "shop/pod-a", url: "http://till/naïve?q", claims: { iss: "é" } });
  expect(explained.steps.map(({ source }) => source?.kind)).toContain("VirtualService");
  expect(load(`\uFEFF${text.replaceAll("\n", "\r\n")}`)).toBe("");
  expect(load(text.replace("hosts: [till]", "hots: [till]"))).toBe("refused");
  expect(load(text.replace("33.3", "0.1"))).toBe("routes");
  const base = step("survey");
  const kinds = new Set();
  for (const file of readdirSync(MESHES).filter((name) => name !== "base.yaml")) {
    const extra = readFileSync(join(MESHES, file), "utf8");
    expect(load(`${text}\n---\n${extra}`), file).not.toBe("refused");
    expect(step("survey").resources, file).not.toEqual(base.resources);
    for (const { value } of parseManifests(`${text}\n---\n${extra}`).documents)
      kinds.add(`${value.apiVersion.split("/")[0]} ${value.kind}`);
  }
  load(`${text}\n---\n${CLUSTER_MESH}`);
  const identities = [{ namespace: "shop", serviceAccount: "default" }];
  const ingress = openAds(plane, "delta", { id: "router~10.1.0.9~ingress.shop~shop.svc" }, { identities });
  const secrets = ["configmap://shop/ingress-roots", "kubernetes://ingress-site"];
  expect(ingress.ask("secrets", { resourceNamesSubscribe: secrets })[0].names).toEqual(secrets);
  expect(TRAFFIC_KINDS.filter((kind) => !kinds.has(kind))).toEqual([]);
  for (const link of links) link.reconnect(plane);
  const largest = (await fc.sample(oneCluster, { seed: 1, numRuns: 10 })).toSorted((a, b) => b.length - a.length);
  for (const manifests of largest.slice(0, 3)) expect(load(toYaml(manifests))).toContain("clusters");
  return { script: JSON.stringify(steps), results: JSON.parse(JSON.stringify(results)) };
}

let scenario;
let bundle;

beforeAll(async () => {
  scenario = await record();
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, "player.ts")],
    bundle: true,
    write: false,
    format: "iife",
    globalName: "luff",
    platform: "neutral",
    mainFields: ["module", "main"],
  });
  bundle = outputFiles[0].text;
});

test("the bundle gives the same bytes in Node", async () => {
  const { replay } = await import(
    `data:text/javascript,${encodeURIComponent(`${bundle}; export const { replay } = luff`)}`
  );
  expect(JSON.parse(replay(scenario.script))).toEqual(scenario.results);
});

// Inside a request, workerd forbids eval and `new Function`, which it allows at start-up.
test("the bundle gives the same bytes in workerd", async () => {
  const worker = new Miniflare(
    convertV4MiniflareOptions({
      modules: true,
      script: `${bundle}; export default { fetch: async (request) => new Response(luff.replay(await request.text())) }`,
      compatibilityDate: "2026-01-01",
      host: "127.0.0.1",
      cf: false,
      telemetry: { enabled: false },
    }),
  );
  onTestFinished(() => worker.dispose());
  const response = await worker.dispatchFetch("http://localhost/", { method: "POST", body: scenario.script });
  expect(await response.json()).toEqual(scenario.results);
});

const TEXT_CODECS = `
  globalThis.TextEncoder = class {
    encode(text) { return Uint8Array.from(unescape(encodeURIComponent(text)), (char) => char.charCodeAt(0)); }
    encodeInto(text, target) {
      const bytes = this.encode(text);
      target.set(bytes);
      return { read: text.length, written: bytes.length };
    }
  };
  globalThis.TextDecoder = class {
    decode(bytes) { return decodeURIComponent(escape(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""))); }
  };
`;

test("the bundle gives the same bytes in QuickJS", async () => {
  const program = `${TEXT_CODECS}; ${bundle}; luff.replay(${JSON.stringify(scenario.script)})`;
  expect(JSON.parse((await getQuickJS()).evalCode(program))).toEqual(scenario.results);
});
