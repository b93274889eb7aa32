import type { ComponentChildren, JSX } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { Unconfirmed } from "./unconfirmed";

export interface Column<Row> {
  title: ComponentChildren;
  hint?: string;
  /** "number" aligns right, "wide" takes the spare width, and "minor" goes on narrow screens. */
  class?: string;
  cell: (row: Row) => ComponentChildren;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  /** Identifies a row across live updates. Without it, rows go by position. */
  rowKey?: (row: Row) => string;
}

/** The position of the row that has the focus or the selection, or -1. */
export function rowInUse(body: HTMLTableSectionElement | null): number {
  const selection = getSelection();
  const nodes = [document.activeElement, selection?.isCollapsed ? null : selection?.anchorNode];
  return [...(body?.rows ?? [])].findIndex((row) =>
    nodes.some((node) => row.contains(node ?? null)),
  );
}

/** `rows`, with those already shown in the order that they had, and with the one in use. */
function holdStill<Row>(rows: Row[], key: (row: Row) => string, shown: Row[], used: number): Row[] {
  const places = new Map(shown.map((row, index) => [key(row), index]));
  const place = (row: Row): number => places.get(key(row)) ?? -1;
  const held = shown.slice(used, used + 1).filter(() => !rows.some((row) => place(row) === used));
  const all = [...rows, ...held];
  const known = all.filter((row) => place(row) >= 0).sort((a, b) => place(a) - place(b));
  return all.map((row) => (place(row) < 0 ? row : (known.shift() ?? row)));
}

/** A click anywhere in a row follows its `a.row-link`, unless it was meant for something else. */
function followRow(event: MouseEvent): void {
  if (!(event.target instanceof Element) || event.target.closest("a, button")) return;
  if (getSelection()?.isCollapsed === false || event.ctrlKey || event.metaKey) return;
  event.target.closest("tr")?.querySelector<HTMLElement>("a.row-link")?.click();
}

export function Table<Row>({ label, columns, rows, rowKey }: Props<Row>): JSX.Element {
  const body = useRef<HTMLTableSectionElement>(null);
  const shown = useRef<Row[]>([]);
  const unconfirmed = useContext(Unconfirmed);
  // Moving a row would drop the focus or selection inside it.
  const used = rowInUse(body.current);
  const ordered = rowKey && used >= 0 ? holdStill(rows, rowKey, shown.current, used) : rows;
  shown.current = ordered;
  // Nor may new rows above it push it down the screen.
  const usedRow = body.current?.rows[used];
  const topBefore = usedRow?.getBoundingClientRect().top ?? 0;
  useLayoutEffect(() => {
    if (usedRow?.isConnected) scrollBy(0, usedRow.getBoundingClientRect().top - topBefore);
  });
  const hasLeft = (row: Row): boolean => ordered.length > rows.length && !rows.includes(row);

  return (
    <div class="table-scroll">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column, index) => (
              <th key={index} scope="col" class={column.class} title={column.hint}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody ref={body} onClick={followRow}>
          {ordered.map((row, position) => (
            <tr
              key={rowKey?.(row) ?? position}
              class={hasLeft(row) ? "left" : undefined}
              title={
                hasLeft(row) ? "No longer on this page. It stays while you are on it." : undefined
              }
            >
              <Unconfirmed.Provider value={unconfirmed || hasLeft(row)}>
                {columns.map((column, index) => (
                  <td
                    key={index}
                    class={column.class}
                    data-title={typeof column.title === "string" ? column.title : undefined}
                  >
                    {column.cell(row)}
                  </td>
                ))}
              </Unconfirmed.Provider>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
