// Sends a text frame and a binary one to a URL, and prints what comes back.
import { once } from "node:events";
import { WebSocket } from "ws";

const peer = new WebSocket(process.argv[2]!);
await once(peer, "open");
for (const frame of ["text", Buffer.from("bytes")]) {
  peer.send(frame);
  const [data, binary] = await once(peer, "message");
  console.log(`${data} ${binary}`);
}
peer.close();
