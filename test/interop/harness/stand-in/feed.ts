import { readFileSync } from "node:fs";
import { connect } from "node:http2";
import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { MessageReader, MessageWriter } from "../../../../adapters/api/grpc/framing.ts";
import {
  DeltaDiscoveryRequestSchema,
  DeltaDiscoveryResponseSchema,
} from "../../../../core/gen/envoy/service/discovery/v3/discovery_pb.ts";
import { AuthorizationSchema } from "../../../../core/gen/istio/security/authorization_pb.ts";
import { AddressSchema } from "../../../../core/gen/istio/workload/workload_pb.ts";
import { log, setting } from "./settings.ts";

const PATH = "/envoy.service.discovery.v3.AggregatedDiscoveryService/DeltaAggregatedResources";
const RETRY_MS = 100;

/** The resources of one type that have been sent and not removed. */
function watch<Schema extends typeof AddressSchema | typeof AuthorizationSchema>(schema: Schema) {
  const held = new Map<string, { version: string; bytes: Uint8Array }>();
  return {
    typeUrl: `type.googleapis.com/${schema.typeName}`,
    held,
    isAnswered: false,
    all: () => [...held.values()].map(({ bytes }) => fromBinary(schema, bytes)),
  };
}

const [addresses, authorizations] = [watch(AddressSchema), watch(AuthorizationSchema)];
const WATCHES = [addresses, authorizations];

export const workloads = () => addresses.all().flatMap(({ workload }) => workload ?? []);
export const services = () => addresses.all().flatMap(({ service }) => service ?? []);
export const policies = authorizations.all;
export const isReady = () => WATCHES.every(({ isAnswered }) => isAnswered);

function node() {
  const [ip, name, namespace] = [setting("INSTANCE_IP"), setting("POD_NAME"), setting("POD_NAMESPACE")];
  return {
    id: `ztunnel~${ip}~${name}.${namespace}~${namespace}.svc.cluster.local`,
    metadata: { NAME: name, NAMESPACE: namespace, INSTANCE_IPS: ip, NODE_NAME: setting("NODE_NAME") },
  };
}

/** Keeps a stream open. On a new one, ztunnel says what it holds. */
export function follow(onPolicies: () => void): void {
  const session = connect(setting("XDS_ADDRESS"), { ca: readFileSync(setting("XDS_ROOT_CA")) });
  const call = session.request({
    ":method": "POST",
    ":path": PATH,
    "content-type": "application/grpc",
    authorization: `Bearer ${readFileSync(setting("AUTH_TOKEN"), "utf8").trim()}`,
  });
  function send(request: MessageInitShape<typeof DeltaDiscoveryRequestSchema>): void {
    const bytes = toBinary(DeltaDiscoveryRequestSchema, create(DeltaDiscoveryRequestSchema, request));
    for (const writer = new MessageWriter({ parts: [bytes], size: bytes.length }); !writer.done;) {
      call.write(writer.nextChunk());
    }
  }
  function receive(bytes: Uint8Array): void {
    const { typeUrl, resources, removedResources, nonce } = fromBinary(DeltaDiscoveryResponseSchema, bytes);
    const watched = WATCHES.find((it) => it.typeUrl === typeUrl)!;
    for (const name of removedResources) watched.held.delete(name);
    for (const { name, version, resource } of resources) watched.held.set(name, { version, bytes: resource!.value });
    watched.isAnswered = true;
    if (watched === authorizations) onPolicies();
    send({ typeUrl, responseNonce: nonce });
  }
  const reader = new MessageReader();
  call.on("data", (chunk: Buffer) => reader.read(chunk).forEach(receive));
  for (const event of ["response", "trailers"]) {
    call.on(event, ({ "grpc-message": reason }) => reason && log("stream ended", { reason }));
  }
  for (const it of [session, call]) it.on("error", ({ message }) => log("stream ended", { reason: message }));
  call.on("end", () => call.close());
  call.on("close", () => {
    session.destroy();
    setTimeout(follow, RETRY_MS, onPolicies);
  });
  for (const { typeUrl, held } of WATCHES) {
    send({
      typeUrl,
      node: node(),
      initialResourceVersions: Object.fromEntries(held.entries().map(([name, { version }]) => [name, version])),
    });
  }
}
