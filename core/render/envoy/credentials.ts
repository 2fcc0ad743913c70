import { ApiVersion } from "../../gen/envoy/config/core/v3/core_pb.ts";
import { sdsName } from "../../model/secret.ts";

/** The fetch may time out, so that a Secret that does not exist holds up no listener or cluster for ever. */
export const overAds = (name: string) => ({
  name: sdsName(name),
  sdsConfig: { ads: {}, resourceApiVersion: ApiVersion.V3 },
});
