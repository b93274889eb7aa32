import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";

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

function inUse(table: HTMLElement | null): boolean {
  const selection = getSelection();
  if (!table) return false;
  if (table.contains(document.activeElement)) return true;
  return selection !== null && !selection.isCollapsed && table.contains(selection.anchorNode);
}

/** `rows`, with those already shown kept in the order they were shown in. */
function keepOrder<Row>(rows: Row[], key: (row: Row) => string, shown: string[]): Row[] {
  const places = new Map(shown.map((each, index) => [each, index]));
  const place = (row: Row): number => places.get(key(row)) ?? -1;
  const known = rows.filter((row) => place(row) >= 0).sort((a, b) => place(a) - place(b));
  return rows.map((row) => (place(row) < 0 ? row : (known.shift() ?? row)));
}

/** A click anywhere in a row follows its `a.row-link`, unless it was meant for something else. */
function followRow(event: MouseEvent): void {
  if (!(event.target instanceof Element) || event.target.closest("a, button")) return;
  if (getSelection()?.isCollapsed === false || event.ctrlKey || event.metaKey) return;
  event.target.closest("tr")?.querySelector<HTMLElement>("a.row-link")?.click();
}

export function Table<Row>({ label, columns, rows, rowKey }: Props<Row>): JSX.Element {
  const body = useRef<HTMLTableSectionElement>(null);
  const shown = useRef<string[]>([]);
  // Moving a row would drop the focus or selection inside it.
  const ordered = rowKey && inUse(body.current) ? keepOrder(rows, rowKey, shown.current) : rows;
  shown.current = rowKey ? ordered.map(rowKey) : [];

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
            <tr key={rowKey?.(row) ?? position}>
              {columns.map((column, index) => (
                <td key={index} class={column.class}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
