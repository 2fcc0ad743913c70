// Does what the page does, where no browser can reach: prints the graph's nodes after each change. Takes the link.
import { createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { InsightService } from "../../../core/gen/luff/v1/insight_pb.ts";

const { origin, hash } = new URL(process.argv[2]);
const options = { headers: { authorization: hash.replace("#token=", "Bearer ") } };
const insight = createClient(InsightService, createConnectTransport({ baseUrl: origin }));
for await (const _ of insight.watch({}, options)) {
  const { reach } = await insight.reach({}, options);
  console.log(reach.nodes.map(({ id }) => id).join(" "));
}
