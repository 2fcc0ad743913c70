/** What the CRDs allow as filters. */
import * as v from "valibot";
import { anything, count, flag, integer, oneOf, portNumber, text, textUpTo } from "../schema/scalars.ts";
import {
  atMostOne,
  distinct,
  fields,
  listOf,
  mustBe,
  type Output,
  required,
  type Rule,
  ruled,
  type Schema,
} from "../schema/structure.ts";
import { backendReference } from "./backends.ts";
import { localReference, preciseHostname, someText, textMatching, typeNamesField } from "./common.ts";

export const headerName = textMatching("an HTTP header name", /^[-!#$%&'*+.^`|~\w]+$/, 256);
export const METHODS = ["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"];

export const namedList = <T extends { readonly name: string }>(item: Schema<T>) =>
  ruled(
    listOf(item, { max: 16 }),
    distinct((it) => it.name, "name"),
  );

const setOf = (item: Schema<string>, max: number) => ruled(listOf(item, { max }), distinct(String));

const headers = namedList(fields({ name: required(headerName), value: required(someText(4096)) }));
export const headerModifier = fields({ set: headers, add: headers, remove: setOf(text, 16) });

const positive = integer(1, 2 ** 31 - 1);

const requestMirror = ruled(
  fields({
    backendRef: required(backendReference),
    percent: integer(0, 100),
    fraction: ruled(
      fields({ numerator: required(count), denominator: positive }),
      ({ numerator, denominator = 100 }, refuse) => {
        if (numerator > denominator) refuse(`must not exceed the denominator, ${denominator}`, "numerator");
      },
    ),
  }),
  atMostOne("percent", "fraction"),
);

export const pathModifier = ruled(
  fields({
    type: required(oneOf("ReplaceFullPath", "ReplacePrefixMatch")),
    replaceFullPath: textUpTo(1024),
    replacePrefixMatch: textUpTo(1024),
  }),
  typeNamesField({ ReplaceFullPath: "replaceFullPath", ReplacePrefixMatch: "replacePrefixMatch" }),
);

const requestRedirect = fields({
  scheme: oneOf("http", "https"),
  hostname: preciseHostname,
  path: pathModifier,
  port: portNumber,
  statusCode: v.picklist([301, 302, 303, 307, 308], mustBe("301, 302, 303, 307 or 308")),
});

const wildcardAlone: Rule<string[]> = (items, refuse) => {
  if (items.length > 1 && items.includes("*")) refuse('cannot list "*" together with anything else');
};

const origin = textMatching(
  '"*", or an origin such as "https://*.example.com:8443"',
  /^(?:\*|https?:\/\/(?:(?:\*\.)?(?:[-a-zA-Z\d]+\.)*[-a-zA-Z\d]+|\*)(?::\d{1,5})?)$/,
  253,
);

const cors = fields({
  allowOrigins: ruled(setOf(origin, 64), wildcardAlone),
  allowMethods: ruled(setOf(oneOf(...METHODS, "*"), 9), wildcardAlone),
  allowHeaders: ruled(setOf(headerName, 64), wildcardAlone),
  exposeHeaders: setOf(headerName, 64),
  allowCredentials: flag,
  maxAge: positive,
});

const GRPC_TYPES = {
  RequestHeaderModifier: "requestHeaderModifier",
  ResponseHeaderModifier: "responseHeaderModifier",
  RequestMirror: "requestMirror",
  ExtensionRef: "extensionRef",
} as const;

const HTTP_TYPES = {
  ...GRPC_TYPES,
  RequestRedirect: "requestRedirect",
  URLRewrite: "urlRewrite",
  CORS: "cors",
  ExternalAuth: "externalAuth",
} as const;

const shared = {
  requestHeaderModifier: headerModifier,
  responseHeaderModifier: headerModifier,
  requestMirror,
  extensionRef: fields(localReference),
};

const grpcFilter = ruled(
  fields({ type: required(oneOf(...Object.keys(GRPC_TYPES))), ...shared }),
  typeNamesField(GRPC_TYPES),
);

const httpFilter = ruled(
  fields({
    type: required(oneOf(...Object.keys(HTTP_TYPES))),
    ...shared,
    requestRedirect,
    urlRewrite: fields({ hostname: preciseHostname, path: pathModifier }),
    cors,
    externalAuth: anything,
  }),
  typeNamesField(HTTP_TYPES),
);

export type Filter = Output<typeof httpFilter>;

const filtersOf = (filter: Schema<Filter>) =>
  ruled(
    listOf(filter, { max: 16 }),
    distinct(
      ({ type }) => (["RequestMirror", "ExtensionRef", "ExternalAuth"].includes(type) ? undefined : type),
      "type",
    ),
    (filters, refuse) => {
      if (filters.some((it) => it.requestRedirect) && filters.some((it) => it.urlRewrite)) {
        refuse("cannot have both a RequestRedirect and a URLRewrite");
      }
    },
  );

export const httpFilters = filtersOf(httpFilter);
export const grpcFilters = filtersOf(grpcFilter);
