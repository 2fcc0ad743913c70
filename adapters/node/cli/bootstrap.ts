import { isIP } from "node:net";
import { type BootstrapOptions, ControlPlane, envoyBootstrap, grpcBootstrap, type Proxy } from "../../../core/index.ts";
import type { Address } from "../address.ts";
import { credentialPaths } from "../agent/files.ts";
import { agentSockets } from "../agent/sockets.ts";
import { readToken } from "../user-file.ts";
import { loadProxy } from "./offline.ts";
import { type InputFlags, type ProxyName, type RoleFlags, roleOf } from "./options.ts";

export interface BootstrapFlags extends InputFlags, RoleFlags {
  readonly proxy: ProxyName;
  readonly ip?: readonly string[];
  readonly label?: Readonly<Record<string, string>>;
  readonly metadata?: Readonly<Record<string, string>>;
  readonly xdsAddr: Address;
  readonly agent?: string;
  readonly tokenFile?: string;
  readonly adminPort: number;
  readonly sotw?: boolean;
}

export async function bootstrap(flags: BootstrapFlags): Promise<void> {
  const workload = flags.filename && (await describedWorkload(flags));
  // A node id must hold some address. The server goes by the name, and takes a known workload's own.
  const [primary = "127.0.0.1", ...others] = flags.ip ?? workload?.addresses ?? [];
  const options: BootstrapOptions = {
    role: roleOf(flags) ?? workload?.role ?? "sidecar",
    ...flags.proxy,
    addresses: [primary, ...others],
    labels: { ...workload?.labels, ...flags.label },
    metadata: flags.metadata,
    domainSuffix: flags.domain,
    server: flags.agent ? agentSockets(flags.agent) : flags.xdsAddr,
    token: flags.tokenFile && readToken(flags.tokenFile),
    protocol: flags.sotw ? "sotw" : "delta",
    adminPort: flags.adminPort,
  };
  const json = flags.grpc
    ? grpcBootstrap(options, flags.agent ? credentialPaths(flags.agent) : undefined)
    : envoyBootstrap(options);
  process.stdout.write(`${JSON.stringify(json, null, 2)}\n`);
}

/** Only an offline plane knows templates, but it makes up the addresses that are missing. */
async function describedWorkload(flags: BootstrapFlags): Promise<Pick<Proxy, "role" | "addresses" | "labels">> {
  const { proxy, documents } = await loadProxy(flags, flags.proxy);
  const live = new ControlPlane({ domainSuffix: flags.domain });
  live.apply({ put: documents });
  const addresses = live.proxyOf(proxy.namespace, proxy.name)?.addresses ?? [];
  return { role: proxy.role, labels: proxy.labels, addresses: addresses.filter((address) => isIP(address)) };
}
