import { SignJWT } from "jose";
import type { MeshRequest } from "../../../core/explain/types.ts";
import type { Request } from "../harness/agent/client.ts";
import {
  type Aim,
  GROUPS,
  HEADERS,
  ISSUERS,
  joinAims,
  METHODS,
  nearGroup,
  nearHeader,
  nearPath,
  PATHS,
  WORDS,
} from "./aims.ts";
import { API, CART, DOOR_SERVICE, EDGE_SERVICE, FAR, idOf, PORTS, type Target, VISITOR } from "./cast.ts";
import type { Dice } from "./dice.ts";
import type { Keys } from "./draft.ts";
import { SITES } from "./gateways.ts";
import type { RandomMesh } from "./meshes.ts";
import { EVERY_APP } from "./policies.ts";

/** One request, as `explain` is asked about it and as a host sends it. */
export interface Probe {
  readonly asked: MeshRequest;
  readonly sender: string;
  readonly sent: Request;
}

/** Where a request goes, before any proxy has seen it. */
interface Dial {
  readonly target: Target;
  readonly host: string;
  readonly to: string;
  /** Whether `explain` needs to be told `to`. */
  readonly unnamed?: boolean;
  /** Whether it is a pod's own address, and so takes the pod's ports. */
  readonly direct?: boolean;
}

function noise(dice: Dice): Aim {
  const origin = dice.pick("https://shop.corp.test", "https://evil.test");
  return dice.weighted<Aim>(
    [6, () => ({ path: nearPath(dice, dice.pick(...PATHS)) })],
    [4, () => ({ method: dice.pick(...METHODS) })],
    [4, () => nearHeader(dice, dice.pick(...HEADERS), dice.pick(...WORDS))],
    [3, () => ({ claims: { groups: nearGroup(dice, dice.pick(...GROUPS)) } })],
    [1, () => ({ claims: { iss: dice.pick(ISSUERS[1], "https://evil.test") } })],
    [1, () => ({ headers: { authorization: dice.pick("Bearer nonsense", "Basic YTpi") } })],
    [2, () => ({ method: "OPTIONS", headers: { origin, "access-control-request-method": "PUT" } })],
  );
}

/** Close to one route of the target, and to one policy on the way. */
function aimAt({ dice, aims, apps }: RandomMesh, { host, servers }: Target, isGateway: boolean): Aim {
  const guarded = [...servers, ...(isGateway ? [dice.pick(...apps)] : [])].map((it) => it.labels?.app);
  const policies = [...guarded, EVERY_APP].flatMap((app) => aims.at(app));
  const near = (all: Aim[]) => dice.maybe(0.8, () => dice.pick(...all));
  const rules = [near(aims.at(host)), near(policies)];
  return joinAims([
    noise(dice),
    ...(dice.chance(0.5) ? rules : rules.toReversed()),
    dice.maybe(0.15, () => noise(dice)),
  ]);
}

function dialInside({ dice, hasAddresses }: RandomMesh, target: Target, namespace?: string): Dial {
  const { name, host, address, selector, servers } = target;
  if (!selector) {
    const other = dice.maybe(0.35, () => dice.pick("a.wild.test", "unknown.test"));
    return { target, host: other ?? host, to: other ? FAR[1].address : address, unnamed: true };
  }
  if (hasAddresses && dice.chance(0.15)) {
    const to = dice.pick(...servers).address;
    return { target, host: dice.pick(to, target === CART ? "ring.shop" : host), to, direct: true, unnamed: true };
  }
  if (hasAddresses && dice.chance(0.05))
    return { target, host: dice.pick(CART.host, "unknown.test"), to: address, unnamed: true };
  const short = [
    `${name}.${target.namespace}`,
    `${name}.${target.namespace}.svc`,
    ...(namespace === target.namespace ? [name] : []),
  ];
  return {
    target,
    host: dice.pick(host, host, ...short, target === CART ? "alias.shop" : host, hasAddresses ? address : host),
    to: address,
  };
}

/** What the client speaks: mostly what the port is for. */
const SCHEMES = {
  80: ["http", "http", "http", "http", "h2c"],
  81: ["h2c", "h2c", "grpc", "http"],
  7000: ["http", "http", "h2c", "tcp", "https"],
  9000: ["tcp", "tcp", "tcp", "http"],
  443: ["https"],
};

function probe(dice: Dice, aim: Aim, dial: Dial, port: number, asker: Partial<MeshRequest>, sender: string): Probe {
  const scheme = dice.pick(...SCHEMES[port]);
  const dialled = dial.direct ? Object.values(PORTS).find(([it]) => it === port)[1] : port;
  const isUsual = dialled === (scheme === "https" ? 443 : scheme !== "tcp" && 80);
  const authority = isUsual ? dial.host : `${dial.host}:${dialled}`;
  const where = { ...asker, address: dial.unnamed ? dial.to : undefined };
  const [url, to] = [`${scheme}://${authority}`, dial.to];
  if (scheme === "tcp") return { asked: { ...where, url }, sender, sent: { url, to } };
  const path = (aim.path ?? "/") + (aim.query ? `?${aim.query}` : "");
  const claims = aim.claims && { iss: ISSUERS[0], sub: "ada", aud: "shop", ...aim.claims };
  const method = scheme === "grpc" ? "POST" : (aim.method ?? "GET");
  const headers = { ...aim.headers };
  if (claims) delete headers.authorization;
  const asked = { ...where, url: url + path, method, headers, claims };
  const framing = scheme === "grpc" && { "content-type": "application/grpc", te: "trailers" };
  return {
    asked,
    sender,
    sent: { url: url.replace(/^grpc/, "h2c"), to, path, method, headers: { ...headers, ...framing } },
  };
}

function throughGateway(mesh: RandomMesh): Probe {
  const { dice } = mesh;
  const target = dice.pick(EDGE_SERVICE, DOOR_SERVICE);
  const port = dice.pick(80, 80, 80, 80, 80, 443, 443, 443, 9000);
  const host = dice.pick(
    SITES[0],
    SITES[0],
    SITES[0],
    SITES[0],
    SITES[1],
    SITES[1],
    SITES[2],
    dice.pick("corp.test", "a.b.corp.test"),
  );
  const asker = { from: "outside", via: idOf(target.servers[0]), sourceAddress: VISITOR.address };
  return probe(dice, aimAt(mesh, target, true), { target, host, to: target.address }, port, asker, VISITOR.name);
}

function withinCluster(mesh: RandomMesh): Probe {
  const { dice, apps, services } = mesh;
  const served = services.filter((it) => it.namespace === "farm");
  const target = dice.pick(...services, ...served, ...served, API);
  const aim = aimAt(mesh, target, false);
  // The test network has no hairpin, by which a node would hand a pod its own connection back.
  const callers = apps.filter((pod) => !target.servers.includes(pod));
  const ztunnels = target.namespace === "farm" || target === API ? callers.filter((pod) => pod.ztunnel) : [];
  const caller =
    callers.find(({ name }) => name === aim.from) ??
    dice.maybe(target === API ? 1 : 0.94, () =>
      dice.pick(...callers, ...ztunnels, ...ztunnels, ...ztunnels, ...ztunnels),
    );
  const asker = caller ? { from: idOf(caller) } : { from: "outside", sourceAddress: VISITOR.address };
  const port = aim.port ?? dice.pick(80, 80, 80, 80, 80, 81, 7000, 7000, 9000, 443);
  return probe(dice, aim, dialInside(mesh, target, caller?.namespace), port, asker, (caller ?? VISITOR).name);
}

/** Signs the claims. `explain` is shown the token too, since it matters where in the request that is. */
async function withToken(dice: Dice, { asked, sender, sent }: Probe, { signer }: Keys): Promise<Probe> {
  const token = await new SignJWT(asked.claims)
    .setProtectedHeader({ alg: "ES256", kid: "one" })
    .sign(signer.privateKey);
  const header = dice.chance(0.9) ? { authorization: `Bearer ${token}` } : { "x-token": token };
  const bearing = <Sent extends Pick<MeshRequest, "headers">>(it: Sent) => ({
    ...it,
    headers: { ...it.headers, ...header },
  });
  return { asked: bearing(asked), sender, sent: bearing(sent) };
}

export async function randomProbe(mesh: RandomMesh, keys: Keys): Promise<Probe> {
  const drawn = mesh.dice.chance(0.3) ? throughGateway(mesh) : withinCluster(mesh);
  return drawn.asked.claims ? withToken(mesh.dice, drawn, keys) : drawn;
}
