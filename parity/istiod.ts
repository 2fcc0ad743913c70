import assert from "node:assert/strict";
import { type ChannelCredentials, Client as Channel, credentials, Metadata } from "@grpc/grpc-js";
import { Program } from "../test/interop/harness/program.ts";
import type { ApiServer } from "./api-server.ts";
import { type Config, fetchConfig } from "./fetch.ts";
import type { Scenario } from "./scenario.ts";
import type { Schema } from "./schema.ts";

const ADS = {
  sotw: "/envoy.service.discovery.v3.AggregatedDiscoveryService/StreamAggregatedResources",
  delta: "/envoy.service.discovery.v3.AggregatedDiscoveryService/DeltaAggregatedResources",
};
const REFLECTION = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
export const PORTS = {
  httpAddr: 8080,
  grpcAddr: 15010,
  secureGRPCAddr: 15012,
  monitoringAddr: 15014,
  httpsAddr: 15017,
};

export const ENVIRONMENT = {
  // The chart's settings.
  POD_NAME: "istiod",
  POD_NAMESPACE: "istio-system",
  REVISION: "default",
  CLUSTER_ID: "Kubernetes",
  PILOT_TRACE_SAMPLING: "1",
  // The rest change nothing that a proxy is sent. istiod must leave the scenario's objects as they are.
  INJECTION_WEBHOOK_CONFIG_NAME: "",
  VALIDATION_WEBHOOK_CONFIG_NAME: "",
  PILOT_ENABLE_GATEWAY_API_DEPLOYMENT_CONTROLLER: "false",
  PILOT_ENABLE_GATEWAY_API_GATEWAYCLASS_CONTROLLER: "false",
  PILOT_ENABLE_GATEWAY_API_STATUS: "false",
  RESOLVE_HOSTNAME_GATEWAYS: "false",
  PILOT_DEBOUNCE_AFTER: "10ms",
  PILOT_MAX_REQUESTS_PER_SECOND: "10000",
};

export const AMBIENT_PROFILE = { PILOT_ENABLE_AMBIENT: "true", CA_TRUSTED_NODE_ACCOUNTS: "istio-system/ztunnel" };

export const discoveryArguments = (kubeconfig: string): string[] => [
  "discovery",
  `--kubeconfig=${kubeconfig}`,
  "--ctrlz_port=0",
  ...Object.entries(PORTS).map(([flag, port]) => `--${flag}=127.0.0.1:${port}`),
];

/** istiod answers what it has been asked before it ends a call, so the end shows that nothing more will come. */
function exchange(
  channel: Channel,
  path: string,
  requests: readonly Uint8Array[],
  metadata = new Metadata(),
): Promise<Buffer[]> {
  const same = (bytes: Buffer) => bytes;
  const call = channel.makeBidiStreamRequest(path, same, same, metadata, { deadline: Date.now() + 60_000 });
  for (const request of requests) call.write(Buffer.from(request));
  return call.end().toArray();
}

const channelTo = (port: number, security: ChannelCredentials) =>
  new Channel(`127.0.0.1:${port}`, security, {
    "grpc.ssl_target_name_override": "istiod.istio-system.svc",
    "grpc.max_receive_message_length": -1,
    "grpc.use_local_subchannel_pool": 1,
  });

async function rootOf(api: ApiServer): Promise<Buffer> {
  const metadata = { name: "istio-ca-secret", namespace: "istio-system" };
  const { data } = await api.get({ apiVersion: "v1", kind: "Secret", metadata });
  return Buffer.from((data as Record<string, string>)["ca-cert.pem"]!, "base64");
}

/**
 * Starts an istiod on what the API server holds, and gives each client's configuration. Only a new istiod says when
 * it has read everything, and only a new one is free of what earlier scenarios left in its caches.
 */
export async function askIstiod(
  { api, kubeconfig, schema }: { api: ApiServer; kubeconfig: string; schema: Schema },
  { clients, ambient }: Scenario,
): Promise<Record<string, Config>> {
  const command = [process.env.ISTIOD_BIN!, ...discoveryArguments(kubeconfig)];
  // A dual-stack install gives this setting to istiod and to the proxies alike.
  const isDualStack = JSON.stringify(clients).includes('"ISTIO_DUAL_STACK":"true"');
  const env = { ...ENVIRONMENT, ISTIO_DUAL_STACK: `${isDualStack}`, ...(ambient && AMBIENT_PROFILE) };
  const istiod = new Program([], command, process.cwd(), { env });
  const channels: Channel[] = [];
  try {
    await istiod.until(async () => assert.ok((await fetch(`http://127.0.0.1:${PORTS.httpAddr}/ready`)).ok));
    const plain = channelTo(PORTS.grpcAddr, credentials.createInsecure());
    const secure = channelTo(PORTS.secureGRPCAddr, credentials.createSsl(await rootOf(api)));
    channels.push(plain, secure);
    const configs: Record<string, Config> = {};
    for (const client of clients) {
      const metadata = new Metadata();
      metadata.set("authorization", `Bearer ${await api.tokenFor(client.identity)}`);
      metadata.set("clusterid", ENVIRONMENT.CLUSTER_ID);
      configs[client.name] = await fetchConfig(
        {
          exchange: (protocol, requests) => exchange(secure, ADS[protocol], requests, metadata),
          decode: (resources) => schema.decode(resources, (request) => exchange(plain, REFLECTION, [request])),
        },
        client,
      );
    }
    return configs;
  } catch (cause) {
    throw new Error(`${(cause as Error).message}\n${istiod.tail()}`, { cause });
  } finally {
    for (const channel of channels) channel.close();
    await istiod.stop();
  }
}
