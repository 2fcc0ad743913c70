import { createServer } from "node:http2";
import type { AddressInfo, Server } from "node:net";
import { hostname } from "node:os";
import type { Logger } from "pino";
import type { ControlPlane } from "../../core/index.ts";
import { Restless } from "../api/grpc/restless.ts";
import { Repeats } from "../api/repeats.ts";
import type { Registry } from "../api/resources/registry.ts";
import { type Address, isLoopback, listen } from "./address.ts";
import { adsMethods } from "./ads.ts";
import { debugApp } from "./debug/pages.ts";
import { followFiles, reportLoad } from "./files/follow.ts";
import type { Inputs } from "./files/input.ts";
import { FileSource } from "./files/source.ts";
import { logFindings } from "./findings.ts";
import { GrpcRouter, HTTP2_OPTIONS } from "./grpc/router.ts";
import { timingOf, type TimingOptions } from "./grpc/timing.ts";
import { closeHttp, httpServer, monitoringApp, readinessApp } from "./http.ts";
import { fetchKeySets } from "./jwks/index.ts";
import type { ClusterOptions, InCluster } from "./kubernetes/index.ts";
import { createLogger, logDiagnostics } from "./log.ts";
import { Metrics } from "./metrics.ts";
import { Api } from "./resources/api.ts";
import type { SecureOptions, SecurePort } from "./secure-port.ts";
import { VERSION } from "./version.ts";
import type { WebhookOptions, Webhooks } from "./webhooks/index.ts";

/** A listener without an address is off. */
export interface ServerOptions extends TimingOptions {
  readonly plane: ControlPlane;
  /** Files to load and follow. Without them, `cluster` or `api`, the caller applies resources to `plane`. */
  readonly inputs?: Inputs;
  /** A cluster to follow, in place of files. Give `plane` the same revision and system namespace. */
  readonly cluster?: ClusterOptions;
  /** Ends the wait for the cluster: `startServer` then rejects with its reason. */
  readonly signal?: AbortSignal;
  /** Adds the API to `http` and `secureGrpc`. Without `inputs` or `cluster` it takes writes, and keeps them in the directory. */
  readonly api?: { readonly stateDir: string };
  /** Plaintext ADS. */
  readonly grpc?: Address;
  /** Authenticated ADS and the CA, over TLS. */
  readonly secureGrpc?: SecureOptions;
  /** Injection and validation. They need `cluster`, and `secureGrpc` for their certificate. */
  readonly webhooks?: WebhookOptions;
  /** `/ready`. */
  readonly http?: Address;
  /** `/metrics` and `/version`. */
  readonly monitoring?: Address;
  /** False turns off `/debug`, which is otherwise on `http` and `monitoring`. */
  readonly debugPages?: boolean;
  readonly log?: Logger;
}

export interface RunningServer {
  /** Each listener's bound `host:port`. */
  readonly addresses: Readonly<Partial<Record<"grpc" | "secureGrpc" | "webhooks" | "http" | "monitoring", string>>>;
  /** Turns unready, ends the streams with UNAVAILABLE a few at a time, and resolves once the ports are free. */
  close(): Promise<void>;
}

/** How long a request may delay a stop. A watch takes all of it. */
const HTTP_GRACE_MS = 1000;

/** No xDS port listens until the inputs are in force, so no proxy is ever served a partial mesh. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { plane, inputs, api, log = createLogger("info") } = options;
  if (inputs || options.cluster || !api) return serve(options, log);
  const stored = await (await import("./resources/stored.ts")).openStored(plane, api.stateDir, log);
  try {
    const { version, size } = stored.registry.storage;
    logDiagnostics(stored.diagnostics, log);
    log.info({ resources: size.resources, version }, "loaded");
    const server = await serve(options, log, stored.registry);
    return { ...server, close: () => server.close().finally(() => stored.close()) };
  } catch (error) {
    await stored.close();
    throw error;
  }
}

async function serve(options: ServerOptions, log: Logger, stored?: Registry): Promise<RunningServer> {
  const { plane, inputs, debugPages = true } = options;
  let closing: Promise<void> | undefined;
  let started = false;
  const isReady = () => started && closing === undefined;
  const api =
    options.api && new Api({ ...options.api, plane, stored, log, isReady, followsCluster: !!options.cluster });
  const metrics = new Metrics(plane);
  const instance = { name: process.env.POD_NAME || hostname(), version: VERSION, servesPages: debugPages };
  const timing = timingOf(options, log);
  const ownPorts = new Set<number>();
  let secure: SecurePort | undefined;
  let router: GrpcRouter | undefined;
  const authenticate = (headers: Headers) => secure?.holderOf(headers);
  const debug = debugApp({ plane, log, isOn: debugPages, isReady, authenticate });
  const http = httpServer(readinessApp(isReady, debug, api?.plaintext()));
  const monitoring = httpServer(monitoringApp(metrics, debug));
  /** How to end each part that has started. */
  const parts: (() => unknown)[] = [];

  async function shutDown(): Promise<void> {
    // The rest goes on until then, so that a proxy gets every change for as long as it is connected.
    await Promise.all([router?.close(), secure?.close()]);
    await Promise.all(parts.map(async (close) => close()));
    await Promise.all([closeHttp(http, HTTP_GRACE_MS), closeHttp(monitoring, HTTP_GRACE_MS)]);
    api?.close();
  }

  async function bind(server: Server, address: Address | undefined, purpose: string): Promise<string | undefined> {
    const bound = address && (await listen(server, address, purpose));
    if (bound) ownPorts.add((server.address() as AddressInfo).port);
    server.on("error", (error) => log.error({ err: error }, `cannot accept a connection for ${purpose}`));
    return bound;
  }

  const bindProbes = async () => ({
    monitoring: await bind(monitoring, options.monitoring, "monitoring"),
    http: await bind(http, options.http, "HTTP"),
  });

  async function join(cluster: ClusterOptions): Promise<InCluster> {
    const { joinCluster, leaveCluster } = await import("./kubernetes/index.ts");
    const joined = await joinCluster(cluster, plane, log, options.signal);
    parts.push(() => leaveCluster(joined));
    metrics.watchCluster(joined.source.events);
    const show = () => api?.show(() => joined.source.documents());
    joined.source.listen(show);
    show();
    return joined;
  }

  async function admit(inCluster: InCluster): Promise<Webhooks | undefined> {
    if (!options.webhooks) return undefined;
    if (!options.secureGrpc) {
      log.warn("the webhooks are off, since only the secure port's CA certifies them");
      return undefined;
    }
    const { webhookPort } = await import("./webhooks/index.ts");
    const webhooks = webhookPort(options.webhooks, inCluster, plane, metrics.registry, isReady);
    parts.push(() => webhooks.close());
    return webhooks;
  }

  try {
    // A cluster may take long to read, and meanwhile Kubernetes must see that the pod is alive.
    const probes = options.cluster && (await bindProbes());
    if (probes) log.info({ ...probes, server: options.cluster?.connection.server }, "reading the cluster");
    const inCluster = options.cluster && (await join(options.cluster));
    if (inCluster) log.info({ namespaces: inCluster.source.namespaces().length }, "loaded");
    const source = inputs && new FileSource(plane, inputs);
    parts.push(() => source?.close());
    if (source) reportLoad(await source.load(), "loaded", log, api);
    metrics.inputsValid.set(1);
    parts.push(logFindings(plane, log));
    const keySets = await fetchKeySets(plane, ownPorts, log);
    parts.push(() => keySets.close());

    const identity = inCluster && { ...inCluster, clusterId: plane.clusterId };
    const context = {
      plane,
      instance,
      metrics,
      log,
      registration: inCluster?.registration,
      restless: new Restless(),
      faults: new Repeats(),
    };
    const webhooks = inCluster && (await admit(inCluster));
    secure =
      options.secureGrpc &&
      (await (
        await import("./secure-port.ts")
      ).securePort(options.secureGrpc, context, timing, api, identity, webhooks));
    const grpc = createServer(HTTP2_OPTIONS);
    router = new GrpcRouter(grpc, adsMethods(context), timing);

    const addresses = {
      grpc: await bind(grpc, options.grpc, "gRPC"),
      secureGrpc: secure && (await bind(secure.server, options.secureGrpc?.address, "secure gRPC")),
      webhooks: webhooks && (await bind(webhooks.server, options.webhooks?.address, "webhooks")),
      ...(probes ?? (await bindProbes())),
    };
    if (addresses.grpc && !isLoopback(addresses.grpc)) {
      log.warn(
        { grpc: addresses.grpc },
        "plaintext xDS listens beyond loopback, and gives anyone any proxy's configuration",
      );
    }
    if (source) void followFiles(source, metrics, log, api);
    started = true;
    inCluster?.leadership.stand();
    return { addresses, close: () => (closing ??= shutDown()) };
  } catch (error) {
    await shutDown();
    throw error;
  }
}
