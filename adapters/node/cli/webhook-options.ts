import { type Command, Option } from "commander";
import type { InjectorOptions } from "../../../core/index.ts";
import type { Address } from "../address.ts";
import type { WebhookOptions } from "../webhooks/index.ts";
import { IN_POD } from "./cluster-options.ts";
import { listenOption } from "./options.ts";

export interface InjectorFlags {
  readonly nativeSidecars: "auto" | "true" | "false";
  readonly openshift?: boolean;
}

export interface WebhookFlags extends InjectorFlags {
  readonly webhookAddr: Address | "";
  readonly patchWebhooks: boolean;
  /** Only `luff discovery` says. */
  readonly injects?: boolean;
  readonly patchesInjectors?: boolean;
  readonly patchesValidators?: boolean;
}

export const withInjector = (command: Command): Command =>
  command
    .addOption(
      new Option("--native-sidecars <mode>", "inject proxies as init containers; auto: unless a node is too old")
        .choices(["auto", "true", "false"])
        .default("auto"),
    )
    .option("--openshift", "give proxies a user from their namespace's range");

export const withWebhooks = (command: Command): Command =>
  withInjector(command.addOption(listenOption("--webhook-addr", "in a cluster, injection and validation", ":15017")))
    .option("--no-patch-webhooks", "leave the caBundle and failurePolicy of webhook configurations alone")
    .hook("preAction", () => {
      const { webhookAddr, kubeconfig, filename, secureGrpcAddr } = command.opts();
      if (!webhookAddr || command.getOptionValueSource("webhookAddr") !== "cli") return;
      if (filename || !(kubeconfig || IN_POD))
        command.error("error: --webhook-addr needs a cluster; give --kubeconfig");
      if (!secureGrpcAddr) command.error("error: --webhook-addr needs --secure-grpc-addr, whose CA certifies it");
    });

export const injectorOptionsOf = ({ nativeSidecars, openshift }: InjectorFlags): InjectorOptions => ({
  nativeSidecars: nativeSidecars === "auto" ? undefined : nativeSidecars === "true",
  openShift: openshift,
});

export function webhookOptionsOf(flags: WebhookFlags): WebhookOptions | undefined {
  const { webhookAddr: address, injects, patchWebhooks } = flags;
  const { patchesInjectors: mutating = patchWebhooks, patchesValidators: validating = patchWebhooks } = flags;
  return address ? { address, injects, patches: { mutating, validating } } : undefined;
}
