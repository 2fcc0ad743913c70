import type { ServerHttp2Stream } from "node:http2";
import { type Message, MessageWriter } from "../../api/grpc/framing.ts";
import { type Chunks, chunksFor, inUse } from "./chunks.ts";
import { Intake } from "./intake.ts";
import { Code, finish, GrpcError, RESPONSE_HEADERS, type Status, trailersOf } from "./status.ts";
import { type Line, scheduleTurn, type TurnTaker } from "./turns.ts";

/** A service's side of a bidirectional call. */
export interface Exchange {
  receive(request: Uint8Array): void;
  /**
   * Asked only when less than a chunk of what is earlier is unsent. After undefined, not again until the call is woken,
   * which it may do itself if it needs another turn.
   */
  pull(): Message | undefined;
  /** The oldest message that had not been written now has been. */
  written?(): void;
  /** What to tell the client about an error in reading a request, in `receive` or in `pull`. */
  statusOf(error: unknown): Status;
  /** Called once, and last. */
  close(): void;
}

/** A response of this size waits in the line of long ones, and may go in wider chunks. */
const LONG_BYTES = 256 << 10;

/** A request of this size is answered before another call's is read, so that a fleet's do not pile up decoded. */
const LARGE_REQUEST_BYTES = 16 << 10;

/** One bidirectional gRPC call, which sends no faster than its client reads. */
export class StreamingCall implements TurnTaker {
  readonly #stream: ServerHttp2Stream;
  readonly #intake: Intake;
  /** Undefined once the call has its status, or the client has gone. */
  #exchange: Exchange | undefined;
  /** False from when `pull` has nothing until the call is woken. */
  #woken = false;
  /** The response that the last chunk left unfinished, and where it waits for its next turn. */
  #response: MessageWriter | undefined;
  #line: Line = "short";
  #writing = false;
  #requestsEnded = false;

  constructor(stream: ServerHttp2Stream, open: (wake: () => void) => Exchange) {
    this.#stream = stream;
    this.#intake = new Intake(stream);
    this.#exchange = open(() => this.#wake());
    inUse.calls++;
    stream.respond(RESPONSE_HEADERS, { waitForTrailers: true });
    stream.on("data", (chunk: Buffer) => this.#read(chunk));
    stream.on("end", () => this.#endRequests());
    stream.on("close", () => this.#release());
  }

  /** A response under way is finished first: a client that gets half a message reports that, not the status. */
  end(status: Status): void {
    if (!this.#exchange) return;
    this.#release();
    this.#stream.once("wantTrailers", () => finish(this.#stream, trailersOf(status)));
    this.#wake();
  }

  takeTurn(): void {
    if (this.#writing || !this.#stream.writable) return;
    try {
      this.#response ??= this.#pull();
      if (this.#response) this.#send(this.#response);
      else if (!this.#exchange) this.#stream.end();
      else if (this.#requestsEnded && !this.#woken) this.end({ code: Code.ok, message: "" });
    } catch (error) {
      this.#response = undefined;
      this.#fail(error);
    }
  }

  #wake(): void {
    this.#woken = true;
    if (!this.#writing && !this.#response) scheduleTurn(this, "short");
  }

  #pull(): MessageWriter | undefined {
    if (!this.#woken) return undefined;
    this.#woken = false;
    try {
      const message = this.#exchange?.pull();
      if (!message) return undefined;
      this.#woken = true;
      this.#line = "short";
      return new MessageWriter(message);
    } catch (error) {
      this.#fail(error);
      return undefined;
    }
  }

  /** Sends one chunk. Where that is views of bytes that all calls share, a client that stops reading pins nothing. */
  #send(response: MessageWriter): void {
    const chunks = chunksFor(response.size >= LONG_BYTES);
    const views = response.views(chunks.bytes);
    if (!views) return this.#gather(chunks);
    const last = views.pop()!;
    this.#stream.cork();
    for (const view of views) this.#stream.write(view);
    this.#write(last);
    this.#stream.uncork();
  }

  /** Fills a chunk from the response under way, and from those that follow it. */
  #gather(chunks: Chunks): void {
    const chunk = chunks.take();
    let filled = 0;
    let finished = 0;
    while (this.#response && filled < chunk.length) {
      filled = this.#response.fill(chunk, filled);
      if (!this.#response.done) break;
      finished++;
      this.#response = this.#pull();
    }
    this.#write(Buffer.from(chunk.buffer, 0, filled), () => {
      chunks.recycle(chunk);
      while (finished-- > 0) this.#exchange?.written?.();
    });
  }

  #write(bytes: Uint8Array, written?: () => void): void {
    if (this.#response && this.#response.size >= LONG_BYTES) this.#line = this.#line === "short" ? "long" : "begun";
    this.#writing = true;
    this.#stream.write(bytes, (error) => {
      // A write that was cut short may still be on its way out of the process.
      if (error || !this.#stream.writable) return;
      written?.();
      this.#writing = false;
      if (this.#response) scheduleTurn(this, this.#line);
      else if (this.#woken || this.#requestsEnded || !this.#exchange) scheduleTurn(this, "short");
    });
  }

  #read(chunk: Buffer): void {
    try {
      if (this.#exchange) this.#intake.read(chunk, (request) => this.#receive(request));
    } catch (error) {
      this.#fail(error);
    }
  }

  #receive(request: Uint8Array): void {
    this.#exchange?.receive(request);
    if (request.length >= LARGE_REQUEST_BYTES && !this.#response) this.takeTurn();
  }

  /** A client that closes its side still gets the answers that are due. */
  #endRequests(): void {
    if (!this.#stream.writable) return;
    if (this.#intake.midMessage) this.#fail(new GrpcError(Code.internal, "the request ends inside a message"));
    this.#requestsEnded = true;
    this.#wake();
  }

  #fail(error: unknown): void {
    if (this.#exchange) this.end(this.#exchange.statusOf(error));
  }

  #release(): void {
    if (!this.#exchange) return;
    inUse.calls--;
    this.#intake.close();
    this.#exchange.close();
    this.#exchange = undefined;
  }
}
