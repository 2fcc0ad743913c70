// The roles that stand alone in deploy/, and the page that gives the reason for every privilege.
import { VERSION } from "../../adapters/node/version.ts";
import { type Manifest, scopeOf } from "../../core/cluster/install/installation.ts";
import { SYSTEM_NAMESPACE } from "../../core/cluster/install/names.ts";
import { may, type Privilege, privileges, reading, reviewing, type Rule } from "../../core/cluster/install/privileges.ts";
import { grant, rbac } from "../../core/cluster/install/rbac.ts";
import { fill } from "../../core/cluster/install/template.ts";
import { writeYaml } from "../../core/ingest/text/write.ts";

const filled = <T>(template: unknown) =>
  fill(template, scopeOf({}, { version: VERSION, namespace: SYSTEM_NAMESPACE })) as T;

const CERTIFICATES = "certificates.k8s.io";

const SIGNER = [
  may("create get delete", CERTIFICATES, "certificatesigningrequests", "One request for each certificate"),
  may("patch", CERTIFICATES, "certificatesigningrequests/approval", "Approving it"),
  may("approve", CERTIFICATES, "signers", "For that signer alone", ["example.com/mesh"]),
];

const REMOTE: readonly Privilege[] = [
  ...reading("list watch"),
  ...reviewing(),
  may("list watch", "", "configmaps", "For `luff sync`: the MeshConfig, and the roots that resources name"),
  {
    rule: { nonResourceURLs: ["/.well-known/openid-configuration", "/openid/v1/jwks"], verbs: ["get"] },
    why: "For `luff sync`: the public keys that sign service-account tokens",
  },
];

const ISTIOD_ONLY = "For `check`: what only istiod acts on";

const VIEWER = [
  ...reading("list"),
  may("list", "", "configmaps", "The MeshConfig and the injector's settings. For a revision, add `-REVISION` to each", [
    "istio",
    "istio-sidecar-injector",
  ]),
  may("list", "apps", "deployments daemonsets statefulsets", "For `check`: istiod's settings, Istio's node agents, and workloads without a pod"),
  may("list", "batch", "cronjobs", "For `check`: workloads without a pod"),
  may("list", "admissionregistration.k8s.io", "mutatingwebhookconfigurations", "For `check`: whether istiod runs outside the cluster"),
  may("list", "gateway.networking.x-k8s.io", "*", ISTIOD_ONLY),
  may("list", "inference.networking.k8s.io", "inferencepools", ISTIOD_ONLY),
  may("list", "multicluster.x-k8s.io", "serviceexports serviceimports", ISTIOD_ONLY),
];

const account = (name: string) => ({ name, namespace: SYSTEM_NAMESPACE });

const OTHERS = [
  {
    file: "viewer-rbac.yaml",
    title: "Reading a cluster",
    about:
      "All that `explain`, `check`, `test`, `diff` and `console` need with `--kubeconfig`. Bind it to whoever runs them.\n" +
      "It leaves out Secrets, since a role that may list them may read them. Those that resources name are then taken to exist.",
    held: VIEWER,
    objects: grant({ name: "luff-viewer" }, VIEWER),
  },
  {
    file: "remote-rbac.yaml",
    title: "A remote cluster",
    about: "For a cluster that only feeds a mesh, through `luff sync` or a remote-cluster Secret. The namespace must exist.",
    held: REMOTE,
    objects: [
      { apiVersion: "v1", kind: "ServiceAccount", metadata: account("luff-remote") },
      ...grant({ name: "luff-remote" }, REMOTE, account("luff-remote")),
    ],
  },
  {
    file: "csr-signer-rbac.yaml",
    title: "An external signer",
    about:
      "What `--csr-signer` needs as well. Put your signer's name in place of `example.com/mesh`, and for a revision its account.",
    held: SIGNER,
    objects: grant({ name: "luff-csr-signer" }, SIGNER, account("luff")),
  },
];

function roleFile(about: string, objects: unknown[], generated: string): string {
  const comments = [...about.replaceAll("`", "").split("\n"), "docs/privileges.md has the reasons.", generated];
  const documents = filled<Manifest[]>(objects).map((it) => writeYaml(it));
  return comments.map((line) => `# ${line}\n`).join("") + documents.join("---\n");
}

export const roleFiles = (generated: string): Record<string, string> => ({
  "deploy/rbac.yaml": roleFile(
    "The account and roles of `luff install`, for running Luff in some other way. The namespace must exist.",
    rbac(),
    generated,
  ),
  ...Object.fromEntries(OTHERS.map((it) => [`deploy/${it.file}`, roleFile(it.about, it.objects, generated)])),
});

function table(held: readonly Privilege[]): string {
  const code = (words: readonly unknown[]) => words.map((word) => `\`${String(word)}\``).join(", ");
  const rows = held.map(({ rule, why, only }) => {
    const { apiGroups = [], resources = [], nonResourceURLs = [], resourceNames, verbs } = filled<Rule>(rule);
    const what = code([...resources, ...nonResourceURLs]) + (resourceNames ? ` named ${code(resourceNames)}` : "");
    const groups = apiGroups.map((group) => group || "core").join(", ");
    return `| ${what} | ${groups} | ${verbs.join(", ")} | ${why}${only ? `. Only with ${only.says}` : ""} |`;
  });
  return ["| Resources | API group | Verbs | Why |", "|---|---|---|---|", ...rows].join("\n");
}

export const privilegesPage = (generated: string): string => `<!-- ${generated} -->
# Privileges

[An installation](install.md) gives its service account these privileges and no others. The names are those of the
revision \`default\` in \`istio-system\`. [\`deploy/rbac.yaml\`](../deploy/rbac.yaml) has the same account and roles alone.

Treat that account as a cluster's administrator, as you would istiod's. It reads every Secret, holds the mesh's root,
may change the webhook that rewrites pods, and with \`deployGateways\` may run a pod in any namespace. It is granted
no change to a role or a CRD, and no entry to a pod.

With \`deployGateways\`, as with istiod, the right to create a Gateway in a namespace is close to the right to run pods
there. Its annotations choose the image and the service account, and with a ConfigMap its \`parametersRef\` can set
anything in the pod.

## In every namespace

${table(privileges().everywhere)}

## In its own namespace

${table(privileges().atHome)}
${OTHERS.map(
  ({ file, title, about, held }) => `
## ${title}

[\`deploy/${file}\`](../deploy/${file}): ${about}

${table(held)}
`,
).join("")}`;
