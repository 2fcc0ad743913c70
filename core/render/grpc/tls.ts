import {
  type CommonTlsContextSchema,
  DownstreamTlsContextSchema,
  UpstreamTlsContextSchema,
} from "../../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb.ts";
import { type Extension, extension, type Init, once } from "../encoding.ts";

/** The certificate provider that a bootstrap file must define. */
export const PROVIDER = "default";

const SOCKET = "envoy.transport_sockets.tls";
const OWN = { instanceName: PROVIDER, certificateName: "default" };
const ROOTS = { instanceName: PROVIDER, certificateName: "ROOTCA" };

/** Each provider is named twice, since releases of gRPC before 1.66 read only the deprecated fields. */
const context = (serverNames: readonly string[]): Init<typeof CommonTlsContextSchema> => ({
  tlsCertificateProviderInstance: OWN,
  tlsCertificateCertificateProviderInstance: OWN,
  combinedValidationContext: {
    validationContextCertificateProviderInstance: ROOTS,
    defaultValidationContext: {
      caCertificateProviderInstance: ROOTS,
      matchSubjectAltNames: serverNames.map((exact) => ({ exact })),
    },
  },
});

export const clientSocket = (serverNames: readonly string[]): Extension =>
  extension(SOCKET, UpstreamTlsContextSchema, { commonTlsContext: context(serverNames) });

export const serverSocket = once(() =>
  extension(SOCKET, DownstreamTlsContextSchema, { commonTlsContext: context([]), requireClientCertificate: true }),
);
