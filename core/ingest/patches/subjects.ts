import type { Operation, PatchMatch, Subject } from "../../model/envoy-filter.ts";
import { type Match, type OBJECT_MATCHES, toClusterMatch, toListenerMatch, toTableMatch } from "./match.ts";

/** What istiod does with one value of `applyTo`. */
export interface Applicable {
  readonly subject: Subject;
  readonly message: string;
  /** It accepts the others too, and ignores them. */
  readonly operations: readonly Operation[];
  /** The only kind of match that it accepts, where it checks. */
  readonly matchedBy?: (typeof OBJECT_MATCHES)[number];
  readonly toMatch: (match: Match) => PatchMatch;
  /** For a filter: the part of a match that names one, and the field that sets it. */
  readonly anchor?: readonly [keyof PatchMatch, string];
  /** Envoy refuses a whole value that has no field of one of these groups. */
  readonly needs: readonly (readonly string[])[];
}

const NAMED = [["name"]];
const WHOLE: readonly Operation[] = ["merge", "overlay", "add", "remove"];
const INSERTIONS: readonly Operation[] = ["first", "before", "after"];

const ofListener = { matchedBy: "listener", toMatch: toListenerMatch } as const;
const ofTable = { matchedBy: "routeConfiguration", toMatch: toTableMatch } as const;
const filter = { operations: ["merge", "add", "remove", "replace", ...INSERTIONS], needs: NAMED } as const;

export const APPLICABLE = {
  LISTENER: {
    ...ofListener,
    subject: "listener",
    message: "envoy.config.listener.v3.Listener",
    operations: WHOLE,
    needs: [...NAMED, ["address", "internal_listener"], ["filter_chains", "default_filter_chain", "listener_filters"]],
  },
  LISTENER_FILTER: {
    ...filter,
    toMatch: toListenerMatch,
    subject: "listener-filter",
    message: "envoy.config.listener.v3.ListenerFilter",
    anchor: ["listenerFilter", "listenerFilter"],
  },
  FILTER_CHAIN: {
    ...ofListener,
    subject: "chain",
    message: "envoy.config.listener.v3.FilterChain",
    operations: WHOLE,
    needs: [["filters"]],
  },
  NETWORK_FILTER: {
    ...ofListener,
    ...filter,
    subject: "network-filter",
    message: "envoy.config.listener.v3.Filter",
    anchor: ["networkFilter", "filterChain.filter"],
  },
  HTTP_FILTER: {
    ...ofListener,
    ...filter,
    subject: "http-filter",
    message: "envoy.extensions.filters.network.http_connection_manager.v3.HttpFilter",
    anchor: ["httpFilter", "filterChain.filter.subFilter"],
  },
  ROUTE_CONFIGURATION: {
    ...ofTable,
    subject: "table",
    message: "envoy.config.route.v3.RouteConfiguration",
    operations: ["merge", "overlay"],
    needs: [],
  },
  VIRTUAL_HOST: {
    ...ofTable,
    subject: "host",
    message: "envoy.config.route.v3.VirtualHost",
    operations: [...WHOLE, "replace"],
    needs: [...NAMED, ["domains"]],
  },
  HTTP_ROUTE: {
    ...ofTable,
    subject: "route",
    message: "envoy.config.route.v3.Route",
    operations: [...WHOLE, ...INSERTIONS],
    needs: [["match"], ["route", "redirect", "direct_response", "non_forwarding_action"]],
  },
  CLUSTER: {
    matchedBy: "cluster",
    toMatch: toClusterMatch,
    subject: "cluster",
    message: "envoy.config.cluster.v3.Cluster",
    operations: WHOLE,
    needs: NAMED,
  },
  EXTENSION_CONFIG: {
    toMatch: () => ({}),
    subject: "extension",
    message: "envoy.config.core.v3.TypedExtensionConfig",
    operations: ["add"],
    needs: [...NAMED, ["typed_config"]],
  },
} as const satisfies Record<string, Applicable>;

export const BOOTSTRAP_MESSAGE = "envoy.config.bootstrap.v3.Bootstrap";

/** Where there is no order, to insert is to add. */
export const operationOn = ({ operations }: Applicable, written: Operation): Operation =>
  INSERTIONS.includes(written) && !operations.includes(written) ? "add" : written;
