import { ApiVersion } from "../../gen/envoy/config/core/v3/core_pb.ts";
import type {
  CertificateValidationContextSchema,
  CommonTlsContextSchema,
} from "../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import { sdsName } from "../../model/secret.ts";
import type { Init } from "../encoding.ts";

type Context = Omit<Init<typeof CommonTlsContextSchema>, "$typeName">;

/** The fetch may time out, so that a Secret that does not exist holds up no listener or cluster for ever. */
export const overAds = (name: string) => ({
  name: sdsName(name),
  sdsConfig: { ads: {}, resourceApiVersion: ApiVersion.V3 },
});

/** Presents the certificates of these credentials. */
export const presenting = (names: readonly string[]): Context => ({
  tlsCertificateSdsSecretConfigs: names.map(overAds),
});

/** Checks the peer against the roots of that exact name, which for a Secret ends in `-cacert`. */
export const trusting = (name: string, checks: Init<typeof CertificateValidationContextSchema>): Context => ({
  combinedValidationContext: { defaultValidationContext: checks, validationContextSdsSecretConfig: overAds(name) },
});
