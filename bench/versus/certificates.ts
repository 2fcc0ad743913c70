import { once } from "node:events";
import { connect } from "node:http2";
import type { ConnectionOptions } from "node:tls";
import { CONNECTIONS, createCertificate, KEY_TYPES, leafOf, round, signingRequest } from "../measures/certificates.ts";
import { type Meter, ownCpuMs } from "../usage.ts";
import type { Run } from "./results.ts";
import { ADDRESS } from "./servers.ts";

/** A round to warm up, and one for each type of key. */
export const CERTIFICATE_ROUNDS = KEY_TYPES.length + 1;

/** Each call spends one of `tokens`, as a new pod's does, so that no server can answer from an earlier review. */
export async function certificateCosts(
  server: Meter,
  tls: ConnectionOptions,
  root: Buffer,
  tokens: string[],
): Promise<Run["certificates"]> {
  const calls = Math.floor(tokens.length / CERTIFICATE_ROUNDS);
  const sessions = Array.from({ length: CONNECTIONS }, () => connect(`https://${ADDRESS}`, tls));
  await Promise.all(sessions.map((session) => once(session, "connect")));
  const costs: Record<string, NonNullable<Run["certificates"]>[string]> = {};
  for (const { label, algorithm } of [KEY_TYPES[0]!, ...KEY_TYPES]) {
    const { body } = await signingRequest(algorithm);
    const responses: Buffer[][] = [];
    const issue = async (lane: number) =>
      responses.push(await createCertificate(sessions[lane % CONNECTIONS]!, tokens.pop()!, body));
    await server.idle();
    const clientBefore = ownCpuMs();
    const { rate, cpu } = await round(issue, () => server.cpuMs(), calls);
    costs[label] = {
      elapsedMs: 1000 / rate,
      serverCpuMs: cpu / 1000,
      clientCpuMs: (ownCpuMs() - clientBefore) / calls,
    };
    for (const response of responses) leafOf(response, root);
  }
  for (const session of sessions) session.destroy();
  return costs;
}
