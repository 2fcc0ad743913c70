import { arrive } from "./arrival.ts";
import { imagined, workloadCalled } from "./cast.ts";
import { depart } from "./clients.ts";
import { resolve, serviceAt, SOME_CLIENT, SOME_SERVER, workloadAt } from "./directory.ts";
import { Network } from "./network.ts";
import { type Call, callOf } from "./request.ts";
import { type Setting, type Station, Stations } from "./stations.ts";
import { summaryOf } from "./summary.ts";
import { doubtAbout } from "./surprises.ts";
import { Trail, UNREACHABLE } from "./trail.ts";
import { type Explainer, type MeshRequest, RequestError } from "./types.ts";

const OUTSIDE = "outside";

/** The URL's port is that of the gateway's Service, where one has it. */
function throughGateway(stations: Stations, via: string, call: Call): Trail[] {
  const { host, content, sourceAddress = SOME_CLIENT } = call;
  const gateway = stations.at(workloadCalled(stations.mesh, via));
  if (gateway.kind !== "gateway") throw new RequestError(`${gateway.name} is not a gateway`);
  const exposed = gateway.view().gateway!.router.exposures.find(({ port }) => port === call.port);
  const wire = {
    source: sourceAddress,
    destination: { address: gateway.address, port: exposed?.target ?? call.port },
    content,
    announced: "if asked" as const,
  };
  const trail = new Trail({ host, port: call.port }, OUTSIDE, stations.locate);
  const network = new Network(stations, gateway.workload.origin.cluster);
  return trail.attempt(() => arrive(network, stations, gateway, wire, trail));
}

function fromClient(stations: Stations, client: Station | undefined, call: Call): Trail[] {
  const { mesh } = stations;
  const { namespace, cluster } = client?.workload.origin ?? {};
  const { port, content } = call;
  const captured =
    client?.kind === "ztunnel" || (client?.kind === "sidecar" && client.view().scope.capturesDns === true);
  const answer = resolve(mesh, call.host, { namespace, cluster, captured });
  const addresses = call.address ? [call.address] : answer.addresses;
  const dialled = addresses[0] && serviceAt(mesh, addresses[0], cluster);
  const trail = new Trail(
    { host: dialled ? dialled.host : answer.host, port },
    client?.name ?? OUTSIDE,
    stations.locate,
  );
  if (addresses.length === 0) {
    const reason = answer.origin
      ? `${answer.host} has no address and no ready endpoint`
      : `no Service is named ${call.host}${namespace && !call.host.includes(".") ? ` in ${namespace}` : ""}`;
    return trail.stop(UNREACHABLE, "listener", `the name does not resolve: ${reason}`, answer.origin);
  }
  if (!client && !workloadAt(mesh, addresses[0]!, cluster) && !serviceAt(mesh, addresses[0]!, cluster)) {
    return trail.stop(
      UNREACHABLE,
      "listener",
      `${call.host} is not in the cluster; name the gateway through which the client enters`,
    );
  }
  const doubt = addresses[0] === SOME_SERVER && !answer.origin && doubtAbout(mesh, answer.host);
  if (doubt) trail.note("listener", doubt);
  const network = new Network(stations, cluster);
  const source = client?.address ?? call.sourceAddress ?? SOME_CLIENT;
  const choices = addresses.map((address) => ({ socket: { address, port }, weight: 1 }));
  return network.among(choices, trail, ({ socket: destination }, own) => {
    const wire = { source, destination, content };
    return client ? depart(network, stations, client, wire, own) : network.send(undefined, wire, own);
  });
}

function follow(stations: Stations, request: MeshRequest): Trail[] {
  const call = callOf(request);
  const { from, via, serviceAccount } = request;
  if (from === OUTSIDE && serviceAccount !== undefined)
    throw new RequestError("a client from outside has no service account");
  if (from === OUTSIDE)
    return via === undefined ? fromClient(stations, undefined, call) : throughGateway(stations, via, call);
  if (via !== undefined) throw new RequestError("only a client from outside enters through a gateway");
  const client = stations.at(
    serviceAccount === undefined ? workloadCalled(stations.mesh, from) : imagined(from, serviceAccount),
  );
  return fromClient(stations, { ...client, address: call.sourceAddress ?? client.address }, call);
}

export function explainerOf(setting: Setting): Explainer {
  const stations = new Stations(setting);
  return {
    explain(request) {
      stations.trim();
      return setting.mesh.read(() => summaryOf(follow(stations, request)));
    },
    close: () => stations.close(),
  };
}
