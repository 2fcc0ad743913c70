const CODES = {
  invalidArgument: 3,
  permissionDenied: 7,
  resourceExhausted: 8,
  failedPrecondition: 9,
  unimplemented: 12,
  unavailable: 14,
  unauthenticated: 16,
} as const;

/** An error for a client. `code` is a gRPC status. */
export class StatusError extends Error {
  readonly code: number;

  constructor(status: keyof typeof CODES, message: string) {
    super(message);
    this.code = CODES[status];
  }
}
