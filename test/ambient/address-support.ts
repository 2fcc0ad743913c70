import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import * as discovery from "../../core/gen/envoy/service/discovery/v3/discovery_pb.ts";
import { AuthorizationSchema } from "../../core/gen/istio/security/authorization_pb.ts";
import { AddressSchema } from "../../core/gen/istio/workload/workload_pb.ts";
import { snapshotToJson, TYPE_URLS } from "../../core/index.ts";
import { manifest, pod } from "../support/mesh.ts";

export const ZTUNNEL = {
  id: "ztunnel~10.9.0.1~ztunnel-a.istio-system~istio-system.svc.cluster.local",
  metadata: { NODE_NAME: "node-a" },
};

export const ON_DEMAND = { resourceNamesSubscribe: ["*"], resourceNamesUnsubscribe: ["*"] };

export const podOn = (node, id, ip, labels, options) => pod(id, ip, labels, { ...options, spec: `nodeName: ${node}` });

export const policy = (id, spec) =>
  manifest("AuthorizationPolicy", id, spec).replace("apiVersion: v1", "apiVersion: security.istio.io/v1");

export const guard = (id, app) => policy(id, `selector: { matchLabels: { app: ${app} } }`);

/** What a ztunnel holds, as JSON by resource name. */
export function addressesOf(plane, cluster?) {
  const snapshot = plane.ztunnelSnapshot(cluster);
  const { addresses } = snapshotToJson(snapshot);
  return Object.fromEntries(addresses.map((it, at) => [snapshot.addresses[at].name, it.workload ?? it.service]));
}

export const base64 = (...bytes) => Buffer.from(bytes).toString("base64");

/** A ztunnel, and the messages on their way to and from it. It applies a response one resource at a time. */
export class ModelZtunnel {
  held = { addresses: new Map(), authorizations: new Map() };
  /** The names of resources that it cannot read. */
  unreadable = new Set();
  requests = [];
  responses = [];
  #stream;
  #isAwake = false;

  constructor(check, demands?) {
    this.check = check;
    this.demands = demands;
  }

  connect(plane, order = ["addresses", "authorizations"]) {
    this.#stream?.close();
    this.#stream = plane.openStream({ protocol: "delta", wake: () => (this.#isAwake = true) });
    this.responses = [];
    this.requests = order.map((type) => ({
      typeUrl: TYPE_URLS[type],
      node: ZTUNNEL,
      ...(type === "addresses" && this.demands && ON_DEMAND),
      initialResourceVersions: Object.fromEntries([...this.held[type]].map(([name, { version }]) => [name, version])),
    }));
    if (this.demands) this.requests.push({ typeUrl: TYPE_URLS.addresses, resourceNamesSubscribe: this.demands });
  }

  deliverRequest() {
    const [request, schema] = [this.requests.shift(), discovery.DeltaDiscoveryRequestSchema];
    if (request) this.#stream.receive(toBinary(schema, create(schema, request)));
  }

  /** Only if woken, so that a missed wake shows as a missing response. */
  pull() {
    const response = this.#isAwake && this.#stream.pull();
    if (response)
      this.responses.push(fromBinary(discovery.DeltaDiscoveryResponseSchema, Buffer.concat(response.parts)));
    else this.#isAwake = false;
  }

  deliverResponse() {
    if (this.responses.length === 0) return;
    const { typeUrl, nonce, resources, removedResources } = this.responses.shift();
    const isAddress = typeUrl === TYPE_URLS.addresses;
    const held = isAddress ? this.held.addresses : this.held.authorizations;
    const refused = resources.filter(({ name }) => this.unreadable.has(name));
    for (const { name, version, resource } of resources.filter((it) => !refused.includes(it))) {
      const policies = isAddress && fromBinary(AddressSchema, resource.value).workload?.authorizationPolicies;
      const scope = !isAddress && fromBinary(AuthorizationSchema, resource.value).scope;
      held.set(name, { version, policies: policies || [], scope });
      this.check(this);
    }
    for (const name of removedResources) {
      held.delete(name);
      this.check(this);
    }
    const message = refused.map(({ name }) => `${name}: unknown enum value`).join("; ");
    this.requests.push({ typeUrl, responseNonce: nonce, errorDetail: message ? { message } : undefined });
  }

  settle() {
    while (this.#isAwake || this.requests.length + this.responses.length > 0) {
      this.deliverRequest();
      this.pull();
      this.deliverResponse();
    }
  }

  versions(type) {
    return Object.fromEntries([...this.held[type]].map(([name, { version }]) => [name, version]));
  }
}
