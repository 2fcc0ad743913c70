import type { ServerHttp2Stream } from "node:http2";
import type { Logger } from "pino";
import {
  accountOf,
  type ControlPlane,
  type Identity,
  type Instance,
  Refusal,
  type Registrant,
  type StreamEvent,
  type StreamOptions,
  XdsError,
  type XdsProtocol,
  type XdsResponse,
  type XdsStream,
} from "../../core/index.ts";
import { Alarm } from "../api/alarm.ts";
import { ADS_PATHS } from "../api/grpc/ads-paths.ts";
import type { Restless } from "../api/grpc/restless.ts";
import { nackFields } from "../api/nack.ts";
import type { Repeats } from "../api/repeats.ts";
import { peerAddress } from "./address.ts";
import { PushTimer } from "./debug/push-timer.ts";
import { Admission, type Door } from "./grpc/admission.ts";
import { type Exchange, StreamingCall } from "./grpc/call.ts";
import { admitted, type Call, grpcOnly, type Method, type Methods, type OpenCall } from "./grpc/router.ts";
import { GrpcError, INTERNAL_ERROR, type Status } from "./grpc/status.ts";
import { widenWindows } from "./grpc/windows.ts";
import { refusalFields } from "./log.ts";
import type { Metrics } from "./metrics.ts";

const now = () => performance.now();

/** Follows the stream of a proxy outside Kubernetes, on behalf of its WorkloadEntry. */
export interface MachineStream {
  report(health: { readonly healthy: boolean; readonly message?: string }): void;
  close(): void;
}

export interface AdsContext {
  /** Only in a cluster. `connect` throws an `XdsError` to refuse the stream. */
  readonly registration?: { connect(registrant: Registrant): MachineStream | undefined };
  readonly plane: ControlPlane;
  readonly instance: Instance;
  readonly metrics: Metrics;
  readonly log: Logger;
  readonly restless: Restless;
  readonly faults: Repeats;
}

/** Gives the workload that a call's credential proves, or throws a Refusal. */
type Identify = (call: Call) => Promise<Identity>;

/** Without `identify`, a proxy is taken at its word. */
export function adsMethods(context: AdsContext, identify?: Identify): Methods {
  const door: Door = { restless: context.restless, count: (standing) => context.metrics.streams.inc({ standing }) };
  const method = (protocol: XdsProtocol): Method =>
    grpcOnly((stream, headers) =>
      admitted(stream, async () => {
        const peer = peerAddress(stream);
        try {
          const identities = identify && [await identify({ stream, headers })];
          const client = `${peer.slice(0, peer.lastIndexOf(":"))} ${identities?.map(accountOf).join() ?? ""}`;
          const open = () => openCall(context, stream, peer, { protocol, identities });
          return () => new Admission(stream, protocol, client, door, open);
        } catch (error) {
          return statusOf(context, { peer }, error);
        }
      }),
    );
  return new Map(Array.from(ADS_PATHS, ([path, protocol]) => [path, method(protocol)]));
}

function openCall(
  context: AdsContext,
  stream: ServerHttp2Stream,
  peer: string,
  options: Pick<StreamOptions, "protocol" | "identities">,
): OpenCall {
  widenWindows(stream);
  return new StreamingCall(stream, (wake) => new AdsExchange(context, peer, { ...options, wake }));
}

interface Client {
  readonly proxy?: string;
  readonly peer: string;
}

function noteFault({ log, metrics, faults }: AdsContext, client: Client, error: unknown, message: string): void {
  metrics.internalErrors.inc();
  if (faults.isNews(error)) log.error({ ...client, err: error }, message);
}

function statusOf(context: AdsContext, client: Client, error: unknown): Status {
  if (error instanceof XdsError || error instanceof GrpcError || error instanceof Refusal) {
    context.log.warn({ ...client, ...refusalFields(error) }, "stream refused");
    return error;
  }
  noteFault(context, client, error, "stream failed");
  return INTERNAL_ERROR;
}

/** The core's stream, logged and counted. */
class AdsExchange implements Exchange {
  readonly #context: AdsContext;
  readonly #peer: string;
  readonly #xds: XdsStream;
  readonly #timer: PushTimer;
  readonly #alarm: Alarm;
  /** Set once the client has said who it is. */
  #proxy: string | undefined;
  #machine: MachineStream | undefined;
  #isUnrendered = false;

  constructor(context: AdsContext, peer: string, options: StreamOptions) {
    this.#context = context;
    this.#peer = peer;
    this.#timer = new PushTimer(context.metrics);
    const wake = () => {
      this.#timer.woken();
      options.wake();
    };
    this.#alarm = new Alarm(now, options.wake);
    const debug = { peer, now: Date.now, instance: context.instance };
    const report = (event: StreamEvent) => this.#report(event, options);
    const onFault = this.#noteRendering.bind(this);
    this.#xds = context.plane.openStream({ ...options, wake, now, debug, report, onFault, paced: true });
  }

  receive(request: Uint8Array): void {
    this.#timer.receive(this.#xds, request);
  }

  pull(): XdsResponse | undefined {
    const response = this.#timer.pull(this.#xds);
    if (!response) {
      this.#alarm.set(this.#xds.deadline);
      return undefined;
    }
    this.#context.log.debug({ proxy: this.#proxy, type: response.typeUrl, bytes: response.size }, "push");
    return response;
  }

  written(): void {
    this.#timer.written();
  }

  statusOf(error: unknown): Status {
    return statusOf(this.#context, { proxy: this.#proxy, peer: this.#peer }, error);
  }

  close(): void {
    this.#xds.close();
    this.#alarm.set(undefined);
    this.#machine?.close();
    this.#noteRendering(undefined);
    if (this.#proxy === undefined) return;
    this.#context.log.info({ proxy: this.#proxy, peer: this.#peer }, "disconnected");
  }

  #noteRendering(fault: { readonly error: unknown } | undefined): void {
    const context = this.#context;
    if (this.#isUnrendered !== !!fault) context.metrics.unrendered.inc(fault ? 1 : -1);
    this.#isUnrendered = !!fault;
    if (fault) noteFault(context, { proxy: this.#proxy, peer: this.#peer }, fault.error, "rendering failed");
  }

  #report(event: StreamEvent, { protocol, identities }: StreamOptions): void {
    if (event.type === "health") return this.#machine?.report(event);
    const { log, metrics } = this.#context;
    const proxy = `${event.proxy.namespace}/${event.proxy.name}`;
    if (event.type === "withheld") {
      log.warn({ proxy, names: event.names, authenticated: !!event.proxy.identity }, "secrets withheld");
    } else if (event.type === "nack") {
      metrics.rejected(event.typeUrl);
      log.warn({ proxy, type: event.typeUrl, ...nackFields(event.refused) }, "nack");
    } else {
      const { machine } = event.proxy;
      this.#machine =
        machine && this.#context.registration?.connect({ proxy: event.proxy, machine, identity: identities?.[0] });
      this.#proxy = proxy;
      log.info({ proxy, peer: this.#peer, protocol, build: event.proxy.build }, "connected");
    }
  }
}
