import { meshApi } from "../../../core/index.ts";
import type { ServerFlags } from "./api-commands.ts";
import { withClient } from "./client.ts";
import { print, printJson, Table } from "./terminal.ts";

export interface StatusFlags extends ServerFlags {
  readonly namespace?: string;
  readonly output: "text" | "json";
}

const TYPES = ["clusters", "endpoints", "listeners", "routes"];
const ZTUNNEL_TYPES = ["addresses", "authorizations"];

export async function status(flags: StatusFlags): Promise<void> {
  const answer = await withClient(meshApi.MeshService, flags, (client) =>
    client.proxyStatus({ namespace: flags.namespace }),
  );
  const version = Number(answer.version);
  const proxies = answer.proxies
    .map(({ id, namespace, name, protocol, types }) => ({
      id,
      namespace,
      name,
      protocol,
      types: Object.fromEntries(types.map(({ type, state, error }) => [type, { state, error: error || undefined }])),
    }))
    .toSorted((a, b) => a.namespace.localeCompare(b.namespace, "en") || a.name.localeCompare(b.name, "en"));
  if (flags.output === "json") return printJson({ version, proxies });

  print([`The mesh is at version ${version}. Proxies connected: ${proxies.length}.`]);
  const shown = [...TYPES, ...ZTUNNEL_TYPES.filter((type) => proxies.some(({ types }) => type in types))];
  new Table(["NAMESPACE", "NAME", "PROTOCOL", ...shown.map((type) => type.toUpperCase())]).print(
    proxies.map((it) => [it.namespace, it.name, it.protocol, ...shown.map((type) => it.types[type]?.state ?? "-")]),
  );
  print(
    proxies.flatMap(({ namespace, name, types }) =>
      Object.entries(types)
        .filter(([, { state }]) => state === "rejected")
        .map(([type, { error = "" }]) => `${namespace}/${name} rejected its ${type}: ${error}`),
    ),
  );
}
