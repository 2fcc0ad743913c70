import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import type { ControlPlane, StreamEvent, StreamOptions, XdsStream } from "../../../core/index.ts";
import { MessageWriter } from "../../api/grpc/framing.ts";
import { Code, type Status } from "../../api/grpc/status.ts";
import { type Fields, log, statusOf } from "../log.ts";

/** `wake` says that `next` may now have something. It must only schedule that call. */
export type OpenCall = (wake: () => void) => AdsCall;

/** Fields of DeltaDiscoveryResponse. */
const TYPE_URL = 4;
const NONCE = 5;

/** One stream of the core, as gRPC-framed bytes that a transport takes a chunk at a time. */
export class AdsCall {
  readonly #xds: XdsStream;
  readonly #options: StreamOptions;
  readonly #onClose: () => void;
  #fields: Fields;
  #response: MessageWriter | undefined;
  #lastType: string | undefined;
  #status: Status | undefined;
  #requestsEnded = false;
  #closed = false;

  constructor(plane: ControlPlane, options: StreamOptions, fields: Fields, onClose: () => void) {
    this.#xds = plane.openStream({ ...options, report: (event) => this.#report(event) });
    this.#options = options;
    this.#fields = fields;
    this.#onClose = onClose;
  }

  /** How the call ended, once the response under way has been taken: half a message would hide the status. */
  get status(): Status | undefined {
    return this.#response ? undefined : this.#status;
  }

  /** Throws if the call must fail. */
  receive(request: Uint8Array): void {
    this.#xds.receive(request);
  }

  /** A client that closes its side still gets the answers that are due. */
  endRequests(): void {
    this.#requestsEnded = true;
    this.#options.wake();
  }

  /** Up to `most` bytes, or undefined until the call is woken or has its status. */
  next(most?: number): Uint8Array | undefined {
    try {
      this.#response ??= this.#pull();
      const chunk = this.#response?.nextChunk(most);
      if (this.#response?.done) this.#response = undefined;
      return chunk;
    } catch (error) {
      this.#response = undefined;
      this.fail(error);
      return undefined;
    }
  }

  /**
   * Queues a delta response that changes nothing, of a type that the client already has. Its nonce is no real one's,
   * so the answer acknowledges nothing. In state of the world there is no such response: an empty one deletes.
   */
  keepAlive(): void {
    if (this.#options.protocol !== "delta" || !this.#lastType || this.#response || this.#status) return;
    const writer = new BinaryWriter().tag(TYPE_URL, WireType.LengthDelimited).string(this.#lastType);
    const bytes = writer.tag(NONCE, WireType.LengthDelimited).string("keep-alive").finish();
    this.#response = new MessageWriter({ parts: [bytes], size: bytes.length });
    this.#options.wake();
  }

  fail(error: unknown): void {
    if (this.#status) return;
    this.#status = statusOf(error, this.#fields);
    log("warn", "stream ended", { ...this.#fields, reason: this.#status.message });
    this.#xds.close();
    this.#options.wake();
  }

  /** For when the transport has finished or the client has left. It may be called again. */
  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#response = undefined;
    this.#status ??= { code: Code.unavailable, message: "the stream was closed" };
    this.#xds.close();
    this.#onClose();
    if (this.#xds.proxy) log("info", "disconnected", this.#fields);
  }

  #pull(): MessageWriter | undefined {
    const message = this.#xds.pull();
    if (!message && this.#requestsEnded) this.#status ??= { code: Code.ok, message: "" };
    this.#lastType = message?.typeUrl ?? this.#lastType;
    return message && new MessageWriter(message);
  }

  #report(event: StreamEvent): void {
    if (event.type === "health") return;
    if (event.type === "withheld") return log("warn", "secrets withheld", { ...this.#fields, names: event.names });
    if (event.type === "nack") {
      return log("warn", "nack", { ...this.#fields, type: event.typeUrl, reason: event.message });
    }
    this.#fields = { ...this.#fields, proxy: `${event.proxy.namespace}/${event.proxy.name}` };
    log("info", "connected", { ...this.#fields, protocol: this.#options.protocol });
  }
}
