import {
  type Arrival,
  listed,
  type MeshRequest,
  type OutcomeChange,
  particularsOf,
  percentage,
  type RequestOutcome,
} from "../../../core/index.ts";

export function requestText(request: MeshRequest): string {
  const [, scheme, path] = /^(\w+):\/\/[^/]*(.*)$/.exec(request.url)!;
  const start = request.method ? `${request.method} ${path}` : scheme === "tcp" ? "TCP" : "TLS";
  const particulars = particularsOf(request);
  return particulars.length > 0 ? `${start} [${particulars.join("; ")}]` : start;
}

type Detail = (arrival: Arrival) => string | undefined | false;

/** Each side says only what tells it from the other. */
export function outcomeTexts(
  { before, after, host, port }: OutcomeChange,
  short: (host: string) => string,
): [string, string] {
  const isTaken = ({ verdict }: Arrival) => verdict === "allowed" || verdict === "passthrough";
  const both = [before, after].map(({ destinations }) => destinations.filter(isTaken));
  const isCompared = both.every((taken) => taken.length > 0);
  const differs = (detail: Detail) =>
    isCompared && new Set(both.map((taken) => [...new Set(taken.map(detail))].join())).size > 1;
  const where: Detail = (it) =>
    [(it.host !== host || it.port !== port) && `${short(it.host)}:${it.port}`, it.subset && `subset ${it.subset}`]
      .filter(Boolean)
      .join(" ");
  const particulars: Detail[] = [
    (it) => (it.mtls ? "mutual TLS" : "no mutual TLS"),
    (it) => (it.path === undefined ? "path as sent" : `path ${it.path}`),
    (it) => (it.authority === undefined ? "Host as sent" : `Host ${it.authority}`),
    ...(differs(where) ? [] : [(it: Arrival) => it.targetPort !== undefined && `port ${it.targetPort}`]),
  ];
  const details = particulars.filter(differs);
  const textOf = ({ destinations, ...outcome }: RequestOutcome, shown: readonly Detail[]) => {
    const verdictText = ({ verdict, status, location }: Omit<RequestOutcome, "destinations">) =>
      [verdict, status && `(${status})`, location && `to ${location}`].filter(Boolean).join(" ");
    const arrivals = destinations.map((it) => {
      const place = (isTaken(it) || destinations.length > 1 || it.subset) && where(it);
      const more = shown.flatMap((detail) => (isTaken(it) && detail(it)) || []);
      const share = destinations.length > 1 && percentage(it.weight);
      const own = outcome.verdict === "mixed" && verdictText(it);
      return [share, own, place && `at ${place}`, more.length > 0 && `(${more.join(", ")})`].filter(Boolean).join(" ");
    });
    const isTold =
      outcome.verdict !== "mixed" &&
      destinations.length > 1 &&
      new Set(arrivals.map((it) => it.replace(/^\S+/, ""))).size === 1;
    return [outcome.verdict !== "mixed" && verdictText(outcome), !isTold && arrivals.join(", ")]
      .filter(Boolean)
      .join(" ");
  };
  const texts = (shown: readonly Detail[]): [string, string] => [textOf(before, shown), textOf(after, shown)];
  const [was, is] = texts(details);
  return was === is ? texts([...details, (it) => it.workloads && `by ${listed(it.workloads, 3)}`]) : [was, is];
}
