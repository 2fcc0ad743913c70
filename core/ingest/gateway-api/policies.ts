/** ReferenceGrant and BackendTLSPolicy. */
import { reader, shortName } from "../resource.ts";
import { oneOf } from "../schema/scalars.ts";
import { atLeastOne, atMostOne, fields, listOf, required, ruled, unsupported } from "../schema/structure.ts";
import {
  apiResource,
  DOMAIN,
  groupAndKind,
  hostname,
  localReference,
  namesSectionsOnce,
  objectName,
  options,
  preciseHostname,
  QUALIFIED_NAME,
  reported,
  sectionName,
  textMatching,
  typeNamesField,
  whole,
} from "./common.ts";

const referenceGrant = apiResource(
  fields({
    from: required(listOf(fields({ ...groupAndKind, namespace: required(shortName) }), { min: 1, max: 16 })),
    to: required(listOf(fields({ ...groupAndKind, name: objectName }), { min: 1, max: 16 })),
  }),
);

export const readReferenceGrant = reader(referenceGrant, ({ spec }, { entity }) => ({
  referenceGrants: [{ ...entity, ...spec }],
}));

const subjectAltName = ruled(
  fields({
    type: required(oneOf("Hostname", "URI")),
    hostname,
    uri: textMatching('a URI such as "spiffe://cluster.local/ns/a/sa/b"', /^[^:/?#]+:\/\//, 253),
  }),
  typeNamesField({ Hostname: "hostname", URI: "uri" }),
);

const validation = ruled(
  fields({
    hostname: required(preciseHostname),
    subjectAltNames: listOf(subjectAltName, { max: 5 }),
    caCertificateRefs: unsupported(listOf(fields(localReference), { max: 8 }), {
      when: (references) => Array.isArray(references) && references.length > 1,
      effect: "only the first is trusted; put every CA in it",
    }),
    wellKnownCACertificates: textMatching(
      '"System", or a domain, a slash and a name',
      whole(`System|${DOMAIN}/${QUALIFIED_NAME}`),
      253,
    ),
  }),
  atLeastOne("caCertificateRefs", "wellKnownCACertificates"),
  atMostOne("caCertificateRefs", "wellKnownCACertificates"),
);

const backendTlsPolicy = apiResource(
  fields({
    targetRefs: required(
      ruled(
        listOf(fields({ ...localReference, sectionName }), { min: 1, max: 16 }),
        namesSectionsOnce((target) => target),
      ),
    ),
    validation: required(validation),
    options: unsupported(options),
  }),
);

export const readBackendTlsPolicy = reader(backendTlsPolicy, (resource, context) => {
  const { targetRefs, validation: checks } = resource.spec;
  return {
    backendTlsPolicies: [
      {
        ...reported(resource, context),
        targets: targetRefs,
        hostname: checks.hostname,
        subjectAltNames: (checks.subjectAltNames ?? []).flatMap((name) => name.hostname ?? name.uri ?? []),
        authorities: checks.wellKnownCACertificates ?? checks.caCertificateRefs ?? [],
        ignored: resource.metadata.annotations?.["istio.io/ignore-policy-attachment"]?.toLowerCase() === "true",
      },
    ],
  };
});
