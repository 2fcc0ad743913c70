import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { eventually } from "../harness/eventually.ts";
import type { Host } from "../harness/host.ts";
import type { Cluster } from "./cluster.ts";
import type { Rig } from "./rig.ts";

/** Where a case's requests come from, and the address of a URL's host. */
export interface Path {
  readonly client: Host;
  readonly host: string;
  readonly addressOf: (host: string) => string;
}

const GRPC_SERVICE = "/gateway_api_conformance.echo_basic.grpcecho.GrpcEcho";
const SAMPLE = 500;
const FAILED = /^(closed|error: .*(alert|disconnected before|ECONNREFUSED))/s;

const pairOf = (word: string) => /^([^=]+)=(.*)$/.exec(word).slice(1);

function parse(text: string, { host, addressOf }: Path, { credentials }: Rig) {
  const words = text.split(" ");
  const method = /^[A-Z]+$/.test(words[0]) ? words.shift() : "GET";
  const [target, ...options] = words;
  const isGrpc = target.startsWith("grpc:");
  const written = target.includes("://") ? target : `http://${target.startsWith("/") ? host : ""}${target}`;
  const url = new URL(written.replace(/^grpc(:\/\/[^/]+)/, `h2c$1${GRPC_SERVICE}`));
  const headers = isGrpc ? { "content-type": "application/grpc", te: "trailers" } : {};
  const tls = { ca: credentials.root };
  for (const [name, value] of options.map(pairOf)) {
    if (name === "cert") Object.assign(tls, credentials.clients[value]);
    else if (name.startsWith("<")) url.searchParams.append("set", `${name.slice(1)}:${value}`);
    else headers[name] = value;
  }
  if (url.searchParams.has("fail")) url.searchParams.set("id", randomUUID());
  return { url, options: { to: addressOf(url.hostname), method: isGrpc ? "POST" : method, headers, tls } };
}

/** `v1` stands for `infra-backend-v1`, `echo-v1` and the like. */
const isPod = (name: string, wanted: string) =>
  name === wanted || (/^v\d$/.test(wanted) && name.endsWith(`-${wanted}`));

/** `[METHOD] URL [NAME=VALUE...] -> OUTCOME [CHECK...]`. The head of http.yaml describes the words. */
export async function expectReply(rig: Rig, cluster: Cluster, path: Path, step: string) {
  const [asked, answer] = step.split(" -> ");
  const [wanted, ...checks] = answer.split(" ");
  const { url, options } = parse(asked, path, rig);
  const nameOf = (outcome: string) => cluster.pods.find((pod) => pod.addresses[0] === outcome)?.name ?? outcome;
  const mirrored = async (backend: string) => {
    const [address] = cluster.pods.find((pod) => pod.name === `infra-backend-${backend}`).addresses;
    const of = encodeURIComponent(url.pathname + url.search);
    return Number((await rig.network.hub.request(`http://${address}:3000/count?of=${of}`)).body);
  };

  if (url.protocol === "ws:") {
    const command = [process.execPath, join(import.meta.dirname, "websocket.ts"), `ws://${options.to}${url.pathname}`];
    return expect(await path.client.run(command)).toBe("text false\nbytes true\n");
  }
  // The suite allows five points in 500 requests, and tries ten times. All ten miss by chance once in 10^18 runs.
  const sampled = async (check: (tally: [string, number][]) => unknown, tries = 10) => {
    url.searchParams.set("id", randomUUID());
    const tally = Object.entries(await path.client.tally(url.href, SAMPLE, options));
    return Promise.try(check, tally).catch((error) => (tries > 1 ? sampled(check, tries - 1) : Promise.reject(error)));
  };
  const expectShare = (count: number, percent: string) =>
    expect(Math.abs((100 * count) / SAMPLE - Number(percent))).toBeLessThanOrEqual(5);
  if (wanted === "split") {
    return sampled((tally) => {
      expect(tally).toHaveLength(checks.length);
      for (const [backend, percent] of checks.map(pairOf)) {
        expectShare(tally.find(([outcome]) => isPod(nameOf(outcome), backend))?.[1] ?? 0, percent);
      }
    });
  }
  if (wanted === "mirrors") {
    const [backend, percent] = pairOf(checks[0]);
    return sampled(() => vi.waitFor(async () => expectShare(await mirrored(backend), percent)));
  }

  if (checks.some((check) => check.startsWith("mirror="))) url.searchParams.set("id", randomUUID());
  const repeats = checks.includes(">backend=POD") ? 100 : 1;
  for (let sent = 0; sent < repeats; sent++) {
    const { outcome, status, headers = {}, seen } = await path.client.request(url.href, options);
    const pod = seen && nameOf(outcome);
    const isWanted = (one: string) =>
      ({ refused: FAILED.test(outcome), unimplemented: headers["grpc-status"] === "12" })[one] ??
      (/^\d/.test(one) ? `${status}` === one : isPod(pod ?? "", one));
    expect(wanted.split("|").some(isWanted), `got ${pod ?? outcome}`).toBe(true);
    const arrived = { ...seen?.headers, path: seen?.path, host: seen?.authority, sni: seen?.sni };
    for (const [name, value] of checks.map(pairOf)) {
      const actual = (name.startsWith(">") ? arrived[name.slice(1)] : headers[name]) ?? "";
      if (name === "mirror") await eventually(async () => expect(await mirrored(value)).toBe(1));
      else if (name === "location")
        expect(new URL(actual).href).toBe(new URL(value.replace("HOST", url.hostname), url).href);
      else expect(value.replace("POD", pod).split("|"), name).toContain(actual.replaceAll(" ", ""));
    }
  }
}
