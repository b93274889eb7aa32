import type { JSX } from "preact";
import type { Cell, Comparison } from "../../api/types";
import { runFilters } from "../../filters/params";
import { ABSENT, count, plural } from "../../format";
import { StatusShape } from "../../parts/status";
import { Table, type Column } from "../../parts/Table";
import { Name } from "../../parts/text";
import { runsLink } from "../../route";
import type { Metric } from "./metrics";

const MOST_ROWS = 500;
const MOST_COLUMNS = 24;

export interface Axes {
  rows: string;
  cols: string;
}

/** What every run has, which hides a tag of the same key. */
export const OWN_LABELS = ["name", "engine"];

export function axisOfTag(key: string): string {
  return OWN_LABELS.includes(key) ? `tag:${key}` : key;
}

/** The run list, filtered to the runs behind a cell. */
function runsBehind(cell: Cell, axes: Axes): string {
  const filters = runFilters();
  const labels = [[axes.rows, cell.row] as const, [axes.cols, cell.col] as const];
  for (const [key, label] of labels) {
    if (label === null) continue;
    if (OWN_LABELS.includes(key)) {
      filters[key] = [label];
    } else {
      const tag = OWN_LABELS.find((own) => axisOfTag(own) === key) ?? key;
      filters.tag = [...new Set([...(filters.tag ?? []), `${tag}:${label}`])];
    }
  }
  return runsLink({ ...filters, list: "runs" });
}

interface Props {
  comparison: Comparison;
  axes: Axes;
  metric: Metric;
}

export function CompareTable({ comparison, axes, metric }: Props): JSX.Element {
  const { rows, cols, cells } = comparison;
  const byPlace = new Map(cells.map((cell) => [JSON.stringify([cell.row, cell.col]), cell]));
  const largest = cells.reduce((most, cell) => Math.max(most, cell.worst), 0) || 1;

  const figures = (row: string, col: string | null): JSX.Element => {
    const cell = byPlace.get(JSON.stringify([row, col]));
    if (!cell) return <span class="muted">{ABSENT} no data</span>;
    const limit = cell.limit === null ? "" : `; limit ${metric.format(cell.limit)}`;
    return (
      <a
        class={`figures ${cell.past_limit ? "past" : ""} ${cell.failed_worlds > 0 ? "failed" : ""}`}
        href={runsBehind(cell, axes)}
        title={`${plural(cell.runs, "run")}, ${plural(cell.worlds, "world")}${limit}`}
      >
        <b>{metric.format(cell.worst)}</b>
        {cell.past_limit && <StatusShape status="DEGRADED" />}
        {cell.past_limit && <span class="unseen">past its limit</span>}
        {cell.failed_worlds > 0 && (
          <span class="badge INVALID" title="Worlds that failed. Their figures may stop short.">
            <StatusShape status="INVALID" />
            {count(cell.failed_worlds)} failed
          </span>
        )}
        <span class="meter" style={{ "--share": cell.worst / largest }} />
        <small class="muted">
          {cell.worlds > 1 && `mean ${metric.format(cell.mean)}, `}
          {plural(cell.worlds, "world")}
        </small>
      </a>
    );
  };
  const shownCols = cols.length === 0 ? [null] : cols.slice(0, MOST_COLUMNS);
  const columns: Column<string>[] = [
    { title: <Name text={axes.rows} />, class: "label", cell: (row) => <Name text={row} /> },
    ...shownCols.map((col) => ({
      title: <Name text={col === null ? metric.name : `${axes.cols} ${col}`} />,
      cell: (row: string) => figures(row, col),
    })),
  ];
  return (
    <>
      <Table label="Comparison" columns={columns} rows={rows.slice(0, MOST_ROWS)} rowKey={String} />
      {(rows.length > MOST_ROWS || cols.length > MOST_COLUMNS) && (
        <p class="card-body muted">
          At most {MOST_ROWS} rows and {MOST_COLUMNS} columns are shown, of {count(rows.length)} and{" "}
          {count(shownCols[0] === null ? 1 : cols.length)}. <code>simhealth compare</code> prints
          them all.
        </p>
      )}
    </>
  );
}
