import type { JSX } from "preact";
import type { Status } from "../api/types";
import { count } from "../format";
import { STATUS_WORDS, STATUSES_WORST_FIRST, StatusShape } from "./status";

type Counts = Partial<Record<Status, number>>;

function present(counts: Counts): [Status, number][] {
  return STATUSES_WORST_FIRST.flatMap((status): [Status, number][] =>
    counts[status] ? [[status, counts[status]]] : [],
  );
}

/** How many have each status, as shapes and figures. `words` spells the statuses out. */
export function StatusCounts({ counts, words }: { counts: Counts; words?: boolean }): JSX.Element {
  return (
    <span class="counts">
      {present(counts).map(([status, many]) => (
        <span key={status} title={STATUS_WORDS[status]}>
          <StatusShape status={status} />
          {count(many)} <span class={words ? "muted" : "unseen"}>{STATUS_WORDS[status]}</span>
        </span>
      ))}
    </span>
  );
}

/** The same counts as shares of a bar. It only decorates the figures. */
export function StatusBar({ counts }: { counts: Counts }): JSX.Element {
  return (
    <span class="status-bar" aria-hidden="true">
      {present(counts).map(([status, many]) => (
        <span key={status} class={status} style={{ flexGrow: many }} />
      ))}
    </span>
  );
}
