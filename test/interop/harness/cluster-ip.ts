import type { Host } from "./host.ts";
import type { Kubernetes } from "./kubernetes.ts";

/** Does kube-proxy's part for a control plane's Service with one endpoint, and gives its cluster IP. */
export async function backService(kubernetes: Kubernetes, host: Host, name: string, namespace = "istio-system") {
  const address = await kubernetes.kubectl("get", "service", name, "-n", namespace, "-o=jsonpath={.spec.clusterIP}");
  const rule = `ip daddr ${address} tcp dport 443 dnat to ${address}:15017`;
  const chains = ["prerouting", "output"].map(
    (hook) => `chain ${hook} { type nat hook ${hook} priority -100; ${rule}; };`,
  );
  await host.run(["ip", "address", "add", `${address}/32`, "dev", "eth0"]);
  await host.run(["nft", `table ip services { ${chains.join(" ")} }`]);
  return address;
}
