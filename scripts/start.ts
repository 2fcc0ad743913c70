// Serves the example mesh with the built program, in this process. Arguments are passed on to `luff serve`.
import { stopWhenOrphaned } from "./orphan.ts";

const EXAMPLE = "examples/shop";
const hasOwnFlags = process.argv.length > 2;

stopWhenOrphaned();

process.argv.splice(2, 0, "serve", "-f", EXAMPLE);
await import(new URL("../dist/luff.js", import.meta.url).href);

// The hints name the default ports.
if (process.exitCode === undefined && !hasOwnFlags) {
  console.log(`
Luff is serving ${EXAMPLE}, and follows every edit to it. Ctrl-C stops it. In another terminal, try:

  # Who may call whom? Open http://127.0.0.1:8080/console/ and sign in with what this prints
  node dist/luff.js token --admin

  # Is it ready, and what has it sent?
  curl http://127.0.0.1:8080/ready
  curl http://127.0.0.1:15014/metrics

  # What is the storefront's sidecar sent?
  node dist/luff.js render -f ${EXAMPLE} --proxy shop/storefront

  # Connect a real Envoy, then look at http://127.0.0.1:15000/clusters
  envoy --config-yaml "$(node dist/luff.js bootstrap --proxy shop/storefront)"
`);
}
