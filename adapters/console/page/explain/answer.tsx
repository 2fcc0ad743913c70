import { Badge, Lock, Place } from "../parts.tsx";
import type { Arrival, Explanation, MeshRequest, Step } from "../types.ts";
import { TONES } from "../words.ts";
import { type Branch, pathOf, type Stop } from "./stops.ts";

const percent = (weight: number) => `${Number(weight.toFixed(2))}%`;
const targetOf = ({ host, port, subset }: Arrival) => `${host}:${port}${subset ? ` (${subset})` : ""}`;
const isDelivered = ({ verdict }: Pick<Arrival, "verdict">) => verdict === "allowed" || verdict === "passthrough";

/** A server that takes the request is drawn as the destination. */
const isDrawn = ({ hop, verdict = "allowed" }: Stop) => hop !== "server" || !isDelivered({ verdict });

const Hop = ({ stop: { hop, at, verdict } }: { stop: Stop }) => (
  <li class={`hop ${verdict && verdict !== "allowed" ? `ends ${TONES[verdict]}` : ""}`}>
    <small>{hop}</small>
    <span>{at}</span>
    {verdict && verdict !== "allowed" && <Badge tone={TONES[verdict]}>{verdict}</Badge>}
  </li>
);

/** The proxy at which the path forks is drawn once. */
function Fork({ branch: { arrival, stops }, after, isOnly }: { branch: Branch; after?: Stop; isOnly: boolean }) {
  const isSame = (stop: Stop) => stop.at === after?.at && stop.hop === after.hop && !stop.verdict;
  return (
    <li>
      {!isOnly && <span class="weight">{percent(arrival.weight)}</span>}
      <ol class="hops">
        {stops.map((stop, index) => isDrawn(stop) && (index > 0 || !isSame(stop)) && <Hop stop={stop} />)}
        <li class={`hop arrival ${isDelivered(arrival) ? TONES[arrival.verdict] : "unreached"}`}>
          <small>
            {isDelivered(arrival) ? "destination" : arrival.verdict === "unknown" ? "may be reached" : "not reached"}
          </small>
          <span title={targetOf(arrival)}>{targetOf(arrival).replace(/\.svc\.[^:]*/, "")}</span>
          {(arrival.mtls || isDelivered(arrival)) && <Lock encryption={arrival.mtls ? "mutual" : "none"} />}
        </li>
      </ol>
    </li>
  );
}

const Decision = ({ step: { stage, decision, source, verdict, nearest } }: { step: Step }) => (
  <li class={verdict && verdict !== "allowed" ? `ends ${TONES[verdict]}` : undefined}>
    <span class="stage">{stage}</span>
    <div>
      <p>{decision}</p>
      {source && JSON.stringify(source) !== JSON.stringify(nearest?.source) && <Place source={source} />}
      {nearest && (
        <div class="nearest">
          <strong>Nearest rule</strong> <Place source={nearest.source} />
          <ul>
            {nearest.failed.map((condition) => (
              <li>{condition}</li>
            ))}
          </ul>
        </div>
      )}
    </div>
  </li>
);

const Decisions = ({ stops }: { stops: readonly Stop[] }) =>
  stops.map(({ hop, at, steps }) => (
    <section class="stop">
      <h3>
        {at} <span class="muted">{hop}</span>
      </h3>
      <ol>
        {steps.map((step) => (
          <Decision step={step} />
        ))}
      </ol>
    </section>
  ));

export function Answer({ request, explanation }: { request: MeshRequest; explanation: Explanation }) {
  const { verdict, status, location } = explanation;
  const { trunk, branches } = pathOf(explanation);
  return (
    <>
      <section class="card" aria-label="Path">
        <h2 class="verdict">
          <Badge tone={TONES[verdict]}>{status ? `${verdict} ${status}` : verdict}</Badge>
          <code>
            {request.method} {request.url}
            {location && ` → ${location}`}
          </code>
        </h2>
        <div class="path" tabindex={0}>
          <ol class="hops">
            {trunk[0]?.hop !== "client" && <Hop stop={{ hop: "client", at: request.from, steps: [] }} />}
            {trunk.filter(isDrawn).map((stop) => (
              <Hop stop={stop} />
            ))}
          </ol>
          <ul class={branches.length > 1 ? "forks" : undefined}>
            {branches.map((branch) => (
              <Fork branch={branch} after={trunk.at(-1)} isOnly={branches.length === 1} />
            ))}
          </ul>
        </div>
      </section>
      <section class="card" aria-label="Steps">
        <Decisions stops={trunk} />
        {branches
          .filter(({ stops }) => stops.length > 0)
          .map(({ arrival, stops }, _, all) => (
            <details class="branch" open={all.length <= 3}>
              <summary>
                {percent(arrival.weight)} to {targetOf(arrival)}{" "}
                <Badge tone={TONES[arrival.verdict]}>{arrival.verdict}</Badge>
              </summary>
              <Decisions stops={stops} />
            </details>
          ))}
      </section>
    </>
  );
}
