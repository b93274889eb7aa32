import type { JSX, CSSProperties } from "preact";
import { decimal } from "../format";
import { Name } from "../parts/text";

const RADIUS = 150;
const LIMIT_REACH = 4;
const SPOKES_DEG = [0, 45, 90, 135, 180, 225, 270, 315];
/** Series differ in marker and dash as well as in colour. */
const LOOKS = [
  { marker: "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", dash: "" },
  { marker: "M-3-3h6v6h-6z", dash: "6 3" },
  { marker: "M0-4.5l4 7h-8z", dash: "2 3" },
  { marker: "M0-4.5l4.5 4.5-4.5 4.5-4.5-4.5z", dash: "9 3 2 3" },
  { marker: "M0 4.5l4-7h-8z", dash: "12 4" },
  { marker: "M-4.5 0l7-4v8z", dash: "4 5" },
];
export const MOST_POLAR_SERIES = LOOKS.length;

export interface PolarSeries {
  name: string;
  points: { angleDeg: number; value: number }[];
}

interface Props {
  label: string;
  series: PolarSeries[];
  format: (value: number) => string;
  limit: number | null;
}

const colour = (index: number): CSSProperties => ({ color: `var(--series-${index})` });

/** Up to five round values, the last of which is at least `largest`. */
function rings(largest: number): number[] {
  const power = 10 ** Math.floor(Math.log10(largest / 5));
  const step = power * ([1, 2, 2.5, 5].find((each) => each * power * 5 >= largest) ?? 10);
  return Array.from({ length: Math.ceil(largest / step) }, (_, index) => (index + 1) * step);
}

function place(angleDeg: number, radius: number): { x: number; y: number } {
  const angle = (angleDeg * Math.PI) / 180;
  return { x: radius * Math.cos(angle), y: -radius * Math.sin(angle) };
}

/** Joins neighbouring directions, but not across half a turn or more that has no data. */
function outline(points: PolarSeries["points"], scale: number): string {
  const around = points
    .map(({ angleDeg, value }) => ({ angleDeg: ((angleDeg % 360) + 360) % 360, value }))
    .sort((a, b) => a.angleDeg - b.angleDeg);
  const steps = around.map((point, index) => {
    const previous = around.at(index - 1) ?? point;
    if ((point.angleDeg - previous.angleDeg + 360) % 360 >= 180) return "";
    const from = place(previous.angleDeg, previous.value * scale);
    const to = place(point.angleDeg, point.value * scale);
    return `M${from.x} ${from.y}L${to.x} ${to.y}`;
  });
  return steps.join("");
}

export function PolarPlot({ label, series, format, limit }: Props): JSX.Element {
  const values = series.flatMap(({ points }) => points.map(({ value }) => value));
  const largest = Math.max(0, ...values);
  // A limit far outside the data would shrink it to a dot, so then only the key names it.
  const ring = limit !== null && limit <= (largest || limit) * LIMIT_REACH ? limit : null;
  const ticks = rings(Math.max(largest, ring ?? 0) || 1);
  const scale = RADIUS / (ticks.at(-1) ?? 1);
  return (
    <div class="chart polar">
      <svg viewBox="-195 -180 390 360" role="img" aria-label={label}>
        {SPOKES_DEG.map((angle) => (
          <g key={angle} class="guide">
            <path d={`M0 0h${RADIUS}`} transform={`rotate(${angle})`} />
            <text {...place(angle, RADIUS + 18)}>{angle}°</text>
          </g>
        ))}
        {ticks.map((tick) => (
          <circle key={tick} class="guide" r={tick * scale} />
        ))}
        {ring !== null && <circle class="limit" r={ring * scale} />}
        {series.map(({ name, points }, index) => (
          <g key={name} style={colour(index)}>
            <path
              class="outline"
              d={outline(points, scale)}
              stroke-dasharray={LOOKS[index]?.dash}
            />
            {points.map(({ angleDeg, value }, at) => {
              const { x, y } = place(angleDeg, value * scale);
              return (
                <path
                  key={at}
                  class="marker"
                  d={LOOKS[index]?.marker}
                  transform={`translate(${x} ${y})`}
                >
                  <title>{`${name} at ${decimal(angleDeg)}°: ${format(value)}`}</title>
                </path>
              );
            })}
          </g>
        ))}
        {ticks.map((tick) => (
          <text key={tick} class="tick" {...place(67.5, tick * scale)}>
            {format(tick)}
          </text>
        ))}
      </svg>
      <ul class="key">
        {series.map(({ name }, index) => (
          <li key={name}>
            <svg class="key-marker" style={colour(index)} viewBox="-6 -6 12 12" aria-hidden="true">
              <path class="marker" d={LOOKS[index]?.marker} />
            </svg>
            <Name text={name} />
          </li>
        ))}
        {limit !== null && (
          <li>
            <svg class="key-line degraded" viewBox="0 0 18 2" aria-hidden="true">
              <path d="M0 1h18" />
            </svg>
            lowest limit <b>{format(limit)}</b>
          </li>
        )}
      </ul>
    </div>
  );
}
