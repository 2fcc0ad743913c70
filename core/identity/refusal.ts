import { StatusError } from "../base/status-error.ts";

/** Why a caller gets no certificate or configuration. The message holds no secret. */
export class Refusal extends StatusError {
  override readonly name = "Refusal";
}

/** A refusal that news of a pod would lift. */
export class NotYetKnown extends Refusal {
  constructor(message: string) {
    super("unauthenticated", message);
  }
}
