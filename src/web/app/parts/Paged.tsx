// A list's pages. The URL holds the cursor of each page so far, which gives a number and a way back.
import { Fragment, type ComponentChildren, type JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Resource } from "../api/resource";
import { count } from "../format";
import { hereWith, route } from "../route";
import { Empty, Loaded } from "./layout";
import { rowInUse } from "./Table";

export function cursorIn(param: string): string | undefined {
  return route.value.query.getAll(param).at(-1);
}

interface Listing {
  next_cursor: string | null;
  total?: number | null;
}

interface PagerProps {
  param: string;
  from: Resource<Listing>;
  pageSize: number;
}

function showTop(event: MouseEvent): void {
  if (!(event.target instanceof HTMLAnchorElement)) return;
  const card = event.target.closest(".card");
  if (card && card.getBoundingClientRect().top < 0) card.scrollIntoView();
}

function position(page: number, pageSize: number, total: Listing["total"]): string {
  if (total === null) return `Page ${page} · more than 1,000 in all`;
  if (total === undefined || total <= (page - 1) * pageSize) return `Page ${page}`;
  return `Page ${page} of ${count(Math.ceil(total / pageSize))} · ${count(total)} in all`;
}

function Pager({ param, from, pageSize }: PagerProps): JSX.Element | null {
  const cursors = route.value.query.getAll(param);
  const next = from.data?.next_cursor ?? null;
  if (cursors.length === 0 && next === null) return null;
  const link = (to: string[]): string => hereWith({ [param]: to });
  return (
    <nav class="pager" aria-label="Pages" onClick={showTop}>
      <span class="muted">{position(cursors.length + 1, pageSize, from.data?.total)}</span>
      {cursors.length > 0 && <a href={link([])}>« First page</a>}
      {cursors.length > 1 && <a href={link(cursors.slice(0, -1))}>‹ Previous page</a>}
      {next !== null && (
        <a href={link(from.outdated ? cursors : [...cursors, next])}>Next page ›</a>
      )}
    </nav>
  );
}

interface Props<T extends Listing, Row> extends PagerProps {
  from: Resource<T>;
  rows: (page: T) => Row[];
  /** What to say if the list has no rows at all. */
  empty: ComponentChildren;
  children: (rows: Row[], page: T) => ComponentChildren;
}

export function Paged<T extends Listing, Row>(props: Props<T, Row>): JSX.Element {
  const { from, param, pageSize, rows, empty, children } = props;
  const host = useRef<HTMLDivElement>(null);
  const isLater = cursorIn(param) !== undefined;
  // A table holds on to a row that is in use, even the last, but not into another list.
  const shownPath = useRef(from.path);
  const isHeld =
    shownPath.current === from.path && rowInUse(host.current?.querySelector("tbody") ?? null) >= 0;
  shownPath.current = from.path;
  const draw = (page: T): JSX.Element => {
    if (rows(page).length === 0 && !isHeld)
      return <Empty>{isLater ? "This page has no rows any more." : empty}</Empty>;
    return <Fragment key={from.path}>{children(rows(page), page)}</Fragment>;
  };
  return (
    <div ref={host}>
      <Loaded from={from}>{draw}</Loaded>
      <Pager param={param} from={from} pageSize={pageSize} />
    </div>
  );
}
