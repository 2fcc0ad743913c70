import type { DeploymentFlaw, GatewayPlan, PlanOptions } from "./model/gateway-deployment.ts";
import { refKey, type ResourceRef } from "./model/origin.ts";
import { parametersFlaw } from "./resolve/gateway-api/deployment.ts";
import { planOf } from "./resolve/gateway-api/plan.ts";
import type { Mesh } from "./resolve/mesh.ts";

/** The core says what each Gateway asks for. What came of it is an input, which shows in the Gateway's status. */
export class GatewayDeployments {
  readonly #mesh: Mesh;

  constructor(mesh: Mesh) {
    this.#mesh = mesh;
  }

  /** Undefined if there is nothing to deploy, or if the Gateway's status already says why nothing can be. */
  planOf(ref: ResourceRef, options: PlanOptions): GatewayPlan | undefined {
    const mesh = this.#mesh;
    return mesh.read(() => {
      const gateway = mesh.apiGateways.get(refKey(ref));
      return gateway && !parametersFlaw(gateway) ? planOf(mesh, gateway, options) : undefined;
    });
  }

  /** Whether that is news. */
  report(ref: ResourceRef, flaw: DeploymentFlaw | undefined): boolean {
    const id = refKey(ref);
    return this.#mesh.deploymentReports.set(id, flaw && { id, flaw });
  }
}
