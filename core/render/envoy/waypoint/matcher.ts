/** `main_internal` picks a chain by address, then port, then protocol. */
import { StringValueSchema } from "@bufbuild/protobuf/wkt";
import { concatBytes } from "@noble/hashes/utils.js";
import type { Cidr } from "../../../base/ip.ts";
import {
  ApplicationProtocolInputSchema,
  DestinationIPInputSchema,
  DestinationPortInputSchema,
} from "../../../gen/envoy/extensions/matching/common_inputs/network/v3/network_inputs_pb.ts";
import {
  IPMatcherSchema,
  type Matcher_OnMatchSchema,
  type MatcherSchema,
} from "../../../gen/xds/type/matcher/v3/matcher_pb.ts";
import { encode, extension, type Init, typeUrlOf } from "../../encoding.ts";
import { plaintextHttp } from "../listener-parts.ts";

export type Choice = Init<typeof Matcher_OnMatchSchema>;

export const toChain = (name: string): Choice => ({ action: extension(name, StringValueSchema, { value: name }) });

/** Envoy gives the protocol in quotes. */
export function byProtocol(http: string, tcp: string, http10: boolean): Choice {
  const protocols = plaintextHttp(http10).applicationProtocols;
  const map = Object.fromEntries(protocols.map((protocol) => [`'${protocol}'`, toChain(http)]));
  const input = extension("application-protocol", ApplicationProtocolInputSchema, {});
  return { matcher: { matcherTree: { input, exactMatchMap: { map } }, onNoMatch: toChain(tcp) } };
}

export function byPort(ports: readonly (readonly [number, Choice])[]): Choice {
  const input = extension("port", DestinationPortInputSchema, {});
  return { matcher: { matcherTree: { input, exactMatchMap: { map: Object.fromEntries(ports) } } } };
}

/** One entry for `byAddress`. Envoy refuses one with no address, so that is empty. */
export function atAddresses(addresses: readonly Cidr[], onMatch: Choice): Uint8Array {
  const ranges = addresses.map(({ address, prefixLength }) => ({ addressPrefix: address, prefixLen: prefixLength }));
  return encode(IPMatcherSchema, { rangeMatchers: ranges.length > 0 ? [{ ranges, onMatch }] : [] });
}

export const byAddress = (entries: readonly Uint8Array[]): Init<typeof MatcherSchema> => ({
  matcherTree: {
    input: extension("ip", DestinationIPInputSchema, {}),
    customMatch: { name: "ip", typedConfig: { typeUrl: typeUrlOf(IPMatcherSchema), value: concatBytes(...entries) } },
  },
});
