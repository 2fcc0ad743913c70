import { DurableObject } from "cloudflare:workers";
import { Code, ConnectError } from "@connectrpc/connect";
import {
  ControlPlane,
  DEFAULT_LIFETIMES,
  formatDiagnostic,
  type Principal,
  type ProxyStatus,
} from "../../core/index.ts";
import { type App, createApp, refuse } from "../api/app.ts";
import { Authority } from "../api/authority.ts";
import type { CaEvent } from "../api/ca-service.ts";
import { formatTime } from "../api/clock.ts";
import type { Status } from "../api/grpc/status.ts";
import { Insight } from "../api/insight/service.ts";
import { KeyScheduler } from "../api/jwks/scheduler.ts";
import { OidcVerifier } from "../api/oidc.ts";
import { ClusterIssuers } from "../api/resources/cluster-tokens.ts";
import { Registry } from "../api/resources/registry.ts";
import { PlaneRollouts } from "../api/rollouts/part.ts";
import { Rollouts } from "../api/rollouts/rollouts.ts";
import { authenticateToken } from "../api/tokens.ts";
import { AdsServer, protocolOf } from "./ads/server.ts";
import { Database } from "./database.ts";
import { Feed } from "./feed.ts";
import { followerPart } from "./follower-part.ts";
import { guardedFetch, SharedKeySets } from "./key-sets.ts";
import { KEY_SET_LIMITS, LIMITS } from "./limits.ts";
import { log, statusOf } from "./log.ts";
import { callerOf, followerObject, placeOf } from "./objects.ts";
import { type Env, settingsOf } from "./settings.ts";
import { Tenure } from "./tenure.ts";
import { within } from "./within.ts";

/** The default timeout of one fetch of a key set. */
const KEYS_WAIT_MS = 5000;
const FOLLOWER_WAIT_MS = 10_000;
/** How long a slow upload may keep the next apply waiting. */
const TURN_MS = 5000;

interface Opened {
  readonly database: Database;
  readonly registry: Registry;
  readonly authority: Authority;
  readonly app: App;
  readonly issuers: ClusterIssuers;
  readonly tenure: Tenure;
}

/** One mesh: its resources, its CA, and the first of its streams. */
export class MeshObject extends DurableObject<Env> {
  readonly #place = placeOf(this.ctx.id);
  readonly #settings = settingsOf(this.env);
  readonly #plane = new ControlPlane({ trustedNodeAccounts: this.#settings.trustedNodeAccounts });
  readonly #keySets = new SharedKeySets(this.#plane.keySets);
  readonly #ads = new AdsServer(this.#plane, this.#settings, this.#place);
  readonly #verifiers = this.#settings.oidcIssuers
    .filter(({ mesh }) => mesh === this.#place.mesh)
    .map((issuer) => new OidcVerifier(issuer));
  #applying: Promise<unknown> = Promise.resolve();
  #opening: Promise<Opened> | undefined;
  #fetchingKeys: Promise<void> | undefined;

  reserve(account: string, isKept: boolean): boolean {
    return this.#ads.reserve(account, isKept);
  }

  override async fetch(request: Request): Promise<Response> {
    try {
      if (protocolOf(request)) return await this.#ads.serve(request, () => this.#ready());
      const { app, authority, tenure } = await this.#open();
      const { pathname } = new URL(request.url);
      if (pathname === "/luff.v1.MeshService/Watch") tenure.keep();
      if (pathname === "/luff.v1.MeshService/Apply") return await this.#inTurn(async () => app.fetch(request));
      const response = await app.fetch(request);
      if (pathname.startsWith("/luff.v1.CaService/")) await this.#setAlarm(authority);
      return response;
    } catch (error) {
      return refuse(request, statusOf(error, this.#place));
    }
  }

  /** Here rather than in the Worker, so that one copy of an issuer's keys serves every request. */
  verifyOidc(authorization: string | null): Promise<Principal | Status> {
    return this.#open()
      .then(({ issuers }) => authenticateToken([...this.#verifiers, ...issuers.verifiers], authorization))
      .catch((error: unknown) => statusOf(error, this.#place));
  }

  /** The default mesh's object also knows which meshes a cluster has been synced to. */
  noteSynced(mesh: string): void {
    this.ctx.storage.kv.put(`synced/${mesh}`, true);
  }

  isSynced(mesh: string): boolean {
    return this.ctx.storage.kv.get(`synced/${mesh}`) !== undefined;
  }

  async follow(index: number): Promise<Feed> {
    const { database, registry } = await this.#ready();
    database.noteFollower(index);
    return new Feed(registry, this.#keySets);
  }

  override async alarm(): Promise<void> {
    const { authority } = await this.#open();
    await authority.advance();
    log("info", "roots checked", { ...this.#place, ...authority.status });
    await this.#setAlarm(authority);
  }

  /** The bodies of applies are read one at a time, so that a burst of large ones is never in memory together. */
  #inTurn(apply: () => Promise<Response>): Promise<Response> {
    const started = this.#applying;
    const response = started.then(apply);
    this.#applying = started.then(() => within(TURN_MS, response)).catch(() => {});
    return response;
  }

  async #setAlarm({ status: { until } }: Authority): Promise<void> {
    // A phase ends once its last second has passed.
    if (until) await this.ctx.storage.setAlarm(Date.parse(until) + 1000);
  }

  #open(): Promise<Opened> {
    return (this.#opening ??= this.#load().catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    }));
  }

  /** Serving before key sets have been tried would take good keys from proxies that reconnect after a restart. */
  async #ready(): Promise<Opened> {
    const opened = await this.#open();
    await (this.#fetchingKeys ??= new KeyScheduler(
      this.#keySets,
      guardedFetch,
      (event) =>
        log(event.type === "failed" ? "warn" : "info", `JWT key set ${event.type}`, { ...this.#place, ...event }),
      KEY_SET_LIMITS,
    ).firstAttempts(KEYS_WAIT_MS));
    opened.tenure.keep();
    return opened;
  }

  async #load(): Promise<Opened> {
    const plane = this.#plane;
    const database = new Database(this.ctx.storage);
    const authority = await Authority.open(database.authority);
    await this.#setAlarm(authority);
    const registry = new Registry({ plane, storage: database, limits: LIMITS });
    for (const diagnostic of registry.load()) {
      if (diagnostic.severity === "error") log("error", formatDiagnostic(diagnostic), this.#place);
    }
    const proxies = () => this.#proxies(database);
    const own = new PlaneRollouts(plane);
    const follower = (_: unknown, at: number) => followerPart(this.env, this.#place.mesh, at + 1);
    const parts = () => [own, ...Array.from({ length: database.followers }, follower)];
    const app = createApp({
      mesh: { registry, proxies, rollouts: new Rollouts(database, parts) },
      insight: new Insight({ plane: () => plane, proxies, storage: () => database }),
      ca: { authority, plane, lifetimes: DEFAULT_LIFETIMES, report: (event) => this.#record(event) },
      isReady: () => true,
      authenticate: async (headers) => callerOf(headers),
    });
    const tenure = new Tenure({
      isInUse: () => !this.#ads.isIdle || registry.isWatched,
      touchStorage: () => database.followers,
      abort: (reason) => this.ctx.abort(reason),
    });
    return { database, registry, authority, app, issuers: new ClusterIssuers(registry), tenure };
  }

  /** A list that left out a follower's proxies would pass for a fleet in step. */
  async #proxies({ followers, version }: Database): Promise<ProxyStatus[]> {
    const theirs = Array.from({ length: followers }, (_, at) =>
      within<ProxyStatus[]>(
        FOLLOWER_WAIT_MS,
        followerObject(this.env, this.#place.mesh, at + 1).proxies(version),
      ).catch(() => {
        throw new ConnectError(`follower ${at + 1} did not answer; try again`, Code.Unavailable);
      }),
    );
    return [this.#plane.proxies(), ...(await Promise.all(theirs))].flat();
  }

  #record(event: CaEvent): void {
    const place = this.#place;
    if (event.type === "issued") {
      const { identity, by, notAfter } = event;
      log("info", "certificate issued", { ...place, identity, by, notAfter: formatTime(notAfter) });
    } else if (event.type === "refused")
      log("warn", "certificate refused", { ...place, reason: event.refusal.message });
    else log("error", "certificate failed", { ...place, error: String(event.error) });
  }
}
