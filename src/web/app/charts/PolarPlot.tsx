import type { JSX, CSSProperties } from "preact";
import { decimal } from "../format";
import { Name } from "../parts/text";

const RADIUS = 150;
const LIMIT_REACH = 4;
/** The rings span at least this share of the largest value, so that noise does not fill the plot. */
const LEAST_SPAN = 0.04;
const ARC_STEP_DEG = 3;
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
  points: { angleDeg: number; value: number; failed: boolean }[];
}

interface Props {
  label: string;
  series: PolarSeries[];
  format: (value: number) => string;
  limit: number | null;
}

const colour = (index: number): CSSProperties => ({ color: `var(--series-${index})` });

/** Round values from the centre outwards. Values that lie close together get a centre above 0. */
function rings(values: number[]): number[] {
  const high = Math.max(0, ...values) || 1;
  const low = Math.min(high, ...values);
  const span = Math.max(high - low, high * LEAST_SPAN);
  const from = low > high / 2 ? low - span / 3 : 0;
  const power = 10 ** Math.floor(Math.log10((high - from) / 5));
  const step = power * ([1, 2, 2.5, 5].find((each) => each * power * 5 >= high - from) ?? 10);
  const first = Math.floor(from / step);
  return Array.from(
    { length: Math.ceil(high / step) - first + 1 },
    (_, index) => (first + index) * step,
  );
}

function place(angleDeg: number, radius: number): { x: number; y: number } {
  const angle = (angleDeg * Math.PI) / 180;
  return { x: radius * Math.cos(angle), y: -radius * Math.sin(angle) };
}

/**
 * Joins neighbouring directions, but not across half a turn or more that has no data. A straight
 * chord would dip inside values that neither end has, so the line follows the rings.
 */
function outline(points: PolarSeries["points"], radius: (value: number) => number): string {
  const around = points
    .map(({ angleDeg, value }) => ({ angleDeg: ((angleDeg % 360) + 360) % 360, value }))
    .sort((a, b) => a.angleDeg - b.angleDeg);
  const arcs = around.map((to, index) => {
    const from = around.at(index - 1) ?? to;
    const turnDeg = (to.angleDeg - from.angleDeg + 360) % 360;
    if (turnDeg >= 180) return "";
    const pieces = Math.ceil(turnDeg / ARC_STEP_DEG) || 1;
    const corners = Array.from({ length: pieces + 1 }, (_, piece) => {
      const share = piece / pieces;
      const value = from.value + share * (to.value - from.value);
      const { x, y } = place(from.angleDeg + share * turnDeg, radius(value));
      return `${x.toFixed(1)} ${y.toFixed(1)}`;
    });
    return `M${corners.join("L")}`;
  });
  return arcs.join("");
}

export function PolarPlot({ label, series, format, limit }: Props): JSX.Element {
  const values = series.flatMap(({ points }) => points.map(({ value }) => value));
  const largest = Math.max(0, ...values);
  // A limit far outside the data would shrink it to a dot, so then only the key names it.
  const ring = limit !== null && limit <= (largest || limit) * LIMIT_REACH ? limit : null;
  const [centre = 0, ...ticks] = rings(ring === null ? values : [...values, ring]);
  const radius = (value: number): number =>
    (RADIUS * (value - centre)) / ((ticks.at(-1) ?? 1) - centre);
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
          <circle key={tick} class="guide" r={radius(tick)} />
        ))}
        {ring !== null && <circle class="limit" r={radius(ring)} />}
        {series.map(({ name, points }, index) => (
          <g key={name} style={colour(index)}>
            <path
              class="outline"
              d={outline(points, radius)}
              stroke-dasharray={LOOKS[index]?.dash}
            />
            {points.map(({ angleDeg, value, failed }, at) => {
              const { x, y } = place(angleDeg, radius(value));
              return (
                <path
                  key={at}
                  class={failed ? "marker failed" : "marker"}
                  d={LOOKS[index]?.marker}
                  transform={`translate(${x} ${y})`}
                >
                  <title>{`${name} at ${decimal(angleDeg)}°: ${format(value)}${failed ? ", with a failed world" : ""}`}</title>
                </path>
              );
            })}
          </g>
        ))}
        {ticks.map((tick) => (
          <text key={tick} class="tick" {...place(67.5, radius(tick))}>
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
        {series.some(({ points }) => points.some(({ failed }) => failed)) && (
          <li>
            <svg
              class="key-marker"
              style={{ color: "transparent" }}
              viewBox="-6 -6 12 12"
              aria-hidden="true"
            >
              <path class="marker failed" d={LOOKS[0]?.marker} />
            </svg>
            has failed
          </li>
        )}
        {centre > 0 && (
          <li>
            the centre is <b>{format(centre)}</b>
          </li>
        )}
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
