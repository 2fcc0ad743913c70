import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import { PORTS } from "../../parity/istiod.ts";
import { adsPath, dialGrpc, type Link } from "../dial.ts";
import { encodeDeltaRequest } from "../envoy/wire.ts";
import { deframer } from "../framing.ts";
import { ADDRESS, type Stage, startPinned } from "./servers.ts";

const SERVER = join(import.meta.dirname, "floor-server.ts");
const ACK = encodeDeltaRequest({ kind: "endpoints", nonce: "1" });

export interface Pushes {
  readonly streams: number;
  readonly bytes: number;
  readonly count: number;
}

/** A bare server's CPU for each push and its ACK, in milliseconds. It idles between pushes, as the others do. */
export async function floorCost(
  stage: Stage,
  tls: ConnectionOptions,
  { streams, bytes, count }: Pushes,
): Promise<number> {
  const settings = [stage.caDirectory, bytes, PORTS.httpAddr, PORTS.secureGRPCAddr].map(String);
  await using server = await startPinned(stage.core, [process.execPath, SERVER, ...settings]);
  const fleet = new EventEmitter();
  let [behind, isOpen] = [streams, true];
  const fail = (reason: unknown) =>
    isOpen && fleet.emit("error", new Error(`the bare server failed: ${String(reason)}`));
  function open(path: string): Link {
    const onData = deframer(() => {
      link.send(ACK);
      if (--behind === 0) fleet.emit("acknowledged");
    });
    const link = dialGrpc({ address: ADDRESS, path, onData, fail }, { tls, token: "" });
    return link;
  }
  const [trigger, ...links] = ["/push", ...Array<string>(streams).fill(adsPath("delta"))].map(open);
  await once(fleet, "acknowledged");
  await server.idle();
  const before = server.cpuMs();
  for (let push = 0; push < count; push++) {
    behind = streams;
    trigger!.send(ACK);
    await once(fleet, "acknowledged");
    await server.idle();
  }
  const cpuMs = server.cpuMs() - before;
  isOpen = false;
  for (const link of [trigger!, ...links]) link.destroy();
  return cpuMs / count / streams;
}
