export { writeYaml } from "../../ingest/text/write.ts";
export { checkedInstallation, valuesOf } from "./given.ts";
export { installation, type Manifest } from "./installation.ts";
export { isInstalled, type Remark, remarksOn } from "./neighbours.ts";
