import { fromBinary, toJson } from "@bufbuild/protobuf";
import { audienceOf, audiencesOf, ruling } from "../../core/explain/ztunnel/policy.ts";
import { AuthorizationSchema } from "../../core/gen/istio/security/authorization_pb.ts";
import { allResources } from "../../core/model/resource.ts";
import { authorizationLayers } from "../../core/render/ztunnel/authorizations.ts";
import { policiesOf } from "../../core/resolve/ambient/policies.ts";
import { manifest } from "../support/mesh.ts";

export const peers = (id, spec, options = {}) => manifest("PeerAuthentication", id, spec || " ", options);

/** The Authorization resources of a mesh, decoded. */
export const sentBy = (mesh) =>
  allResources(mesh.read(() => authorizationLayers(mesh))).map(({ parts }) =>
    fromBinary(AuthorizationSchema, Buffer.concat(parts)),
  );

export const asJson = (policy) => toJson(AuthorizationSchema, policy);

export const listedBy = (mesh, { namespace, labels }) =>
  mesh.read(() => policiesOf(mesh, { origin: { namespace }, labels }));

/** As explain has it, which shares no code with the renderer. `principal` has no `spiffe://`. */
export const ztunnelAllows = (policies, workload, { principal, sourceIp, destinationIp, port }) =>
  ruling(
    policies.filter((policy) => audiencesOf(workload).includes(audienceOf(policy))),
    { source: sourceIp, destination: { address: destinationIp, port }, peer: principal && `spiffe://${principal}` },
  ).allows;

/** Whether ztunnel lets a connection reach a workload. */
export const admits = (mesh, workload, connection) =>
  ztunnelAllows(
    sentBy(mesh),
    { namespace: workload.namespace, authorizationPolicies: listedBy(mesh, workload) },
    { sourceIp: "10.1.0.9", destinationIp: "10.1.0.1", port: 8080, ...connection },
  );
