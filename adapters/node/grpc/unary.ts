import type { ServerHttp2Stream } from "node:http2";
import { type DescMessage, type DescMethodUnary, fromBinary, type MessageShape, toBinary } from "@bufbuild/protobuf";
import { ConnectError } from "@connectrpc/connect";
import { MessageReader, MessageWriter } from "../../api/grpc/framing.ts";
import { SILENCE_MS, SILENT } from "../../api/grpc/opening.ts";
import { type Call, grpcOnly, type Method, refuse } from "./router.ts";
import { Code, finish, GrpcError, INTERNAL_ERROR, RESPONSE_HEADERS, type Status } from "./status.ts";

/**
 * Serves one method of a Connect service as gRPC, with its path. Connect's own protocol handlers would cost more than
 * the cryptography of a certificate.
 */
export function unaryMethod<In extends DescMessage, Out extends DescMessage>(
  { parent, name, input, output }: DescMethodUnary<In, Out>,
  implementation: (request: MessageShape<In>, call: Call) => Promise<MessageShape<Out>>,
  maxRequestBytes: number,
): [string, Method] {
  async function answer(call: Call): Promise<void> {
    const { stream } = call;
    const request = decode(input, await onlyRequest(stream, maxRequestBytes));
    const bytes = toBinary(output, await implementation(request, call));
    if (stream.closed || stream.destroyed) return;
    stream.respond(RESPONSE_HEADERS, { waitForTrailers: true });
    stream.once("wantTrailers", () => finish(stream, { "grpc-status": Code.ok }));
    for (const writer = new MessageWriter({ parts: [bytes], size: bytes.length }); !writer.done;) {
      stream.write(writer.nextChunk());
    }
    stream.end();
  }
  const method = grpcOnly((stream, headers) => {
    answer({ stream, headers }).catch((error: unknown) => refuse(stream, statusOf(error)));
    return undefined;
  });
  return [`/${parent.typeName}/${name}`, method];
}

function statusOf(error: unknown): Status {
  if (error instanceof ConnectError) return { code: error.code, message: error.rawMessage };
  return error instanceof GrpcError ? error : INTERNAL_ERROR;
}

function decode<Desc extends DescMessage>(schema: Desc, bytes: Uint8Array): MessageShape<Desc> {
  try {
    return fromBinary(schema, bytes);
  } catch {
    throw new GrpcError(Code.internal, `the request is not a ${schema.typeName}`);
  }
}

const onlyRequest = (stream: ServerHttp2Stream, maxBytes: number): Promise<Uint8Array> =>
  new Promise((resolve, reject) => {
    const reader = new MessageReader(maxBytes);
    let request: Uint8Array | undefined;
    const notOne = (): GrpcError => new GrpcError(Code.unimplemented, "the method takes exactly one whole request");
    const timer = setTimeout(() => fail(new GrpcError(SILENT.code, SILENT.message)), SILENCE_MS);
    function read(chunk: Buffer): void {
      try {
        for (const message of reader.read(chunk)) {
          if (request) throw notOne();
          request = message;
        }
      } catch (error) {
        fail(error);
      }
    }
    function end(): void {
      if (!request || reader.midMessage) return fail(notOne());
      leave();
      resolve(request);
    }
    /** The client may keep its side open, and that must hold no part of the request. */
    function leave(): void {
      clearTimeout(timer);
      stream.off("data", read).off("end", end).off("close", leave);
    }
    function fail(error: unknown): void {
      leave();
      reject(error);
    }
    stream.on("data", read).on("end", end).on("close", leave);
  });
