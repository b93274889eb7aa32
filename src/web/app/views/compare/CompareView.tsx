import type { JSX, TargetedSubmitEvent } from "preact";
import { useResource } from "../../api/resource";
import type { Comparison, Page } from "../../api/types";
import { MOST_POLAR_SERIES, PolarPlot } from "../../charts/PolarPlot";
import { FilterChips } from "../../parts/FilterChips";
import { Card, Empty, Loaded, Select, Switch, type Option } from "../../parts/layout";
import { StatusShape } from "../../parts/status";
import { route, setParams, withQuery } from "../../route";
import { useTitle } from "../../shell/title";
import { CompareTable, type Axes } from "./CompareTable";
import { directions } from "./directions";
import { METRICS, type Metric } from "./metrics";

/** A comparison reads every matching run, so it is asked for less often than the other views. */
const POLL = { everyMs: 10_000 };

/** `KEY:VALUE` narrows by a tag, and anything else by a run's name. */
function addFilter(event: TargetedSubmitEvent<HTMLFormElement>): void {
  event.preventDefault();
  const text = new FormData(event.currentTarget).get("filter");
  if (typeof text !== "string" || text === "") return;
  const tags = new Set([...route.value.query.getAll("tag"), text]);
  setParams(text.includes(":") ? { tag: [...tags] } : { name: text });
  event.currentTarget.reset();
}

function Controls({ metric, axes }: { metric: string; axes: Axes }): JSX.Element {
  const tags = useResource<Page<"tags", { key: string }>>("v1/tags?limit=1000", POLL).data?.tags;
  const keys = new Set(["name", "engine", ...(tags ?? []).map(({ key }) => key)]);
  const options = [...keys].map((key): Option => [key, key]);
  return (
    <form class="filters" onSubmit={addFilter}>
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
      <label class="field search">
        <span>Only runs with</span>
        <input name="filter" placeholder="A name, or a tag as KEY:VALUE" autocomplete="off" />
      </label>
      <button>Add filter</button>
      <div class="chips applied">
        <FilterChips />
      </div>
    </form>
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
      .map((cell) => ({ angleDeg: angleOf.get(cell.row) ?? 0, value: cell[statistic] })),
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
  if (comparison.cells.length === 0) {
    return (
      <div class="card">
        <Empty>
          Nothing to compare. A run counts if it has {metric.needs}, and the tags chosen for the
          rows and columns. Give tags with <code>simhealth run --tag KEY=VALUE</code>, or{" "}
          <code>tags=</code> in Python.
        </Empty>
      </div>
    );
  }
  const anglesDeg = directions(axes.rows, comparison.rows);
  const note = (
    <>
      the worst world; <StatusShape status="DEGRADED" /> is past its policy's limit
    </>
  );
  return (
    <div class={anglesDeg ? "columns lead compare" : "compare"}>
      <Card title={metric.name} note={note}>
        <CompareTable comparison={comparison} axes={axes} metric={metric} />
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
  const params = { metric, ...axes, name: query.get("name"), tag: query.getAll("tag") };
  const answer = useResource<Comparison>(withQuery("v1/compare", params), POLL);
  useTitle("Compare");
  return (
    <>
      <h1 class="unseen">Compare</h1>
      <Controls metric={metric} axes={axes} />
      {/* An earlier answer would be drawn under the new rows' and columns' names. */}
      <Loaded from={answer.outdated ? {} : answer}>
        {(comparison) => <Results comparison={comparison} axes={axes} />}
      </Loaded>
    </>
  );
}
