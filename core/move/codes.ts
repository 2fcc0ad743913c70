/** Every way in which a cluster can differ under Luff. A code keeps its name and its meaning from release to release. */
import type { Diagnostic, Origin } from "../model/origin.ts";

type Severity = Diagnostic["severity"];

export interface Difference {
  readonly severity: Severity;
  /** What changes with the move. */
  readonly effect: string;
  readonly advice: string;
}

const graded =
  (severity: Severity) =>
  (effect: string, advice: string): Difference => ({ severity, effect, advice });

/** What works under istiod stops, or is less protected; traffic may differ; or there is only something to know. */
const [blocks, differs, note] = [graded("error"), graded("warning"), graded("info")];

const STAY = "keep what needs it on istiod";
const TRY = "see that this is what you want";

// oxfmt-ignore
const DIFFERENCES = {
  unread: differs("the answer leaves this out", "grant what deploy/viewer-rbac.yaml has, or look by hand"),
  "no-istiod": differs("istiod's own settings are not checked", "give its --revision and --system-namespace"),
  "other-revision": note("this answer is not about it", "check it with its own --revision and --system-namespace"),
  "other-domain": differs("hosts were checked under the wrong names", "check again with istiod's --domain"),
  "istiod-version": differs("Luff behaves as Istio 1.31", "read Istio's upgrade notes for the releases between"),
  "setting-refused": blocks("Luff does not start under this setting", `do without it, or ${STAY}`),
  "setting-ignored": differs("Luff does not act on this setting", "see that istiod's default will do"),
  "setting-unneeded": note("they tune only istiod's own process", "leave them out"),
  "carry-over": note("Luff acts on this only if it is told to as well", "put it in the values of luff install"),
  "remote-istiod": blocks("Luff serves only the cluster that it runs in, and those that it reads", STAY),
  "remote-clusters": differs("Luff reads them, but writes no root certificate or webhook there, and their resources are not checked here", "check each, and see that its kubeconfig names no file or program"),
  networks: blocks("Luff does not route between networks, so calls to another one fail", STAY),
  cni: note("it stays Istio's, and needs no control plane", "install Luff with cni.enabled as istiod has it"),
  ztunnel: note("it stays Istio's, and moves a whole node at a time", "install Luff with ambient: true, then give ztunnel its address"),
  "proxy-version": differs("Luff is tested with Istio 1.31's proxies", "upgrade them first, or try one workload"),
  "proxy-setting": differs("Luff does not act on this as istiod does", "try one such workload first"),
  "own-certificates": blocks("Luff has the proxy ask its agent for the mesh's certificates", STAY),
  "plaintext-xds": blocks("Luff's plaintext port listens only on loopback", "use port 15012"),
  "pinned-address": differs("the proxy goes on using that control plane, whatever its namespace's revision", "change the address before istiod goes"),
  machines: note("machines outside the cluster dial the address in their own files", "give them Luff's before istiod goes"),
  "custom-template": blocks("Luff runs no Go templates, and refuses the pod", "upgrade an older istiod first, or say the same with annotations or an istio-proxy container in the pod"),
  "refused-pod": blocks("Luff's injector refuses its pods", "correct the annotation"),
  "injector-setting": differs("Luff's injector treats this differently", "compare luff inject -f with istioctl kube-inject"),
  "revision-label": blocks("Luff under another revision does not read this resource", "remove the label, so that every revision does"),
  invalid: blocks("istiod may use this resource, and Luff leaves it out, or closes what it selects", "correct it"),
  unsupported: differs("istiod may act on it", `do without it, or ${STAY}`),

  "hidden-collector": differs("Luff lets the proxy reach the provider all the same, so its data or checks start to arrive", TRY),
  "ignored-server-tls": differs("Luff enforces the certificate pins that istiod ignores", "see that every client's certificate is among them"),
  "qualified-redirect": differs("Luff redirects to HTTPS where istiod answers 404", TRY),
  "ingress-later-tls": differs("Luff serves this host over HTTPS where istiod answers 404", TRY),
  "http-proxy-ports": differs("a request through this HTTP proxy goes to the port that it names, not to port 80", TRY),
  "entry-address-domains": differs("Luff routes a Host header with any of these addresses, and istiod with one", TRY),
  "filter-after-terminal": differs("Luff runs this filter, where Envoy refuses istiod's listener", "remove the patch unless you want it"),
  "unsound-patch": differs("Luff leaves out this patch alone, and sends the rest", "correct or remove it"),
  "backend-hostname": differs("Luff demands a certificate for the hostname, and istiod takes any from the CA", "see that the backend has one, or list subjectAltNames"),
  "listener-per-address": differs("where services share one of these addresses and a port, Luff picks one for each address", "give each its own addresses"),
  "only-port": differs("Luff uses the backend's only port, where under istiod the request fails", "name the port"),
  "server-name-case": differs("Luff matches the name in lower case, as clients send it, so they start to connect", "write it in lower case"),
  "lost-hash-key": differs("Luff hashes these requests, which istiod spreads at random", TRY),
  "entry-names-replaced": differs("Luff checks the ServiceEntry's subjectAltNames, and istiod the request's host", "see that the server has one of them"),
  "unselected-credential": differs("sidecars send nothing under Luff, and plaintext under istiod", "give the rule a workloadSelector, or export it to the gateway alone"),
  "workload-peer-mode": differs("callers follow this workload's own mode under Luff, and its namespace's under istiod", TRY),
  "backend-policy-dropped": differs("Luff also starts TLS for that rule's callers, and istiod does not", "see that the backend takes it from them"),
  "root-prefix": differs("Luff replaces whole segments of the path, and istiod loses or doubles a slash", "see that the backend takes the right path"),
  "route-cache": differs("Luff routes a request again after its check, and istiod ignores clearRouteCache", "remove it unless you want that"),
  "method-alternatives": differs("each alternative matches under Luff, and not under istiod", TRY),
  "lone-percent": differs("Luff serves this route, where Envoy refuses istiod's whole table", TRY),
  "consumer-streams": differs("Luff applies this route only to callers in its namespace, and istiod to all", "move it to the Service's namespace to keep that"),
  "terminated-names": differs("Luff chooses among this listener's TLSRoutes by name, and istiod sends all by one", TRY),
  "ztunnel-certificate-tests": differs("ztunnel makes this test under Luff, and not under istiod", "see who it admits with luff explain"),
  "ztunnel-domain-aliases": differs("ztunnel matches this principal under each of the mesh's trust domains, not only as written", "see who it admits with luff explain"),
  "ztunnel-strict-ports": differs("ztunnel refuses plaintext on the STRICT port, which it takes under istiod", "see that its callers are in the mesh"),
  "ztunnel-open-ports": differs("ztunnel takes plaintext on just the ports that are not STRICT, and under istiod on all or none", "see that callers of the others are in the mesh"),
  "ztunnel-empty-selector": differs("ambient workloads inherit this policy under Luff, and not under istiod", "see that their callers are in the mesh"),
  "waypoint-direct-responses": differs("the waypoint serves this body, where Envoy refuses istiod's listener for one over 4 KiB", TRY),
  "waypoint-shared-port": differs("the waypoint does not sniff this TCP port, so a server that speaks first starts to work", TRY),
  "waypoint-missing-clusters": differs("the waypoint delivers this traffic, which fails under istiod", TRY),
  "waypoint-entry-names": differs("the waypoint checks the ServiceEntry's subjectAltNames, which istiod ignores", "see that the server has one of them"),
  "tunnelled-source-address": differs("this address test matches callers out of a tunnel under Luff, and never under istiod", "see who it admits with luff explain"),
  "tunnel-forwarded-for": differs("Luff goes by the address of a tunnel's caller, and istiod by the X-Forwarded-For that opens it", "see that no caller relies on that header"),
  "waypoint-entry-addresses": differs("the waypoint serves all these addresses, and under istiod one", TRY),

  "symmetric-key": blocks("Luff sends no symmetric key, so its tokens get 401", "sign with RSA, EC or Ed25519"),
  "unusable-authorizer": blocks("Luff denies the requests that failOpen lets through under istiod", "give the provider a Service with a cluster IP and that port"),
  "root-undiscovered": differs("Luff applies the mesh-wide resources there, which istiod ignores", "remove those that you do not want"),
  "dual-stack": blocks("Luff serves a proxy one IP family unless it asks for both", "set ISTIO_DUAL_STACK in MeshConfig's defaultConfig.proxyMetadata"),
  "gateway-conflict": differs("Luff keeps one of them, where Envoy may refuse istiod's listener", "remove the other"),
  "refused-regex": differs("Luff drops this route alone, where Envoy refuses istiod's whole table", "correct the expression"),
  "invalid-mirror": differs("Luff serves this route without its mirror, and istiod drops the route", "correct or remove the mirror"),
  "name-taken": differs("Luff then creates nothing for this Gateway, and istiod the rest", "remove that object, or give the Gateway its Service as a Hostname address"),
  "listener-set-ca": differs("Luff looks for the frontend CA in the Gateway's namespace, and istiod in the set's", "keep it in the Gateway's too"),
  "unknown-roots": blocks("Luff trusts nothing for this backend, and istiod the system's roots", "set wellKnownCACertificates to System"),
  "ingress-status": note("Ingresses report every gateway pod's node, and under istiod one", "see that whatever writes DNS from them takes several"),
  "file-pull-secret": differs("Luff does not hand the pull secret to a file:// module", "pass it another way, if the module reads it"),
  "provider-left-out": differs("istiod may use this provider, and Luff does not", "correct it"),
  "unknown-type": differs("Luff sends Envoy this value unchecked, and istiod either knows its type or refuses it", "try one such workload first"),
  "renaming-patch": differs("Luff keeps the name, and istiod renames what it patches", "add a new resource in place of the merge"),
  "listener-filter-merge": differs("Luff merges into the named listener filter alone, and istiod tries each", "name the one that you mean"),
  "grpc-policy": blocks("a proxyless gRPC server denies under this policy, and under istiod lets everything in", "narrow its selector, or give it rules that gRPC enforces"),
  "grpc-tls": differs("a proxyless gRPC client that calls this host sends nothing, and under istiod plaintext", "use ISTIO_MUTUAL, or hide the rule from such clients"),
  "grpc-route": differs("a proxyless gRPC client is sent the nearest route that its library takes", "try one such client first"),
};

export type MoveCode = keyof typeof DIFFERENCES;

export const MOVE_CODES: ReadonlyMap<string, Difference> = new Map(
  Object.entries(DIFFERENCES).map(([name, difference]) => [`move-${name}`, difference]),
);

/** One place where a difference is in use. */
export interface Sighting extends Partial<Difference> {
  readonly code: MoveCode;
  readonly origin: Origin;
  /** What was seen there, where the place does not say. */
  readonly detail?: string;
}

export const sighted = (code: MoveCode, origin: Origin, detail?: string): Sighting => ({ code, origin, detail });

export function toDiagnostic({ code, origin, detail, ...own }: Sighting): Diagnostic {
  const usual = DIFFERENCES[code];
  const { severity = usual.severity, effect = usual.effect, advice = usual.advice } = own;
  return {
    severity,
    code: `move-${code}`,
    message: `${detail ? `${detail}: ` : ""}${effect}; ${advice}`,
    source: origin,
  };
}
