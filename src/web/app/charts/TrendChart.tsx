import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import uPlot from "uplot";
import type { EpisodeCounts } from "../api/types";
import { count, percent, roughCount } from "../format";
import { themeColour } from "../shell/theme";
import { axis, Plot, type PlotOptions } from "./Plot";

const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((power) =>
  [1, 2, 5].map((step) => step * 10 ** power),
);

interface Step extends EpisodeCounts {
  /** How many episodes came before it. */
  first: number;
}

/** Joins buckets to hold about √n of n episodes each: a share of one episode shows no trend. */
function joined(buckets: EpisodeCounts[]): Step[] {
  const total = buckets.reduce((sum, bucket) => sum + bucket.episodes, 0);
  const size = Math.floor(Math.sqrt(total));
  const groups: Step[] = [];
  let first = 0;
  for (const bucket of buckets) {
    const last = groups.at(-1);
    const isStub = total - first < size / 2;
    if (last && (last.episodes < size || isStub)) {
      last.episodes += bucket.episodes;
      last.flagged += bucket.flagged;
      last.failed += bucket.failed;
    } else groups.push({ ...bucket, first });
    first += bucket.episodes;
  }
  return groups;
}

/** Each step starts at its bucket's first episode, and one more point ends the last step. */
function steps(buckets: Step[]): [number[], number[], number[]] {
  const ends = buckets.slice(-1).map((last) => ({ ...last, first: last.first + last.episodes }));
  const points = [...buckets, ...ends];
  return [
    points.map(({ first }) => first),
    points.map(({ flagged, episodes }) => flagged / episodes),
    points.map(({ failed, episodes }) => failed / episodes),
  ];
}

function share(label: string, colour: string, dash: number[]): uPlot.Series {
  return {
    label,
    value: (_, value) => percent(value),
    stroke: themeColour(colour),
    fill: themeColour(`${colour}-wash`),
    dash,
    width: 1.5,
    points: { show: false },
    paths: uPlot.paths.stepped?.({ align: 1 }),
  };
}

function trendOptions(): PlotOptions {
  return {
    padding: [10, 24, 0, 0],
    cursor: { y: false },
    legend: {
      markers: { dash: (plot, index) => (plot.series[index]?.dash?.length ? "dashed" : "solid") },
    },
    scales: {
      x: { time: false },
      y: { range: (_, _min, max) => [0, Math.min(1, max * 1.2) || 1] },
    },
    axes: [
      axis({ space: 70, incrs: WHOLE_STEPS, values: (_, ticks) => ticks.map(roughCount) }),
      axis({ size: 52, values: (_, ticks) => ticks.map(percent) }),
    ],
    series: [
      { label: "After episode", value: (_, value) => count(value) },
      share("Flagged", "degraded", [5, 3]),
      share("Failed", "invalid", []),
    ],
  };
}

export function TrendChart({ buckets }: { buckets: EpisodeCounts[] }): JSX.Element {
  const data = useMemo(() => steps(joined(buckets)), [buckets]);
  const [, flagged, failed] = data;
  const span = (shares: number[]): string =>
    `from ${percent(shares[0])} to ${percent(shares.at(-1))}`;
  const label = `Flagged episodes went ${span(flagged)}, and failed ones ${span(failed)}`;
  return (
    <div class="chart">
      <Plot label={label} height={190} data={data} options={trendOptions} />
    </div>
  );
}
