import assert from "node:assert/strict";
import { join } from "node:path";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import type { Host } from "./host.ts";
import type { PodSpec } from "./pods.ts";

export interface Member {
  readonly pod: Omit<PodSpec, "labels">;
  readonly host: Host;
}

/** Fields of ztunnel's WorkloadRequest. */
const ADD = 1;
const SNAPSHOT_SENT = 3;

/** A message whose fields are numbered from `first`. */
const message = (first: number, ...fields: (string | Uint8Array)[]): Buffer =>
  Buffer.from(
    fields
      .reduce((out, it, at) => out.tag(first + at, WireType.LengthDelimited).bytes(Buffer.from(it)), new BinaryWriter())
      .finish(),
  );

/** Offers these pods to the first ztunnel that connects, and returns the path of the socket. */
export async function offerPods(node: Host, members: readonly Member[]): Promise<string> {
  const adds = members.map(({ pod: { name, namespace, serviceAccount = "default" }, host }) => {
    const request = message(ADD, message(1, name, message(1, name, namespace, serviceAccount)));
    return `${request.toString("hex")}:/proc/${host.pid}/ns/net`;
  });
  const socket = "cni.sock";
  const script = join(import.meta.dirname, "cni.py");
  const agent = node.spawn(["python3", script, socket, ...adds, message(SNAPSHOT_SENT, "").toString("hex")]);
  await agent.until(() => assert.match(agent.stdout, /listening/));
  return socket;
}
