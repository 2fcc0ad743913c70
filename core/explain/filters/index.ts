/** Runs a chain's filters as Envoy would, up to the router or the TCP proxy. */
import type { Any } from "@bufbuild/protobuf/wkt";
import type { Filter } from "../../gen/envoy/config/listener/v3/listener_pb.ts";
import type {
  HttpConnectionManager,
  HttpFilter,
} from "../../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb.ts";
import type { Connection, End, HttpRequest, Message, Note, Surroundings } from "../connection.ts";
import { Undecidable } from "../decoding.ts";
import { undecided } from "./authors.ts";
import { type Abort, type Effect, ending, type Routing } from "./filter.ts";
import { httpFilter, networkFilter } from "./kinds.ts";
import { admitted, remoteAddressOf } from "./manager.ts";
import { overrideFor } from "./overrides.ts";

export type { Abort, Routed, Routing } from "./filter.ts";

const MANAGER = "envoy.filters.network.http_connection_manager";

/** What cannot be evaluated ends the path, under the name of the filter that holds it. */
function attempted<T>(around: Surroundings, name: string, run: () => Effect<T>): Effect<T> {
  try {
    return run();
  } catch (error) {
    if (!(error instanceof Undecidable)) throw error;
    return ending({ verdict: "unknown" }, undecided(around, name, error.message));
  }
}

function configOf({ name, typedConfig, configDiscovery }: Filter | HttpFilter, around: Surroundings): Any {
  const config = configDiscovery ? around.extension(name)?.typedConfig : typedConfig;
  if (!config) throw new Undecidable("its configuration is not served");
  return config;
}

export function runNetworkFilters(
  filters: readonly Filter[],
  opened: Connection,
  around: Surroundings,
): { notes: Note[]; end?: End; connection: Connection } {
  const notes: Note[] = [];
  let connection = opened;
  for (const filter of filters) {
    const { name } = filter;
    const effect = attempted(around, name, () =>
      networkFilter({ ...around, name, config: configOf(filter, around) }, connection),
    );
    notes.push(...(effect.notes ?? []));
    if (effect.end) return { notes, end: effect.end, connection };
    connection = effect.passed ?? connection;
  }
  return { notes, connection };
}

/** A patch may add a filter with `disabled`, for some routes to turn on. */
const isOffByDefault = ({ $unknown }: HttpFilter) => $unknown?.some(({ no, data }) => no === 7 && data[0] === 1);

/** Each of `aborts` takes its percentage of the requests that reach it, before `end` or the router. */
export function runHttpFilters(
  manager: HttpConnectionManager,
  { headers, claims }: Message,
  connection: Connection,
  around: Routing,
): { notes: Note[]; end?: End; request: HttpRequest; aborts: Abort[] } {
  const remoteAddress = remoteAddressOf(manager, headers, connection);
  const sent = { headers, claims, connection, remoteAddress, metadata: {}, filterState: connection.filterState };
  const entry = attempted(around, MANAGER, () => admitted(manager, sent));
  const [notes, aborts] = [[...(entry.notes ?? [])], [] as Abort[]];
  let request: HttpRequest = entry.passed ?? sent;
  if (entry.end) return { notes, end: entry.end, request, aborts };
  let routed = around.route(request);
  // Envoy makes its chain of filters once, by the first route.
  const running = manager.httpFilters.filter((filter) => !isOffByDefault(filter) || overrideFor(filter.name, routed));
  for (const filter of running) {
    const { name } = filter;
    const found = overrideFor(name, routed);
    if (found === "off") continue;
    const override = found === "on" ? undefined : found;
    const effect = attempted(around, name, () =>
      httpFilter({ ...around, route: undefined, ...routed, name, override, config: configOf(filter, around) }, request),
    );
    notes.push(...(effect.notes ?? []));
    if (effect.abort) aborts.push(effect.abort);
    if (effect.end) return { notes, end: effect.end, request, aborts };
    request = effect.passed ?? request;
    if (effect.reroutes) routed = around.route(request);
  }
  return { notes, request, aborts };
}
