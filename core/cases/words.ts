import type { MeshRequest } from "../explain/types.ts";
import type { ExpectedArrival } from "./types.ts";

/** Reports end up in the logs of CI. */
const CREDENTIAL = /^(?:(?:proxy-)?authorization|cookie|x-api-key)$/i;

export function describeRequest({ method, url, from, via, serviceAccount }: MeshRequest): string {
  const implied = /^(?:tcp|tls):/i.test(url) ? "" : /^grpcs?:/i.test(url) ? "POST" : "GET";
  return [method ?? implied, url, "from", from, serviceAccount && `as ${serviceAccount}`, via && `via ${via}`]
    .filter(Boolean)
    .join(" ");
}

/** What a request has beyond `describeRequest`, one item for each header. */
export const particularsOf = ({ headers = {}, claims, address, sourceAddress }: MeshRequest): string[] => [
  ...Object.entries(headers).flatMap(([name, values]) =>
    [values].flat().map((value) => `${name}: ${CREDENTIAL.test(name) ? "(hidden)" : value}`),
  ),
  ...(claims ? [`a valid JWT with ${JSON.stringify(claims)}`] : []),
  ...(address ? [`dialling ${address}`] : []),
  ...(sourceAddress ? [`from the address ${sourceAddress}`] : []),
];

export const describeTarget = ({ host, port, subset }: ExpectedArrival): string =>
  [`${host ?? "any host"}${port === undefined ? "" : `:${port}`}`, subset && `subset ${subset}`]
    .filter(Boolean)
    .join(" ");

export const percentage = (weight: number): string => `${Number(weight.toFixed(2))}%`;
