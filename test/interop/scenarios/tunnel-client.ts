// Opens one HBONE tunnel with headers of the test's choosing, and prints the status line of a request inside it.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http2 from "node:http2";
import { credentialPaths } from "../../../adapters/node/agent/files.ts";

const [dir = "", host, port, headers = "{}"] = process.argv.slice(2);
const { key, chain, roots } = credentialPaths(dir);
const tls = { key: readFileSync(key), cert: readFileSync(chain), ca: readFileSync(roots) };
const session = http2.connect(`https://${host}:15008`, { ...tls, checkServerIdentity: () => undefined });
const stream = session.request({ ":method": "CONNECT", ":authority": `${host}:${port}`, ...JSON.parse(headers) });
stream.write("GET / HTTP/1.1\r\nhost: echo\r\nconnection: close\r\n\r\n");
const [answer] = await once(stream, "data");
console.log(String(answer).split("\r\n")[0]);
session.destroy();
