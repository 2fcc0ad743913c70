/** Each command from the start of its process to its end, beside what it is held against. */
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { GITOPS } from "../gitops-manifests.ts";
import { fileOf, toYaml, writeMesh } from "../manifests.ts";
import { type App, hostOf, type Mesh } from "../mesh.ts";
import { aim, figure, type Figure, median } from "../report.ts";
import { LUFF } from "../server.ts";

/** The program's compiled code is complete after three runs. */
export const WARM_UPS = 3;
const ROUNDS = { short: 61, long: 11 };

const BOOKINFO = [
  "platform/kube/bookinfo.yaml",
  "networking/bookinfo-gateway.yaml",
  "networking/destination-rule-all.yaml",
  "networking/virtual-service-reviews-test-v2.yaml",
];

interface Timed {
  readonly id: string;
  readonly label: string;
  readonly command: readonly [program: string, ...args: string[]];
  /** What it must print, so that a run which did nothing is not taken for a fast one. */
  readonly prints: RegExp;
  readonly env?: Readonly<Record<string, string>>;
}

const luff = (...args: string[]): Timed["command"] => [process.execPath, LUFF, ...args];

/** None of the user's variables or files count: some slow Node's own start, which would flatter a ratio. */
function timeOnce({ label, command: [program, ...args], prints, env }: Timed, home: string): number {
  const options = { env: { PATH: process.env.PATH, HOME: home, ...env }, maxBuffer: 2 ** 31 };
  const start = performance.now();
  const { status, stdout, stderr, error } = spawnSync(program, args, options);
  const elapsed = performance.now() - start;
  if (error) throw error;
  const output = `${String(stdout)}${String(stderr)}`;
  if (status !== 0 || !prints.test(output)) throw new Error(`${label} exited ${status}, with:\n${output.slice(-2000)}`);
  return elapsed;
}

/** Starting any program from this large process takes some time, which would flatter a ratio too. */
const NOTHING: Timed = { id: "true", label: "true", command: ["true"], prints: /^$/ };

interface Times {
  readonly figures: readonly Figure[];
  /** Taken in each round, since a machine's speed drifts between rounds. */
  ratio(this: void, label: string, above: string, below: string): Figure;
}

/** The commands take turns, so that a busy moment costs them alike. */
function timeAll(commands: readonly Timed[], rounds: number, home: string): Times {
  const net = (command: Timed) => timeOnce(command, home) - timeOnce(NOTHING, home);
  const round = () => new Map(commands.map((command) => [command.id, net(command)]));
  const all = Array.from({ length: WARM_UPS + rounds }, round).slice(WARM_UPS);
  return {
    figures: commands.map(({ id, label }) =>
      figure(`commands.${id}`, label, median(all.map((it) => it.get(id)!)), "ms"),
    ),
    ratio: (label, above, below) =>
      figure(`commands.${above}.to.${below}`, label, median(all.map((it) => it.get(above)! / it.get(below)!)), "×"),
  };
}

function onBookinfo(istio: string, scratch: string): Figure[] {
  const empty = join(scratch, "empty.cjs");
  writeFileSync(empty, "");
  const files = BOOKINFO.flatMap((file) => ["-f", join(istio, "samples/bookinfo", file)]);
  const request = ["--from", "default/productpage-v1", "-H", "end-user: jason", "http://reviews:9080/reviews/0"];
  const explain = { command: luff("explain", ...files, ...request), prints: /allowed.*subset v2/ };
  const { figures, ratio } = timeAll(
    [
      { id: "node", label: "An empty node", command: [process.execPath, empty], prints: /^$/ },
      { id: "bookinfo", label: "luff explain, Bookinfo", ...explain },
      { id: "uncached", label: "luff explain, Bookinfo, with no cache", ...explain, env: { LUFF_CACHE_DIR: "" } },
    ],
    ROUNDS.short,
    scratch,
  );
  const times = ratio("luff explain, Bookinfo, against an empty node", "bookinfo", "node");
  return [...figures, aim(times, "3× at most", times.value <= 3)];
}

/** From the first pod of the next service. */
function requestTo({ apps }: Mesh, app: App): { from: string; url: string } {
  const { namespace, name } = apps[(apps.indexOf(app) + 1) % apps.length]!.pods[0]!;
  const { name: protocol, port } = app.ports[0]!;
  return { from: `${namespace}/${name}`, url: `${protocol}://${hostOf(app)}:${port}${protocol === "tcp" ? "" : "/"}` };
}

/** A copy of the directory in which the header that picks a service's canary has another value. */
function withOneLineChanged(directory: string, app: App, copy: string): string {
  cpSync(directory, copy, { recursive: true });
  const file = join(copy, fileOf(app));
  writeFileSync(file, readFileSync(file, "utf8").replace(/exact: .true./, "exact: beta"));
  return copy;
}

const CHECKED = /\b(notes?|warnings?|no \w+)\b/i;

const asLead = (times: Figure): Figure => aim(times, "2× at least", times.value >= 2);

/** It reads no cluster, and has no network to reach one by. */
const analyze = (id: string, istioctl: string, directory: string): Timed => ({
  id,
  label: "istioctl analyze, the same directory",
  command: ["unshare", "--map-root-user", "--net", istioctl, "analyze", "--use-kube=false", "-A", directory],
  prints: /\[IST\d+\]|No validation issues/,
  env: { CLOUD_PLATFORM: "none" },
});

function onMesh(mesh: Mesh, directory: string, scratch: string, istioctl: string | undefined): Figure[] {
  const canary = mesh.apps.find(({ rule, route, tuned }) => rule?.subsets && route && !tuned);
  if (!canary) throw new Error("no service of this mesh has a canary to change; give more --services");
  const { from, url } = requestTo(mesh, canary);
  const called = mesh.apps.filter((_, index) => index % 10 === 0);
  const cases = join(scratch, "cases.yaml");
  writeFileSync(cases, toYaml([{ cases: called.map((app) => ({ ...requestTo(mesh, app), expect: "allowed" })) }]));
  const changed = withOneLineChanged(directory, canary, join(scratch, "changed"));
  const size = `${mesh.apps.length.toLocaleString("en-US")} services`;
  const timed = (id: string, what: string, prints: RegExp, ...args: string[]): Timed => ({
    id,
    label: `luff ${id}${what}, ${size}`,
    command: luff(id, ...args),
    prints,
  });
  const { figures, ratio } = timeAll(
    [
      timed("explain", "", /allowed/, "-f", directory, "--from", from, url),
      timed("test", ` of ${called.length} cases`, new RegExp(`\\b${called.length} passed`), "-f", directory, cases),
      timed("diff", " of one line", /x-canary/, directory, changed),
      timed("check", "", CHECKED, "-f", directory),
      ...(istioctl ? [analyze("istioctl", istioctl, directory)] : []),
    ],
    ROUNDS.long,
    scratch,
  );
  const diff = ratio("luff diff against luff check", "diff", "check");
  const lead = istioctl ? [asLead(ratio("istioctl analyze against luff check", "istioctl", "check"))] : [];
  return [...figures, aim(diff, "3× at most", diff.value <= 3), ...lead];
}

function onGitOps(mesh: Mesh, scratch: string, istioctl: string | undefined): Figure[] {
  const directory = join(scratch, "gitops");
  writeMesh(mesh, directory, GITOPS);
  const label = "luff check, the same services with Deployments and no Pods";
  const check = { id: "gitops.check", label, command: luff("check", "-f", directory), prints: CHECKED };
  const rival = istioctl ? [analyze("gitops.istioctl", istioctl, directory)] : [];
  const { figures, ratio } = timeAll([check, ...rival], ROUNDS.long, scratch);
  const lead = rival.map(({ id }) => asLead(ratio("istioctl analyze against luff check, with no Pods", id, check.id)));
  return [...figures, ...lead];
}

export function commandTimes(mesh: Mesh, scratch: string): Figure[] {
  const { ISTIO_SRC, ISTIOCTL_BIN } = process.env;
  if (!ISTIO_SRC) console.error("ISTIO_SRC is not set, so Bookinfo is left out");
  if (!ISTIOCTL_BIN) console.error("ISTIOCTL_BIN is not set, so istioctl is left out");
  const directory = join(scratch, "mesh");
  writeMesh(mesh, directory);
  return [
    ...(ISTIO_SRC ? onBookinfo(ISTIO_SRC, scratch) : []),
    ...onMesh(mesh, directory, scratch, ISTIOCTL_BIN),
    ...onGitOps(mesh, scratch, ISTIOCTL_BIN),
  ];
}
