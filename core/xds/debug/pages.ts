import { RESOURCE_TYPES, type ResourceType } from "../../model/resource.ts";
import { SHORT_TYPES } from "../types.ts";
import { connectionsNamed, seesAll, type Viewer, visibleConnections } from "./access.ts";
import { ambientPage } from "./ambient-page.ts";
import { dumpSections, packedResources } from "./config-dump.ts";
import { type Connection, type Inspected, proxyId } from "./connection.ts";
import { authorizationPage, configPage, endpointsPage, meshPage, registryPage, troublePage } from "./mesh-pages.ts";
import { connectionEntry, syncEntry, watchEntry } from "./proxy-pages.ts";

/** JSON if the status is 200, else a line of text. */
export interface DebugPage {
  readonly status: 200 | 400 | 403 | 404;
  readonly body: string;
}

class NoPage extends Error {
  readonly status: DebugPage["status"];

  constructor(status: DebugPage["status"], message: string) {
    super(message);
    this.status = status;
  }
}

// istioctl looks for these three sentences, as istiod words them.
const NO_PROXY_ID = "You must provide a proxyID in the query string";
const NOT_CONNECTED = "Proxy not connected to this Pilot instance. It may be connected to another instance.";
const NOT_FOUND = "404 page not found";

interface Visit extends Inspected {
  readonly query: ReadonlyMap<string, string>;
}

/** A proxy that the viewer may not see is reported just as one that is not there. */
function chosen(visit: Visit): Connection {
  const wanted = visit.query.get("proxyID");
  if (!wanted) throw new NoPage(400, NO_PROXY_ID);
  const found = connectionsNamed(visit.connections(), wanted);
  if (!found[0]) throw new NoPage(404, NOT_CONNECTED);
  if (found.length === 1) return found[0];
  throw new NoPage(400, `proxyID is ambiguous; give one of ${found.map(({ proxy }) => proxyId(proxy)).join(", ")}`);
}

function typeNamed(name: string): ResourceType {
  const type = RESOURCE_TYPES.find((it) => SHORT_TYPES[it] === name.trim().toLowerCase());
  if (type) return type;
  throw new NoPage(400, `types must be among ${Object.values(SHORT_TYPES).join(", ")}`);
}

function configDump(visit: Visit): object {
  const types = visit.query.get("types");
  if (!types) return { configs: dumpSections(chosen(visit), visit.query.has("include_eds")) };
  return { configs: packedResources(chosen(visit), [...new Set(types.split(",").map(typeNamed))]) };
}

const clients = (entries: readonly object[]) => ({ totalClients: entries.length, clients: entries });

function syncPage(visit: Visit): object[] {
  const namespace = visit.query.get("namespace");
  return visit.connections().flatMap((it) => (!namespace || it.proxy.namespace === namespace ? syncEntry(it) : []));
}

type Page = (visit: Visit) => unknown;

/** These show one proxy, so a workload may see them for its own namespace. */
const PROXY_PAGES = new Map<string, Page>([
  ["config_dump", configDump],
  ["ecdsz", (visit) => ({ configs: packedResources(chosen(visit), ["extensions"]) })],
  ["ndsz", (visit) => ({ configs: packedResources(chosen(visit), ["names"]) })],
  ["edsz", (visit) => ({ configs: packedResources(chosen(visit), ["endpoints"]) })],
]);

const PAGES: ReadonlyMap<string, Page> = new Map<string, Page>([
  ...PROXY_PAGES,
  ["adsz", (visit) => clients((visit.query.get("proxyID") ? [chosen(visit)] : visit.connections()).map(watchEntry))],
  ["ambientz", ambientPage],
  ["authorizationz", authorizationPage],
  ["configz", configPage],
  ["connections", (visit) => clients(visit.connections().map(connectionEntry))],
  ["endpointShardz", endpointsPage],
  ["list", () => [...PAGES.keys()].filter((name) => name !== "list").toSorted()],
  ["mesh", meshPage],
  ["push_status", troublePage],
  ["registryz", registryPage],
  ["syncz", syncPage],
]);

function readQuery(text: string): Map<string, string> {
  const pair = (part: string): [string, string] => {
    const [key = "", ...value] = part.split("=").map((it) => decodeURIComponent(it));
    return [key, value.join("=")];
  };
  try {
    return new Map(text.split("&").map(pair));
  } catch {
    throw new NoPage(400, "the query has a % that starts no valid escape");
  }
}

/** `target` is what follows `/debug/`, with its query. */
export function debugPage(inspected: Inspected, viewer: Viewer, target: string): DebugPage {
  const [path = "", ...search] = target.split("?");
  const name = path || "list";
  try {
    if (!PROXY_PAGES.has(name) && !seesAll(inspected, viewer)) {
      const allowed = [...PROXY_PAGES.keys()].join(", ");
      throw new NoPage(403, `a workload outside the root namespace may see only ${allowed}`);
    }
    const page = PAGES.get(name);
    if (!page) throw new NoPage(404, NOT_FOUND);
    const query = readQuery(search.join("?"));
    const content = page({ ...inspected, connections: () => visibleConnections(inspected, viewer), query });
    return { status: 200, body: JSON.stringify(content, undefined, query.has("pretty") ? 2 : 0) };
  } catch (error) {
    if (error instanceof NoPage) return { status: error.status, body: `${error.message}\n` };
    throw error;
  }
}
