import { delimiter, join } from "node:path";

export const REPOSITORY = join(import.meta.dirname, "../../..");

export const ENVOY_VERSION = "1.40.2";
export const ENVOY_FOLDER = join(REPOSITORY, ".peers", `envoy-${ENVOY_VERSION}`);
export const KUBERNETES_FOLDER = join(REPOSITORY, ".peers", "kubernetes");

export const ENVOY = process.env.ENVOY_BIN || join(ENVOY_FOLDER, "envoy/_bin/envoy");

export const ZTUNNEL = process.env.ZTUNNEL_BIN ?? "";
export const PILOT_AGENT = process.env.PILOT_AGENT_BIN ?? "";
export const PILOT_AGENT_TEMPLATE = process.env.PILOT_AGENT_TEMPLATE ?? "";

/** Where programs are looked up. The user's own come before those installed for the tests. */
export const PEER_PATH = [process.env.PATH, "/usr/sbin", "/sbin", join(KUBERNETES_FOLDER, "bin")].join(delimiter);
