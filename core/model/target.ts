/** What a policy's `targetRefs` name, in the policy's own namespace. A policy that has any selects no workload. */
export interface PolicyTarget {
  readonly kind: "Service" | "ServiceEntry" | "Gateway" | "GatewayClass";
  readonly name: string;
}
