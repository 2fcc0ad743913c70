import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { promisify } from "node:util";
import { load } from "js-yaml";
import * as v from "valibot";
import { formatAddress } from "../address.ts";
import { Failure, reasonOf } from "../failure.ts";

export interface Credential {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  /** When to ask again, in milliseconds since 1970. */
  readonly until: number;
}

/** How to reach one API server. */
export interface Connection {
  readonly server: string;
  readonly ca?: string;
  readonly serverName?: string;
  readonly insecure?: boolean;
  credential(): Promise<Credential>;
}

const text = v.nullish(v.string(), "");
const named = <const Key extends string, Entries extends v.ObjectEntries>(key: Key, entries: Entries) =>
  v.nullish(v.array(v.object({ name: v.string(), ...v.entriesFromList([key], v.object(entries)) })), []);

const Exec = v.object({
  apiVersion: v.string(),
  command: v.string(),
  args: v.nullish(v.array(v.string()), []),
  env: v.nullish(v.array(v.object({ name: v.string(), value: v.string() })), []),
});

const Kubeconfig = v.object({
  "current-context": text,
  contexts: named("context", { cluster: v.string(), user: text }),
  clusters: named("cluster", {
    server: v.pipe(v.string(), v.url()),
    "certificate-authority": text,
    "certificate-authority-data": text,
    "tls-server-name": text,
    "insecure-skip-tls-verify": v.nullish(v.boolean(), false),
    "proxy-url": text,
  }),
  users: named("user", {
    token: text,
    tokenFile: text,
    "client-certificate": text,
    "client-certificate-data": text,
    "client-key": text,
    "client-key-data": text,
    exec: v.nullish(Exec),
    "auth-provider": v.optional(v.unknown()),
    as: text,
  }),
});

const ExecOutput = v.object({
  status: v.object({ token: text, clientCertificateData: text, clientKeyData: text, expirationTimestamp: text }),
});

/** Kubernetes replaces a projected token well before it expires, and client-go reads it again this often. */
const REREAD_MS = 60_000;

async function read(path: string): Promise<string> {
  try {
    return await readFile(path, "utf8");
  } catch (error) {
    throw new Failure(`cannot read ${path}: ${reasonOf(error)}`);
  }
}

async function run(exec: v.InferOutput<typeof Exec>, directory: string): Promise<Credential> {
  const info = JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec: { interactive: false } });
  const env = { ...process.env, ...Object.fromEntries(exec.env.map(({ name, value }) => [name, value])) };
  const command = exec.command.includes("/") ? resolve(directory, exec.command) : exec.command;
  const options = { env: { ...env, KUBERNETES_EXEC_INFO: info }, timeout: 60_000 };
  const { stdout } = await promisify(execFile)(command, exec.args, options).catch((error: NodeJS.ErrnoException) => {
    throw new Failure(`the credential plugin ${exec.command} failed with ${error.code}`);
  });
  const output = v.safeParse(v.pipe(v.string(), v.parseJson(), ExecOutput), stdout);
  if (!output.success) throw new Failure(`the credential plugin ${exec.command} printed no ExecCredential`);
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = output.output.status;
  return { token, cert, key, until: Date.parse(expirationTimestamp) - 10_000 || Infinity };
}

/**
 * Reads the `wanted` context, or else the current one. Without `directory` the text is someone else's, such as a Secret's, and may neither run
 * a program nor name a file. No error quotes the text, which holds credentials.
 */
export async function parseKubeconfig(
  source: string,
  name: string,
  directory?: string,
  wanted?: string,
): Promise<Connection> {
  const refuse = (why: string) => new Failure(`${name}: ${why}`);
  let value: unknown;
  try {
    value = load(source);
  } catch {
    throw refuse("is not YAML");
  }
  const parsed = v.safeParse(Kubeconfig, value);
  if (!parsed.success) throw refuse(`is not a kubeconfig: check ${v.getDotPath(parsed.issues[0]) ?? "its contents"}`);
  const config = parsed.output;
  const { context } = config.contexts.find((it) => it.name === (wanted ?? config["current-context"])) ?? {};
  const which = wanted === undefined ? "its current-context" : `its context ${JSON.stringify(wanted)}`;
  if (wanted !== undefined && !context) throw refuse(`has no context ${JSON.stringify(wanted)}`);
  const { cluster } = config.clusters.find((it) => it.name === context?.cluster) ?? {};
  const { user } = config.users.find((it) => it.name === context?.user) ?? {};
  if (!cluster) throw refuse(`${which} names no cluster`);
  if (!user) throw refuse(`${which} names no user`);
  const unsupported = Object.entries({
    "proxy-url": cluster["proxy-url"],
    "auth-provider": user["auth-provider"],
    as: user.as,
  });
  for (const [field, set] of unsupported) if (set) throw refuse(`Luff does not support ${field}`);
  const files = [cluster["certificate-authority"], user.tokenFile, user["client-certificate"], user["client-key"]];
  if (directory === undefined && (user.exec || files.some(Boolean))) throw refuse("must hold its credentials inline");

  const content = async (data: string, path: string) =>
    data ? Buffer.from(data, "base64").toString() : path ? read(resolve(directory!, path)) : undefined;
  return {
    server: cluster.server,
    ca: await content(cluster["certificate-authority-data"], cluster["certificate-authority"]),
    serverName: cluster["tls-server-name"] || undefined,
    insecure: cluster["insecure-skip-tls-verify"],
    async credential() {
      if (user.exec) return run(user.exec, directory!);
      return {
        token: (await content("", user.tokenFile))?.trim() ?? user.token,
        cert: await content(user["client-certificate-data"], user["client-certificate"]),
        key: await content(user["client-key-data"], user["client-key"]),
        until: Date.now() + REREAD_MS,
      };
    },
  };
}

export const readKubeconfig = async (path: string, context?: string): Promise<Connection> =>
  parseKubeconfig(await read(path), path, dirname(path), context);

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

/** The pod's own cluster, or undefined outside a pod. */
export async function inCluster(): Promise<Connection | undefined> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = process.env;
  if (!host) return undefined;
  return {
    server: `https://${formatAddress({ host, port: Number(port) })}`,
    ca: await read(`${SERVICE_ACCOUNT}/ca.crt`),
    credential: async () => ({ token: (await read(`${SERVICE_ACCOUNT}/token`)).trim(), until: Date.now() + REREAD_MS }),
  };
}
