import type { JSX } from "preact";
import { useCallback, useEffect, useMemo, useRef } from "preact/hooks";
import uPlot from "uplot";
import { length, seconds } from "../format";
import { themeColour } from "../shell/theme";
import { axis, Plot, plotFont, type PlotOptions } from "./Plot";

/** A line this many times above the peak would flatten the curve, so only the key names it. */
const LINE_REACH = 12;
const TICK_PX_PER_LETTER = 7;

export interface Line {
  name: string;
  depthM: number | null;
  colour: string;
  dash: number[];
}

export interface Curve {
  name: string;
  colour: string;
  points: { t_s: number; depth_m: number }[];
  /** Nothing is known between its points, so no line joins them. */
  dotted: boolean;
}

/** The moment that the chart shares with the 3D view. */
export interface Cursor {
  timeS: number;
  seek: (timeS: number) => void;
  /** A drag moves the cursor. Otherwise it zooms, and only a click does. */
  scrubs: boolean;
}

interface Props {
  curves: Curve[];
  lines: Line[];
  failedAtS: number | null;
  height: number;
  cursor?: Cursor;
}

function topOfScale(peakM: number, all: Line[]): number {
  const depths = all.flatMap(({ depthM }) => (depthM ? [depthM] : []));
  const near = depths.filter((depthM) => depthM <= peakM * LINE_REACH);
  return 1.12 * (Math.max(peakM, ...near) || (depths[0] ?? 0.001));
}

function stroke({ ctx }: uPlot, colour: string, dash: number[], path: string): void {
  ctx.strokeStyle = ctx.fillStyle = themeColour(colour);
  ctx.lineWidth = uPlot.pxRatio;
  ctx.setLineDash(dash.map((part) => part * uPlot.pxRatio));
  ctx.stroke(new Path2D(path));
}

function drawMarks(plot: uPlot, all: Line[], failedAtS: number | null): void {
  const { ctx, bbox } = plot;
  const gap = 4 * uPlot.pxRatio;
  ctx.save();
  ctx.font = plotFont(uPlot.pxRatio);
  ctx.textAlign = "left";
  ctx.textBaseline = "bottom";
  let [labelX, labelY] = [0, Infinity];
  for (const { name, depthM, colour, dash } of all) {
    const y = depthM === null ? -1 : Math.round(plot.valToPos(depthM, "y", true)) + 0.5;
    if (y < bbox.top) continue;
    stroke(plot, colour, dash, `M${bbox.left} ${y}h${bbox.width}`);
    // Lines that nearly coincide have their names side by side.
    const crowded = Math.abs(labelY - y) < 3.5 * gap;
    labelX = crowded ? labelX + 14 * gap : bbox.left + gap;
    labelY = y;
    ctx.fillText(name, labelX, y - gap / 2);
  }
  const x = failedAtS === null ? -1 : Math.round(plot.valToPos(failedAtS, "x", true)) + 0.5;
  if (x >= bbox.left && x <= bbox.left + bbox.width + 1) {
    stroke(plot, "text", [], `M${x} ${bbox.top}v${bbox.height}`);
    ctx.textAlign = "center";
    ctx.fillText("failed", x, bbox.top - gap / 2);
  }
  ctx.restore();
}

type Look = Omit<Curve, "points">;

function seriesOf({ name, colour, dotted }: Look, index: number): uPlot.Series {
  const ink = themeColour(colour);
  const common: uPlot.Series = { label: name, value: (_, value) => length(value), stroke: ink };
  if (dotted) {
    const size = index === 0 ? 4 : 8;
    return { ...common, paths: () => null, points: { show: true, size, fill: ink } };
  }
  const fill = index === 0 ? undefined : themeColour(`${colour}-wash`);
  return { ...common, fill, width: 1.5, spanGaps: true, points: { space: 40, fill: ink } };
}

function depthOptions(looks: Look[], lines: Line[], failedAtS: number | null): PlotOptions {
  const tickSpace = (_: uPlot, __: number, minS: number): number =>
    60 + TICK_PX_PER_LETTER * seconds(Math.round(minS)).length;
  return {
    padding: [18, 24, 0, 0],
    scales: {
      x: { time: false, range: (_, min, max) => [min, max > min ? max : min + 1] },
      y: { range: (_, _min, max) => [0, topOfScale(max, lines)] },
    },
    axes: [
      axis({ space: tickSpace, values: (_, ticks) => ticks.map(seconds) }),
      axis({ size: 68, values: (_, ticks) => ticks.map((tick) => (tick ? length(tick) : "0")) }),
    ],
    series: [{ label: "Time", value: (_, value) => seconds(value) }, ...looks.map(seriesOf)],
    hooks: { draw: [(plot) => drawMarks(plot, lines, failedAtS)] },
  };
}

/** Lays the cursor over a plot, and lets the pointer move it. */
function useCursor(cursor: Cursor | undefined): uPlot.Plugin {
  const latest = useRef(cursor);
  latest.current = cursor;
  const place = useRef<() => void>();
  useEffect(() => place.current?.(), [cursor?.timeS]);

  return useMemo(() => {
    const init = (plot: uPlot): void => {
      const line = plot.over.appendChild(document.createElement("div"));
      line.className = "moment";
      place.current = () => {
        const x = plot.valToPos(latest.current?.timeS ?? NaN, "x");
        line.hidden = !(x > -1 && x < plot.over.clientWidth + 1);
        line.style.left = `${x}px`;
      };
      const seek = (event: MouseEvent): void => {
        const x = event.clientX - plot.over.getBoundingClientRect().left;
        latest.current?.seek(plot.posToVal(x, "x"));
      };
      plot.over.addEventListener("click", seek);
      plot.over.addEventListener("pointerdown", (event) => {
        if (latest.current?.scrubs) plot.over.setPointerCapture(event.pointerId);
      });
      plot.over.addEventListener("pointermove", (event) => {
        if (plot.over.hasPointerCapture(event.pointerId)) seek(event);
      });
    };
    return { hooks: { init, draw: () => place.current?.() } };
  }, []);
}

/** `value`, but the same object for as long as it says the same. */
function useStable<T>(value: T): T {
  const text = JSON.stringify(value);
  return useMemo(() => JSON.parse(text) as T, [text]);
}

export function DepthChart({ failedAtS, height, cursor, ...given }: Props): JSX.Element {
  const lines = useStable(given.lines);
  const looks = useStable(
    given.curves.map(({ name, colour, dotted }) => ({ name, colour, dotted })),
  );
  const columns = useStable(
    given.curves.map(({ points }): [number[], number[]] => [
      points.map((point) => point.t_s),
      points.map((point) => point.depth_m),
    ]),
  );
  const data = useMemo(() => uPlot.join(columns), [columns]);
  const plugin = useCursor(cursor);
  const scrubs = cursor?.scrubs ?? false;
  const options = useCallback(
    (): PlotOptions => ({
      ...depthOptions(looks, lines, failedAtS),
      cursor: { y: false, drag: { x: !scrubs } },
      plugins: [plugin],
    }),
    [looks, lines, failedAtS, scrubs, plugin],
  );
  const peakM = Math.max(0, ...columns.flatMap(([, depths]) => depths));
  const label = `Depth over time, peaking at ${length(peakM)}`;
  return (
    <div class="chart depth-chart">
      <Plot label={label} height={height} data={data} options={options} />
      <ul class="key" aria-label="Lines">
        {lines.map(({ name, depthM, colour, dash }) => (
          <li key={name}>
            <svg class={`key-line ${colour}`} viewBox="0 0 18 2" aria-hidden="true">
              <path d="M0 1h18" stroke-dasharray={dash.join(" ")} />
            </svg>
            {name} <b>{depthM === null ? "none" : length(depthM)}</b>
          </li>
        ))}
      </ul>
    </div>
  );
}
