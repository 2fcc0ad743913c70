/** The status of Gateway API resources, as their CRDs spell it, less the times of transitions. */
import type { Address, ParentReference, RouteKind } from "./gateway-api.ts";
import type { Origin } from "./origin.ts";

export const GATEWAY_CONTROLLER = "istio.io/gateway-controller";
export const MESH_CONTROLLER = "istio.io/mesh-controller";

/** Parents and ancestors that name any other controller are not Luff's to change. */
export const OWN_CONTROLLERS: readonly string[] = [GATEWAY_CONTROLLER, MESH_CONTROLLER];

export interface StatusCondition {
  readonly type: string;
  readonly status: "True" | "False";
  readonly reason: string;
  readonly message: string;
  readonly observedGeneration?: number;
}

interface Conditioned {
  readonly conditions: readonly StatusCondition[];
}

export interface ListenerStatus extends Conditioned {
  readonly name: string;
  readonly attachedRoutes: number;
  readonly supportedKinds: readonly RouteKind[];
}

export interface ParentStatus extends Conditioned {
  readonly parentRef: ParentReference;
  readonly controllerName: string;
}

export interface AncestorStatus extends Conditioned {
  readonly ancestorRef: ParentReference;
  readonly controllerName: string;
}

export interface GatewayApiStatus {
  readonly origin: Origin;
  readonly status: Partial<Conditioned> & {
    readonly supportedFeatures?: readonly { readonly name: string }[];
    /** Absent while none is known. */
    readonly addresses?: readonly Required<Address>[];
    readonly listeners?: readonly ListenerStatus[];
    readonly attachedListenerSets?: number;
    readonly parents?: readonly ParentStatus[];
    readonly ancestors?: readonly AncestorStatus[];
  };
}
