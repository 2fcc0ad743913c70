import { StatusError } from "../base/status-error.ts";

/** A client's fault. The transport ends the stream with its `code`. */
export class XdsError extends StatusError {
  override readonly name = "XdsError";
}
