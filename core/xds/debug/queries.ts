import { createRegistry, fromJson } from "@bufbuild/protobuf";
import { AnySchema, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { dequal } from "dequal";
import { file_envoy_admin_v3_config_dump } from "../../gen/envoy/admin/v3/config_dump_pb.ts";
import {
  DeltaDiscoveryResponseSchema,
  DiscoveryResponseSchema,
} from "../../gen/envoy/service/discovery/v3/discovery_pb.ts";
import { ClientConfigSchema, ConfigStatus } from "../../gen/envoy/service/status/v3/csds_pb.ts";
import type { Identity } from "../../identity/spiffe.ts";
import { encode, once, pack } from "../../render/encoding.ts";
import { EXTENSION_FILES, RESOURCE_SCHEMAS } from "../../render/envoy/schemas.ts";
import { wideRegistry } from "../../wide/schema.ts";
import { XdsError } from "../error.ts";
import type { Request } from "../requests.ts";
import type { Feed } from "../rounds.ts";
import { TYPE_URLS, type XdsProtocol, type XdsResponse } from "../types.ts";
import { connectionsNamed, visibleConnections } from "./access.ts";
import { dumpSections } from "./config-dump.ts";
import { type Connection, type Inspected, proxyId, stateOf } from "./connection.ts";
import { debugPage } from "./pages.ts";
import { metadataOf } from "./proxy-pages.ts";

/** The replica that answers, as istioctl shows it. */
export interface Instance {
  readonly name: string;
  readonly version: string;
  /** False turns off the debug pages, and leaves what `istioctl proxy-status` needs. */
  readonly servesPages: boolean;
}

interface Answer {
  readonly name: string;
  readonly resource: { readonly typeUrl: string; readonly value: Uint8Array };
}

const STATUSES = { synced: ConfigStatus.SYNCED, pending: ConfigStatus.STALE, rejected: ConfigStatus.ERROR };

function typeStatus(feed: Feed) {
  const { type, nonce, sentAt, rejection } = feed.subscription;
  return {
    typeUrl: TYPE_URLS[type],
    configStatus: nonce === "" && !rejection ? ConfigStatus.NOT_SENT : STATUSES[stateOf(feed).state],
    lastUpdated: sentAt === undefined ? undefined : timestampFromMs(sentAt),
    errorState: rejection && { details: rejection.message },
  };
}

function clientConfig(connection: Connection): Answer {
  const node = { id: proxyId(connection.proxy), metadata: metadataOf(connection) };
  const genericXdsConfigs = Object.values(connection.feeds).map(typeStatus);
  return { name: node.id, resource: pack(ClientConfigSchema, { node, genericXdsConfigs }) };
}

function onlyName([name, ...others]: readonly string[]): string {
  if (name !== undefined && others.length === 0) return name;
  throw new XdsError("invalidArgument", "this debug request takes exactly one resource name");
}

const registry = once(() =>
  createRegistry(file_envoy_admin_v3_config_dump, ...Object.values(RESOURCE_SCHEMAS), ...EXTENSION_FILES),
);

type Query = (inspected: Inspected, viewer: readonly Identity[], names: readonly string[]) => Answer[];

/** An empty answer sends istioctl on to the next replica. */
const configDump: Query = (inspected, viewer, names) => {
  const [connection, other] = connectionsNamed(visibleConnections(inspected, viewer), onlyName(names));
  if (!connection || other) return [];
  return dumpSections(connection, false)
    .map((section) => fromJson(AnySchema, section, { registry: wideRegistry(registry()) }))
    .map((resource) => ({ name: resource.typeUrl, resource }));
};

const PAGE = "istio.io/debug";

const page: Query = (inspected, viewer, names) => {
  const name = onlyName(names);
  const { status, body } = debugPage(inspected, viewer, name);
  if (status === 403) throw new XdsError("permissionDenied", body.trim());
  return [{ name, resource: { typeUrl: PAGE, value: utf8ToBytes(body) } }];
};

const QUERIES = new Map<string, Query>([
  [PAGE, page],
  [`${PAGE}/syncz`, (inspected, viewer) => visibleConnections(inspected, viewer).map(clientConfig)],
  [`${PAGE}/config_dump`, configDump],
]);

export const isDebugType = (typeUrl: string): boolean => QUERIES.has(typeUrl);

const NONCE = "debug-";

/** One stream's requests for the debug types. Each is answered once, and only the latest of each type is kept. */
export class DebugQueries {
  readonly #protocol: XdsProtocol;
  readonly #instance: Instance;
  readonly #viewer: readonly Identity[];
  readonly #names = new Map<string, readonly string[]>();
  readonly #due = new Set<string>();
  #nonces = 0;

  constructor(protocol: XdsProtocol, instance: Instance, identities: readonly Identity[] = []) {
    if (identities.length === 0) {
      throw new XdsError("unauthenticated", "the debug types need a verified identity; use the TLS port");
    }
    this.#protocol = protocol;
    this.#instance = instance;
    this.#viewer = identities;
  }

  receive({ typeUrl, nonce, subscribe }: Request): void {
    if (typeUrl === PAGE && !this.#instance.servesPages)
      throw new XdsError("permissionDenied", "the debug pages are off");
    const asksNothingNew = subscribe.length === 0 || dequal(subscribe, this.#names.get(typeUrl));
    // istioctl puts the time in the nonce of a request that acknowledges nothing.
    if (nonce.startsWith(NONCE) && asksNothingNew) return;
    this.#names.set(typeUrl, subscribe);
    this.#due.add(typeUrl);
  }

  pull(inspected: Inspected): XdsResponse | undefined {
    const [typeUrl] = this.#due;
    if (typeUrl === undefined) return undefined;
    this.#due.delete(typeUrl);
    const answers = QUERIES.get(typeUrl)!(inspected, this.#viewer, this.#names.get(typeUrl)!);
    const { name, version } = this.#instance;
    const identifier = JSON.stringify({ Component: "istiod", ID: name, Info: { version } });
    const common = { typeUrl, nonce: `${NONCE}${++this.#nonces}`, controlPlane: { identifier } };
    const bytes =
      this.#protocol === "delta"
        ? encode(DeltaDiscoveryResponseSchema, { ...common, resources: answers })
        : encode(DiscoveryResponseSchema, { ...common, resources: answers.map(({ resource }) => resource) });
    return { typeUrl, parts: [bytes], size: bytes.length };
  }
}
