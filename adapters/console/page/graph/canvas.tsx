import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "../icons.tsx";
import { ACCESS, ENCRYPTION, TONES } from "../words.ts";
import { BOX, type Drawing, type Frame, type Line } from "./layout.ts";
import type { Summary } from "./model.ts";

/** Fitting stops where names can no longer be read, and the rest is scrolled to. */
const FIT = { least: 0.6, most: 1.15 };
const ZOOM = 1.25;

const ruler = document.createElement("canvas").getContext("2d")!;
const TEXT_WIDTH = BOX.width - 38;

function fits(text: string, font: string): boolean {
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width <= TEXT_WIDTH;
}

/** Names that differ tend to do so at their ends, so it is the middle that goes. */
function fitted(text: string): string {
  let shown = text;
  for (let kept = Math.min(text.length - 7, 24); kept > 0 && !fits(shown, "11px"); kept--) {
    shown = `${text.slice(0, kept)}…${text.slice(-6)}`;
  }
  return shown;
}

export const wordsFor = ({ access, encryption }: Summary): string =>
  encryption ? `${ACCESS[access]}, ${ENCRYPTION[encryption]}` : ACCESS[access];

const namesIn = ({ boxes }: Frame) =>
  boxes.length > 3
    ? `${boxes[0]!.item.title} and ${boxes.length - 1} more`
    : boxes.map(({ item }) => item.title).join(", ");

function Wire({ line, isDim }: { line: Line; isDim: boolean }) {
  const { from, to, access, encryption, path, middle } = line;
  const label = `${namesIn(from)} → ${namesIn(to)}: ${wordsFor(line)}`;
  return (
    <g class={`wire ${access} ${TONES[access]} ${isDim ? "dim" : ""}`} role="img" aria-label={label}>
      <title>{label}</title>
      <path class="target" d={path} />
      <path class="stroke" d={path} marker-end={`url(#arrow-${TONES[access]})`} />
      {encryption && (
        <g class={`seal lock-${encryption}`} transform={`translate(${middle.x} ${middle.y})`}>
          <circle r="11" />
          <Icon name={encryption} x={-8} y={-8} />
        </g>
      )}
    </g>
  );
}

const Box = ({ box: { item, x, y } }: { box: Frame["boxes"][number] }) => (
  <a
    href={item.href}
    aria-label={`${item.title}, ${item.subtitle}`}
    class={`box ${item.icon} ${item.isFocus ? "focus" : ""}`}
  >
    <title>{`${item.title}, ${item.subtitle}`}</title>
    <g transform={`translate(${x} ${y})`}>
      <rect {...BOX} rx="8" />
      <Icon name={item.icon} x={10} y={15} />
      <text x="34" y="20" class={fits(item.title, "600 13px") ? undefined : "long"}>
        {fitted(item.title)}
      </text>
      <text x="34" y="35" class="sub">
        {fitted(item.subtitle)}
      </text>
    </g>
  </a>
);

export function Canvas({ drawing: { width, height, frames, lines } }: { drawing: Drawing }) {
  const port = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState({ width, height });
  const [zoom, setZoom] = useState(1);
  const [lit, setLit] = useState<string>();
  useLayoutEffect(() => {
    const measure = () => setRoom({ width: port.current!.offsetWidth - 16, height: port.current!.offsetHeight - 16 });
    const observer = new ResizeObserver(measure);
    observer.observe(port.current!);
    measure();
    return () => observer.disconnect();
  }, []);

  function drag({ buttons, movementX, movementY, pointerType }: PointerEvent): void {
    if (buttons === 1 && pointerType === "mouse") port.current!.scrollBy(-movementX, -movementY);
  }

  const scale = zoom * Math.max(FIT.least, Math.min(FIT.most, room.width / width, room.height / height));
  return (
    <div class="canvas">
      <div class="port" ref={port} onPointerMove={drag}>
        <svg
          width={width * scale}
          height={height * scale}
          viewBox={`0 0 ${width} ${height}`}
          role="group"
          aria-label="Who may call whom"
        >
          {[...new Set(Object.values(TONES))].map((tone) => (
            <marker
              id={`arrow-${tone}`}
              class={tone}
              refX="8"
              refY="4"
              markerWidth="9"
              markerHeight="8"
              markerUnits="userSpaceOnUse"
              orient="auto"
            >
              <path d="M0 0l9 4-9 4z" />
            </marker>
          ))}
          {lines.map((line) => (
            <Wire line={line} isDim={lit !== undefined && lit !== line.from.id && lit !== line.to.id} />
          ))}
          {frames.map(({ id, x, y, boxes, ...size }) => (
            <g
              key={boxes[0]!.item.key}
              transform={`translate(${x} ${y})`}
              onPointerEnter={() => setLit(id)}
              onPointerLeave={() => setLit(undefined)}
              onFocusIn={() => setLit(id)}
              onFocusOut={() => setLit(undefined)}
            >
              {boxes.length > 1 && <rect class="frame" {...size} rx="13" />}
              {boxes.map((box) => (
                <Box key={box.item.key} box={box} />
              ))}
            </g>
          ))}
        </svg>
      </div>
      <div class="choice zoom" role="group" aria-label="Zoom">
        <button type="button" aria-label="Zoom out" onClick={() => setZoom(Math.max(zoom / ZOOM, 0.2))}>
          −
        </button>
        <button type="button" onClick={() => setZoom(1)}>
          Fit
        </button>
        <button type="button" aria-label="Zoom in" onClick={() => setZoom(Math.min(zoom * ZOOM, 4))}>
          +
        </button>
      </div>
    </div>
  );
}
