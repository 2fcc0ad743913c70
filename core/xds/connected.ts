import { groupBy } from "../base/order.ts";
import type { Proxy } from "../model/proxy.ts";
import type { Workload } from "../model/workload.ts";
import type { Fleet } from "./stream.ts";

/** Finds the proxy that is connected for a workload. It lists the fleet again only once a stream has come or gone. */
export function connectedProxies(fleet: Fleet): (workload: Workload) => Proxy | undefined {
  let listed = "";
  let byName = new Map<string, Proxy[]>();
  return ({ origin: { namespace, name }, addresses }) => {
    const state = `${fleet.connected} ${fleet.streams.size}`;
    if (state !== listed) {
      const proxies = [...fleet.streams].flatMap((stream) => stream.connection?.proxy ?? []);
      [listed, byName] = [state, groupBy(proxies, (proxy) => `${proxy.namespace}/${proxy.name}`)];
    }
    const named = byName.get(`${namespace}/${name}`);
    return named?.findLast((proxy) => proxy.role !== "ztunnel" && addresses.some((it) => proxy.addresses.includes(it)));
  };
}
