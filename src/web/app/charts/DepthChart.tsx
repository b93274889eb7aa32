import type { JSX } from "preact";
import { useCallback, useMemo } from "preact/hooks";
import uPlot from "uplot";
import type { Timeline } from "../api/types";
import { length, seconds } from "../format";
import { themeColour } from "../shell/theme";
import { axis, Plot, plotFont, type PlotOptions } from "./Plot";

/** A line this many times above the peak would flatten the curve, so only the key names it. */
const LINE_REACH = 12;

interface Line {
  name: string;
  depthM: number | null;
  colour: string;
  dash: number[];
}

function lines(warnM: number | null, limitM: number | null, hardM: number | null): Line[] {
  return [
    { name: "warning", depthM: warnM, colour: "degraded", dash: [2, 3] },
    { name: "limit", depthM: limitM, colour: "invalid", dash: [7, 4] },
    { name: "hard", depthM: hardM, colour: "invalid", dash: [] },
  ];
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

function depthOptions(all: Line[], failedAtS: number | null): PlotOptions {
  return {
    padding: [18, 24, 0, 0],
    cursor: { y: false },
    scales: {
      x: { time: false, range: (_, min, max) => [min, max > min ? max : min + 1] },
      y: { range: (_, _min, max) => [0, topOfScale(max, all)] },
    },
    axes: [
      axis({ space: 80, values: (_, ticks) => ticks.map(seconds) }),
      axis({ size: 68, values: (_, ticks) => ticks.map((tick) => (tick ? length(tick) : "0")) }),
    ],
    series: [
      { label: "Time", value: (_, value) => seconds(value) },
      {
        label: "Depth",
        value: (_, value) => length(value),
        stroke: themeColour("accent"),
        fill: themeColour("accent-wash"),
        width: 1.5,
        points: { space: 40 },
      },
    ],
    hooks: { draw: [(plot) => drawMarks(plot, all, failedAtS)] },
  };
}

interface Props {
  timeline: Timeline;
  failedAtS: number | null;
}

export function DepthChart({ timeline, failedAtS }: Props): JSX.Element {
  const { points, warn_m, limit_m, hard_depth_m } = timeline;
  const all = useMemo(() => lines(warn_m, limit_m, hard_depth_m), [warn_m, limit_m, hard_depth_m]);
  const options = useCallback(() => depthOptions(all, failedAtS), [all, failedAtS]);
  const data = useMemo<[number[], number[]]>(
    () => [points.map((point) => point.t_s), points.map((point) => point.depth_m)],
    [points],
  );
  const label = `Depth over time, peaking at ${length(Math.max(...data[1]))}`;
  return (
    <div class="chart">
      <Plot label={label} height={260} data={data} options={options} />
      <ul class="key" aria-label="Lines">
        {all.map(({ name, depthM, colour, dash }) => (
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
