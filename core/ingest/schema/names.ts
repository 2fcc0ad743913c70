import * as v from "valibot";
import { canonicalIp, parseCidr } from "../../base/ip.ts";
import { parsed, text, textThatIs } from "./scalars.ts";
import { mapOf, type Schema } from "./structure.ts";
import { plainIf, plainTestOf } from "./walk.ts";

const DNS_LABEL = /^[a-z\d](?:[-a-z\d]{0,61}[a-z\d])?$/i;

/** Istio, unlike Kubernetes, allows capitals. */
export const isDnsLabel = (name: string): boolean => DNS_LABEL.test(name);

/** It may end in a dot. A numeric last label would make it an address. */
export const isDnsName = (name: string): boolean =>
  name.length <= 255 && !/(?:^|\.)\d+$/.test(name) && name.replace(/\.$/, "").split(".").every(isDnsLabel);

/** A DNS name, or one that starts with `*`, `*.` or `*-`. */
export const isHostPattern = (host: string): boolean => isDnsName(host.replace(/^\*/, "x"));

export const isIp = (address: string): boolean => canonicalIp(address) !== undefined;

export const dnsLabel = textThatIs("a DNS label: letters, digits and inner hyphens, 63 at most", isDnsLabel);
export const dnsName = textThatIs("a DNS name", isDnsName);
export const hostPattern = textThatIs('a DNS name, which may start with "*"', isHostPattern);
export const ipAddress = parsed("an IP address", canonicalIp);
export const cidr = parsed("an IP address or CIDR block", parseCidr);

const LABEL_KEY = /^(?:[a-z\d](?:[-a-z\d.]{0,251}[a-z\d])?\/)?[a-z\d](?:[-\w.]{0,61}[a-z\d])?$/i;
const LABEL_VALUE = /^(?:[a-z\d](?:[-\w.]{0,61}[a-z\d])?)?$/i;
const LABEL_RULE = 'letters and digits with "-", "_" or "." between, 63 at most';

const labelKey = textThatIs(`a label name: an optional "prefix/", then ${LABEL_RULE}`, (key) => LABEL_KEY.test(key));
const labelValue = textThatIs(`a label value: ${LABEL_RULE}`, (value) => LABEL_VALUE.test(value));

export const labelsUpTo = (max: number) => mapOf(labelKey, labelValue, max);
export const labels = labelsUpTo(Infinity);

/** Kubernetes reads a label or annotation with no value as the empty string. */
const blankable = (schema: Schema<string>): Schema<string> => plainIf(plainTestOf(schema), v.nullable(schema, ""));

export const objectLabels = mapOf(labelKey, blankable(labelValue));
export const annotations = mapOf(text, blankable(text));
