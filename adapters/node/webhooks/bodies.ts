const MIB = 2 ** 20;

/** An API server takes objects of up to 3 MiB, and the review of an update holds two. */
export const MAX_BODY_BYTES = 7 * MIB;

/** The port asks for no credential, so its callers together must not be able to take the control plane's memory. */
const MAX_HELD_BYTES = 64 * MIB;

/** No API server sends such a request. */
export class RequestFault extends Error {
  readonly status: 400 | 405 | 413 | 415 | 503;

  constructor(status: RequestFault["status"], message: string) {
    super(message);
    this.status = status;
  }
}

const tooLarge = () => new RequestFault(413, `the body is over the limit of ${MAX_BODY_BYTES / MIB} MiB`);

/** Reads requests' bodies, within a limit for each and another for all that are still arriving. */
export class BodyReader {
  #held = 0;

  async json({ headers, body }: Request): Promise<unknown> {
    if (!/^application\/json\s*(?:;|$)/i.test(headers.get("content-type") ?? "")) {
      throw new RequestFault(415, "the content type must be application/json");
    }
    if (Number(headers.get("content-length")) > MAX_BODY_BYTES) throw tooLarge();
    const chunks: Uint8Array[] = [];
    let size = 0;
    try {
      // Cancelling would close the connection before the refusal is written.
      for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
        chunks.push(chunk);
        size += chunk.length;
        this.#held += chunk.length;
        if (size > MAX_BODY_BYTES) throw tooLarge();
        // A usual review is far smaller, and still gets through.
        if (this.#held > MAX_HELD_BYTES && size > MIB / 16) throw new RequestFault(503, "too much is arriving at once");
      }
      return JSON.parse(Buffer.concat(chunks).toString());
    } catch (error) {
      throw error instanceof RequestFault ? error : new RequestFault(400, "the body is not whole JSON");
    } finally {
      this.#held -= size;
    }
  }
}
