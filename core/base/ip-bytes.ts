import ipaddr from "ipaddr.js";

/** Four bytes or sixteen, in network order. */
export const ipBytes = (address: string): Uint8Array => Uint8Array.from(ipaddr.parse(address).toByteArray());

/** As `canonicalIp` spells it. */
export const ipText = (bytes: Uint8Array): string => ipaddr.fromByteArray([...bytes]).toString();
