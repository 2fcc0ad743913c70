export interface IngressConfig {
  /** Which Ingresses are the mesh's: none, those of its class, or also those of no class. */
  readonly ingressMode: "off" | "strict" | "default";
  readonly ingressClass: string;
  /** The Service whose addresses Ingresses report. Empty for those of the gateway's nodes. */
  readonly ingressService: string;
  /** The gateway's `istio` label. Empty to go by the Service's name. */
  readonly ingressSelector: string;
}

export const INGRESS_DEFAULTS: IngressConfig = {
  ingressMode: "strict",
  ingressClass: "istio",
  ingressService: "istio-ingressgateway",
  ingressSelector: "",
};
