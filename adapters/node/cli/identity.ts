import type { Client } from "@connectrpc/connect";
import { caApi, type Identity, type Principal } from "../../../core/index.ts";
import type { Authority, CaStatus } from "../../api/authority.ts";
import { Tokens } from "../../api/tokens.ts";
import { Failure } from "../failure.ts";
import { openAuthority } from "../identity/open.ts";
import { StateDirectory } from "../identity/state-file.ts";
import type { ServerFlags } from "./api-commands.ts";
import { print, printJson } from "./terminal.ts";

/** Where the CA's state is. */
interface StateFlags {
  readonly stateDir: string;
  readonly kubeconfig?: string;
  readonly systemNamespace: string;
}

export interface TokenFlags extends StateFlags {
  readonly pod?: string;
  readonly podUid?: string;
  readonly admin?: boolean;
  readonly cluster?: string;
  readonly ttl: number;
  readonly mesh: string;
  readonly printKey?: boolean;
}

export interface CaFlags extends StateFlags, Partial<ServerFlags> {
  readonly output: "text" | "json";
}

const isNew = async (stateDir: string) => (await new StateDirectory(stateDir).read()) === undefined;

async function open(
  { stateDir, kubeconfig, systemNamespace }: StateFlags,
  change?: (authority: Authority) => Promise<void>,
) {
  if (kubeconfig) {
    return (await import("../kubernetes/identity/storage.ts")).openClusterAuthority(
      kubeconfig,
      systemNamespace,
      change,
    );
  }
  // A mistyped directory would otherwise pass for the server's.
  if (await isNew(stateDir)) print([`${stateDir} had no CA, so a new one is made there.`], process.stderr);
  return openAuthority(stateDir, change);
}

export async function token(identity: Identity | undefined, flags: TokenFlags): Promise<void> {
  const { tokenKey } = await open(flags);
  if (flags.printKey) return print([tokenKey]);
  const tokens = await Tokens.open(tokenKey, flags.mesh);
  const other: Principal = flags.cluster ? { kind: "cluster", name: flags.cluster } : { kind: "admin" };
  const pod = flags.pod && flags.podUid ? { name: flags.pod, uid: flags.podUid } : undefined;
  print([await tokens.mint(identity ? { kind: "workload", identity: { ...identity, pod } } : other, flags.ttl)]);
}

const remote = async <Result>(flags: ServerFlags, call: (client: Client<typeof caApi.CaService>) => Promise<Result>) =>
  (await import("./client.ts")).withClient(caApi.CaService, flags, call);

function statusOf({ phase, until, pluggedIn, roots }: caApi.CaStatus): CaStatus {
  const plain = roots.map(({ fingerprint, notAfter, signing }) => ({ fingerprint, notAfter, signing }));
  return { phase: phase as CaStatus["phase"], until, pluggedIn, roots: plain };
}

export async function status({ server, ...flags }: CaFlags): Promise<void> {
  if (!server) return show((await open(flags)).status, flags);
  show(statusOf((await remote({ ...flags, server }, (client) => client.status({}))).status!), { ...flags, server });
}

const UNDER_WAY = "A rotation is already under way.";

export async function rotate({ server, ...flags }: CaFlags): Promise<void> {
  if (server) {
    const { status, begun } = await remote({ ...flags, server }, (client) => client.rotate({}));
    if (!begun) print([UNDER_WAY], process.stderr);
    return show(statusOf(status!), { ...flags, server });
  }
  if (!flags.kubeconfig && (await isNew(flags.stateDir)))
    throw new Failure(`${flags.stateDir} holds no CA to rotate; check --state-dir`);
  const rotated = await open(flags, async (authority) => {
    if (authority.status.phase !== "stable") print([UNDER_WAY], process.stderr);
    await authority.rotate();
  });
  show(rotated.status, flags);
}

const show = (status: CaStatus, { output, kubeconfig, server }: CaFlags): void =>
  output === "json" ? printJson(status) : print(describe(status, Boolean(kubeconfig ?? server)));

function describe({ phase, until, pluggedIn, roots }: CaStatus, mayBeInCluster: boolean): string[] {
  const wait = mayBeInCluster ? "; in a cluster it also waits for the namespaces to have the new root" : "";
  const meaning = {
    stable: pluggedIn ? "a plugged-in CA signs" : "no rotation is under way",
    publishing: `both roots are handed out, and the server signs with the new one after ${until}${wait}`,
    retiring: `the new root signs, and the server drops the old one after ${until}`,
  };
  const lines = roots.map(
    (root) => `root ${root.fingerprint} expires ${root.notAfter}${root.signing ? ", signing" : ""}`,
  );
  return [`${phase}: ${meaning[phase]}`, ...lines];
}
