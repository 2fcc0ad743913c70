import type { ResourceType } from "../../model/resource.ts";
import { TYPE_URLS } from "../types.ts";
import { type Connection, proxyId, timeOf } from "./connection.ts";

const subscriptionsOf = ({ feeds }: Connection) => Object.values(feeds).map(({ subscription }) => subscription);

/** Other types, a ztunnel's among them, appear only under `resources`. */
const OWN_FIELDS: Readonly<Partial<Record<ResourceType, string>>> = {
  clusters: "cluster",
  endpoints: "endpoint",
  listeners: "listener",
  routes: "route",
  extensions: "extensionconfig",
};

export function syncEntry(connection: Connection): object {
  const subscriptions = subscriptionsOf(connection);
  const nonces = subscriptions.flatMap(({ type, nonce, accepted }) =>
    type in OWN_FIELDS
      ? [
          [`${OWN_FIELDS[type]}_sent`, nonce || undefined],
          [`${OWN_FIELDS[type]}_acked`, accepted || undefined],
        ]
      : [],
  );
  const resources = subscriptions.map(({ type, nonce, accepted, sentAt, rejection }) => [
    TYPE_URLS[type],
    { sent: nonce || undefined, acked: accepted || undefined, sentTime: timeOf(sentAt), lastError: rejection?.message },
  ]);
  return {
    cluster_id: connection.proxy.cluster,
    proxy: proxyId(connection.proxy),
    proxy_type: connection.proxy.id.split("~")[0],
    istio_version: connection.istioVersion || undefined,
    ...Object.fromEntries(nonces),
    resources: Object.fromEntries(resources),
  };
}

export const connectionEntry = ({ id, since, peer }: Connection): object => ({
  connectionId: id,
  connectedAt: timeOf(since),
  address: peer,
});

/** A node's other metadata is not kept: it can hold any of the proxy's environment. */
export const metadataOf = ({ istioVersion, proxy }: Connection): Record<string, string> => ({
  NAMESPACE: proxy.namespace,
  ...(proxy.cluster && { CLUSTER_ID: proxy.cluster }),
  ...(istioVersion && { ISTIO_VERSION: istioVersion }),
  ...(proxy.serviceAccount && { SERVICE_ACCOUNT: proxy.serviceAccount }),
});

export const watchEntry = (connection: Connection): object => ({
  ...connectionEntry(connection),
  labels: connection.proxy.labels,
  metadata: metadataOf(connection),
  watches: Object.fromEntries(subscriptionsOf(connection).map(({ type, names }) => [TYPE_URLS[type], names])),
});
