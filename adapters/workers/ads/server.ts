import { accountKey, accountOf, type ControlPlane, workloadOf, type XdsProtocol } from "../../../core/index.ts";
import { ADS_PATHS } from "../../api/grpc/ads-paths.ts";
import { Allowance } from "../../api/grpc/allowance.ts";
import { Restless } from "../../api/grpc/restless.ts";
import { Repeats } from "../../api/repeats.ts";
import type { Fields } from "../log.ts";
import { callerOf } from "../objects.ts";
import type { Settings } from "../settings.ts";
import { AdsCall, type OpenCall } from "./call.ts";
import { serveHttp } from "./http.ts";
import { Stay } from "./stay.ts";
import { Places } from "./places.ts";
import { Turns } from "./turns.ts";
import { serveWebSocket } from "./websocket.ts";

/** Undefined for a request that is not for ADS. */
export const protocolOf = ({ url }: Request): XdsProtocol | undefined => ADS_PATHS.get(new URL(url).pathname);

const BACKLOG = { bytes: 8 << 20, stallMs: 500 };

/** A ztunnel that reconnects names every pod of the mesh, which is megabytes. It says nothing until it is answered. */
const STARTING_ZTUNNELS = { count: 8, stallMs: 5000 };

/** One object's streams, within its budget. */
export class AdsServer {
  readonly #plane: ControlPlane;
  readonly #settings: Settings;
  readonly #fields: Fields;
  readonly #turns = new Turns();
  readonly #backlog = new Allowance(BACKLOG.bytes, BACKLOG.stallMs);
  readonly #starts = new Allowance(STARTING_ZTUNNELS.count, STARTING_ZTUNNELS.stallMs);
  readonly #restless = new Restless();
  readonly #faults = new Repeats();
  readonly #places: Places;

  constructor(plane: ControlPlane, settings: Settings, fields: Fields) {
    this.#plane = plane;
    this.#settings = settings;
    this.#fields = fields;
    this.#places = new Places(settings.streamsPerObject);
  }

  get isIdle(): boolean {
    return this.#places.areAllFree;
  }

  reserve(account: string, isKept: boolean): boolean {
    return this.#places.reserve(account, isKept);
  }

  /** `prepare` resolves once the control plane is fit to serve, or throws. */
  async serve(request: Request, prepare: () => Promise<unknown>): Promise<Response> {
    const caller = workloadOf(callerOf(request.headers));
    const account = accountKey(caller);
    this.#places.arrive(account);
    try {
      await prepare();
      const isZtunnel = this.#settings.trustedNodeAccounts.includes(accountOf(caller));
      const start = isZtunnel ? await this.#starts.enter() : undefined;
      const stay = new Stay(this.#restless, accountOf(caller), this.#settings.maxStreamAgeMs);
      const seat = {
        fields: this.#fields,
        backlog: this.#backlog,
        faults: this.#faults,
        stay,
        start,
        leave: () => this.#places.leave(account),
      };
      const open: OpenCall = (wake) => {
        this.#places.take(account);
        return new AdsCall(this.#plane, { protocol: protocolOf(request)!, identities: [caller], wake }, seat);
      };
      const isUpgrade = request.method === "GET" && request.headers.get("upgrade")?.toLowerCase() === "websocket";
      return isUpgrade ? serveWebSocket(open, this.#turns) : serveHttp(request, open);
    } finally {
      this.#places.leave(account);
    }
  }
}
