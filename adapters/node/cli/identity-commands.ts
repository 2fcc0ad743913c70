import { type Command, Option } from "commander";
import { DEFAULT_LIFETIMES, type Identity, parseAccount, parseAccounts } from "../../../core/index.ts";
import { isSafeKeySource } from "../../api/key-source.ts";
import type { Address } from "../address.ts";
import type { SecureOptions } from "../secure-port.ts";
import { clusterOption, serverOption, withCredentials } from "./api-commands.ts";
import type { CaFlags, TokenFlags } from "./identity.ts";
import { invalid, lifetime, listenOption, meshName, namespaceName, path, serverName } from "./options.ts";

type OidcIssuers = NonNullable<SecureOptions["oidcIssuers"]>;

export interface SecureFlags {
  readonly secureGrpcAddr: Address | "";
  readonly stateDir: string;
  readonly caDir?: string;
  readonly csrSigner?: string;
  readonly csrRoots?: string;
  readonly certTtl?: number;
  readonly maxCertTtl?: number;
  readonly serverName?: readonly string[];
  readonly oidcIssuer?: OidcIssuers;
  readonly oidcAudience?: readonly string[];
  readonly trustedNodeAccounts?: readonly string[];
}

export const addServerName = (text: string, earlier: readonly string[] = []): string[] => [
  ...earlier,
  serverName(text),
];

function addIssuer(text: string, earlier: OidcIssuers = []): OidcIssuers {
  const [, issuer = "", jwksUri] = /^([^=]+)(?:=(.*))?$/.exec(text) ?? [];
  return isSafeKeySource(jwksUri ?? issuer)
    ? [...earlier, { issuer, jwksUri }]
    : invalid("URL or ISSUER=JWKS_URL, where the URL is https, or http on loopback");
}

const addAudience = (text: string, earlier: readonly string[] = []): string[] => [
  ...earlier,
  text || invalid("an audience"),
];

const identity = (text: string): Identity =>
  parseAccount(text) ?? invalid("NAMESPACE/SERVICE_ACCOUNT in lower case, such as shop/cart");

export const accounts = (text: string): string[] =>
  parseAccounts(text) ?? invalid("a list of NAMESPACE/SERVICE_ACCOUNT, with commas between");

const podName = (text: string): string =>
  /^[a-z\d][-.a-z\d]{0,252}$/.test(text) ? text : invalid("a pod's name, without its namespace");

const podUid = (text: string): string => text.trim() || invalid("the pod's metadata.uid");

const withStateDir = (command: Command): Command =>
  command.option("--state-dir <dir>", "holds the CA and the token key; made on first use", path, ".luff");

/** The flags of a command that works on a CA's state. */
const withState = (command: Command): Command =>
  withStateDir(command)
    .addOption(
      new Option("--kubeconfig <file>", "use the CA of this file's cluster instead")
        .argParser(path)
        .conflicts(["stateDir", "server"]),
    )
    .option("--system-namespace <name>", "where that cluster's control plane lives", namespaceName, "istio-system")
    .hook("preAction", () => {
      if (command.getOptionValueSource("systemNamespace") === "cli" && !command.getOptionValue("kubeconfig")) {
        command.error("error: --system-namespace goes with --kubeconfig");
      }
    });

const signerName = (text: string): string =>
  /^[a-z\d.-]+\/\S+$/.test(text) ? text : invalid("DOMAIN/NAME, such as example.com/mesh");

export const withSecurePort = (command: Command): Command =>
  withStateDir(command.addOption(listenOption("--secure-grpc-addr", "authenticated xDS and the CA", ":15012")))
    .option("--ca-dir <dir>", "sign with the plugged-in CA in this directory", path)
    .addOption(
      new Option("--csr-signer <name>", "in a cluster, have this CertificateSigningRequest signer sign")
        .argParser(signerName)
        .conflicts("caDir"),
    )
    .option("--csr-roots <file>", "that signer's roots", path)
    .option("--cert-ttl <duration>", "a certificate's lifetime, if not asked for (default: 24h)", lifetime)
    .option("--max-cert-ttl <duration>", "the longest that may be asked for (default: 2160h)", lifetime)
    .option("--server-name <name>", "a DNS name or IP address for the server's certificate (repeats)", addServerName)
    .option("--oidc-issuer <url[=jwks-url]>", "also trust this issuer's service-account tokens (repeats)", addIssuer)
    .option(
      "--oidc-audience <name>",
      "an audience that such a token may have (repeats; default: istio-ca)",
      addAudience,
    )
    .option(
      "--trusted-node-accounts <list>",
      "who may have the certificates of the pods on its node (default: ztunnel, in the system namespace)",
      accounts,
    )
    .hook("preAction", () => {
      const { certTtl = 0, maxCertTtl = DEFAULT_LIFETIMES.max, csrSigner, csrRoots } = command.opts<SecureFlags>();
      if (!csrSigner !== !csrRoots) command.error("error: --csr-signer and --csr-roots go together");
      if (certTtl > maxCertTtl) command.error("error: --cert-ttl cannot be longer than --max-cert-ttl");
    });

export const secureOptionsOf = (flags: SecureFlags): SecureOptions | undefined =>
  flags.secureGrpcAddr === ""
    ? undefined
    : {
        address: flags.secureGrpcAddr,
        stateDir: flags.stateDir,
        caDir: flags.caDir,
        mountedCaDir: process.env.ROOT_CA_DIR || undefined,
        csrSigner: flags.csrSigner && flags.csrRoots ? { name: flags.csrSigner, rootsFile: flags.csrRoots } : undefined,
        certTtlSeconds: flags.certTtl,
        maxCertTtlSeconds: flags.maxCertTtl,
        serverNames: flags.serverName,
        oidcIssuers: flags.oidcIssuer,
        oidcAudiences: flags.oidcAudience,
      };

export function addIdentityCommands(program: Command): void {
  withState(program.command("token"))
    .description("print a token with which a workload gets its certificate and configuration")
    .argument("[namespace/service-account]", "the workload's identity", identity)
    .option("--pod <name>", "bind the token to this pod, as a node's ztunnel needs", podName)
    .option("--pod-uid <uid>", "that pod's metadata.uid", podUid)
    .option("--admin", "an operator's token instead, which is no workload's")
    .addOption(
      clusterOption("a token for luff sync instead, which may write only this cluster's share").conflicts("admin"),
    )
    .addOption(new Option("--ttl <duration>", "how long the token lasts").argParser(lifetime).default(86_400, "24h"))
    .option("--mesh <name>", "the mesh of an edge deployment that the token is for", meshName, "default")
    .addOption(
      new Option("--print-key", "print the key that signs tokens, an edge deployment's LUFF_TOKEN_KEY").conflicts([
        "admin",
        "cluster",
        "ttl",
        "mesh",
      ]),
    )
    .action(async (workload: Identity | undefined, flags: TokenFlags, command: Command) => {
      if (workload && flags.printKey) command.error("error: --print-key takes no identity");
      if (!workload === !(flags.admin ?? flags.cluster ?? flags.printKey))
        command.error("error: give either NAMESPACE/SERVICE_ACCOUNT or --admin or --cluster");
      if (!flags.pod !== !flags.podUid) command.error("error: --pod and --pod-uid go together");
      if (flags.pod && !workload) command.error("error: only a workload's token can be bound to a pod");
      await (await import("./identity.ts")).token(workload, flags);
    });

  const ca = program.command("ca").description("show and rotate the root");
  const subcommand = (name: string, isDefault = false): Command =>
    withCredentials(withState(ca.command(name, { isDefault })).addOption(serverOption().conflicts("stateDir")))
      .addOption(new Option("-o, --output <format>", "the output format").choices(["text", "json"]).default("text"))
      .hook("preAction", (command) => {
        const { server, tokenFile, rootCert } = command.opts<CaFlags>();
        if (!server && (tokenFile ?? rootCert)) command.error("error: --token-file and --root-cert go with --server");
      });
  subcommand("status", true)
    .description("show the roots, and how far a rotation has come")
    .action(async (flags: CaFlags) => (await import("./identity.ts")).status(flags));
  subcommand("rotate")
    .description("begin to replace the root; luff serve finishes the rotation by itself")
    .action(async (flags: CaFlags) => (await import("./identity.ts")).rotate(flags));
}
