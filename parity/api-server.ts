import { setTimeout } from "node:timers/promises";
import { hasStatus, type KubeClient, pathOf } from "../adapters/node/kubernetes/client.ts";
import { groupBy } from "../core/base/order.ts";
import { type Identity, pluralOf } from "../core/index.ts";
import { keyOf, type Manifest } from "./manifest.ts";

export const pathTo = ({ apiVersion, kind, metadata: { namespace } }: Manifest, ...rest: string[]) =>
  pathOf({ apiVersion, plural: pluralOf(kind), namespace }, ...rest);

const unless = (status: number) => (error: unknown) => {
  if (!hasStatus(error, status)) throw error;
};

/** Holds one scenario at a time. */
export class ApiServer {
  readonly #client: KubeClient;
  readonly #created: Manifest[] = [];

  constructor(client: KubeClient) {
    this.#client = client;
  }

  /** Replaces the last scenario's objects, and gives these as they were stored. */
  async load(objects: readonly Manifest[]): Promise<Manifest[]> {
    const removal = { method: "DELETE", query: { gracePeriodSeconds: "0" } } as const;
    await Promise.all(this.#created.splice(0).map((it) => this.#client.call(pathTo(it, it.metadata.name), removal)));
    const stored: Manifest[] = [];
    const rest: Manifest[] = [];
    for (const object of objects) {
      if (object.kind === "Namespace") stored.push(await this.#label(object));
      else if (keyOf(object) === "/Service/default/kubernetes") stored.push(await this.get(object));
      else rest.push(object);
    }
    for (const [index, peers] of [...groupBy(rest, (it) => it.metadata.creationTimestamp).values()].entries()) {
      // The server sets the timestamps, in whole seconds.
      if (index > 0) await setTimeout(1001 - (Date.now() % 1000));
      for (const object of peers) stored.push(await this.#create(object));
    }
    return stored;
  }

  get(object: Manifest): Promise<Manifest> {
    return this.#client.call(pathTo(object, object.metadata.name));
  }

  async tokenFor({ namespace, serviceAccount: name }: Identity): Promise<string> {
    const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } };
    await this.#client.call(pathTo(account), { method: "POST", body: account }).catch(unless(409));
    const request = { method: "POST", body: { spec: { audiences: ["istio-ca"] } } } as const;
    return (await this.#client.call<{ status: { token: string } }>(pathTo(account, name, "token"), request)).status
      .token;
  }

  /** No controller runs that could delete a namespace, so each is kept and labelled anew. */
  async #label(namespace: Manifest): Promise<Manifest> {
    const { name, labels, annotations } = namespace.metadata;
    const body = { ...namespace, metadata: { name, labels, annotations } };
    await this.#client.call(pathTo(body), { method: "POST", body }).catch(unless(409));
    return this.#client.call(pathTo(body, name), { method: "PUT", body });
  }

  async #create(object: Manifest): Promise<Manifest> {
    const { status, ...body } = object;
    const creation = { method: "POST", body, query: { fieldValidation: "Strict" } } as const;
    const created = await this.#client.call<Manifest>(pathTo(object), creation);
    this.#created.push(object);
    if (!status) return created;
    return this.#client.call(pathTo(object, object.metadata.name, "status"), { method: "PATCH", body: { status } });
  }
}
