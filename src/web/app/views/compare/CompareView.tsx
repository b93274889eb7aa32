import type { JSX } from "preact";
import { useResource } from "../../api/resource";
import type { Comparison } from "../../api/types";
import { MOST_POLAR_SERIES, PolarPlot } from "../../charts/PolarPlot";
import { TextFilter, useTagKeys } from "../../filters/fields";
import { Filters } from "../../filters/Filters";
import { apiFilters } from "../../filters/params";
import { Card, Empty, Loaded, Select, Switch, type Option } from "../../parts/layout";
import { StatusShape } from "../../parts/status";
import { route, setParams, withQuery } from "../../route";
import { useTitle } from "../../shell/title";
import { axisOfTag, CompareTable, OWN_LABELS, type Axes } from "./CompareTable";
import { directions } from "./directions";
import { METRICS, type Metric } from "./metrics";

/** A comparison reads every matching run, so it is asked for less often than the other views. */
const POLL = { everyMs: 10_000 };

function Controls({ metric, axes }: { metric: string; axes: Axes }): JSX.Element {
  const keys = new Set([...OWN_LABELS, ...useTagKeys().map(axisOfTag)]);
  const options = [...keys].map((key): Option => [key, key]);
  return (
    <Filters>
      <Select
        label="Metric"
        value={metric}
        options={[...METRICS].map(([key, { name }]) => [key, name])}
        onChange={(value) => setParams({ metric: value })}
      />
      <Select
        label="Rows"
        value={axes.rows}
        options={options}
        onChange={(rows) => setParams({ rows })}
      />
      <Select
        label="Columns"
        value={axes.cols}
        options={[["", "None"], ...options]}
        onChange={(cols) => setParams({ cols })}
      />
      <TextFilter
        param="search"
        label="Search runs"
        placeholder="Name, id, engine or tag"
        wide
        shortcut="/"
      />
    </Filters>
  );
}

interface PolarProps {
  comparison: Comparison;
  axes: Axes;
  anglesDeg: number[];
  metric: Metric;
}

function Polar({ comparison, axes, anglesDeg, metric }: PolarProps): JSX.Element {
  const { rows, cols, cells } = comparison;
  const statistic = route.value.query.get("plot") === "mean" ? "mean" : "worst";
  const angleOf = new Map(rows.map((row, index) => [row, anglesDeg[index] ?? 0]));
  const series = (cols.length === 0 ? [null] : cols.slice(0, MOST_POLAR_SERIES)).map((col) => ({
    name: col === null ? metric.name : `${axes.cols} ${col}`,
    points: cells
      .filter((cell) => cell.col === col)
      .map((cell) => ({
        angleDeg: angleOf.get(cell.row) ?? 0,
        value: cell[statistic],
        failed: cell.failed_worlds > 0,
      })),
  }));
  const limit = cells.reduce((least, cell) => Math.min(least, cell.limit ?? Infinity), Infinity);
  const options = [["", "worst"] as const, ["mean", "mean"] as const];
  return (
    <Card
      title="By direction"
      note={cols.length > MOST_POLAR_SERIES && `the first ${MOST_POLAR_SERIES} columns`}
      controls={<Switch label="Statistic" param="plot" options={options} />}
    >
      <PolarPlot
        label={`${metric.name} by direction`}
        series={series}
        format={metric.format}
        limit={limit > 0 && limit < Infinity ? limit : null}
      />
    </Card>
  );
}

function Results({ comparison, axes }: { comparison: Comparison; axes: Axes }): JSX.Element | null {
  const metric = METRICS.get(comparison.metric);
  if (!metric) return null;
  const warning = comparison.warning && <p class="card-foot refusal">{comparison.warning}</p>;
  if (comparison.cells.length === 0) {
    return (
      <div class="card">
        <Empty>
          Nothing to compare. A run counts if it has {metric.needs}, and the tags chosen for the
          rows and columns. Give tags with <code>simhealth run --tag KEY=VALUE</code>, or{" "}
          <code>tags=</code> in Python.
        </Empty>
        {warning}
      </div>
    );
  }
  const found = directions(axes.rows, comparison.rows);
  const isAsked = route.value.query.get("directions") === axes.rows;
  const anglesDeg = found && (found.isCertain || isAsked) ? found.anglesDeg : null;
  const offer = found && !found.isCertain && (
    <button
      aria-pressed={isAsked}
      onClick={() => setParams({ directions: isAsked ? null : axes.rows })}
    >
      {isAsked ? "Hide the directions" : "Plot as directions"}
    </button>
  );
  const note = (
    <>
      the worst world; <StatusShape status="DEGRADED" /> is past its policy's limit, and{" "}
      <StatusShape status="INVALID" /> has failed
    </>
  );
  return (
    <div class={anglesDeg ? "columns lead compare" : "compare"}>
      <Card title={metric.name} note={note} controls={offer}>
        <CompareTable comparison={comparison} axes={axes} metric={metric} />
        {warning}
      </Card>
      {anglesDeg && (
        <Polar comparison={comparison} axes={axes} anglesDeg={anglesDeg} metric={metric} />
      )}
    </div>
  );
}

export function CompareView(): JSX.Element {
  const { query } = route.value;
  const metric = query.get("metric") || "penetration_m";
  const axes = { rows: query.get("rows") || "name", cols: query.get("cols") ?? "" };
  const params = { metric, ...axes, ...apiFilters() };
  const answer = useResource<Comparison>(withQuery("v1/compare", params), POLL);
  useTitle("Compare");
  return (
    <>
      <h1 class="unseen">Compare</h1>
      <Controls metric={metric} axes={axes} />
      {/* An earlier answer would be drawn under the new rows' and columns' names. */}
      <Loaded from={answer.outdated ? { unconfirmed: answer.unconfirmed } : answer}>
        {(comparison) => <Results comparison={comparison} axes={axes} />}
      </Loaded>
    </>
  );
}
