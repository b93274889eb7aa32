import type { JSX, TargetedPointerEvent } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { count } from "../format";
import { useObservable } from "../observable";
import { useWidth } from "../parts/size";
import { STATUS_WORDS } from "../parts/status";
import { StatusCounts } from "../parts/StatusBar";
import { theme } from "../shell/theme";
import { cellStatuses, layOut, paint, tally, worstOf, type Layout, type Look } from "./cells";

const NARROWEST = 128;

interface Props {
  /** Names the grid, so that its cursor is where it was left after Back. */
  id: string;
  /** A status letter for each world from `firstWorld` on. */
  letters: string;
  firstWorld: number;
  /** Where a cell leads, given its first and last world. */
  link: (first: number, last: number, look: Look) => string;
}

/** By a grid's id, the cell that was last opened. */
const opened = new Map<string, number>();

function nextWorst(statuses: Look[], after: number): number {
  const worst = worstOf(statuses.map((status) => status.charAt(0)).join(""));
  const later = statuses.indexOf(worst, after + 1);
  return later < 0 ? statuses.indexOf(worst) : later;
}

function cellAfterKey(key: string, cell: number, layout: Layout, statuses: Look[]): number | null {
  if (key === "n") return nextWorst(statuses, cell);
  const targets: Partial<Record<string, number>> = {
    ArrowLeft: cell - 1,
    ArrowRight: cell + 1,
    ArrowUp: cell - layout.columns,
    ArrowDown: cell + layout.columns,
    Home: 0,
    End: layout.cells - 1,
  };
  const target = targets[key];
  if (target === undefined) return null;
  return target >= 0 && target < layout.cells ? target : cell;
}

function describe(letters: string, first: number): string {
  const status = worstOf(letters);
  const word = status === "LEFT_OUT" ? "without that flag" : STATUS_WORDS[status];
  if (letters.length === 1) return `World ${first}: ${word}`;
  const unknown = status === "UNKNOWN" ? 0 : tally(letters).UNKNOWN;
  const gaps = unknown > 0 ? `, and ${count(unknown)} with no data` : "";
  return `Worlds ${first} to ${first + letters.length - 1}: ${word}${gaps}`;
}

/** A canvas of cells under one link, which moves to the cell that is pointed at or keyed to. */
export function WorldGrid({ id, letters, firstWorld, link }: Props): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const width = useWidth(host);
  const colours = useObservable(theme);
  const layout = useMemo(
    () => layOut(letters.length, Math.max(width, NARROWEST)),
    [letters.length, width],
  );
  const statuses = useMemo(() => cellStatuses(letters, layout), [letters, layout]);
  const counts = useMemo(() => tally(letters), [letters]);
  const cursor = useRef<HTMLAnchorElement>(null);
  const [chosen, setChosen] = useState(0);
  useLayoutEffect(() => {
    setChosen(opened.get(id) ?? 0);
    const isAdrift = document.activeElement?.matches("body, main");
    if (opened.has(id) && isAdrift) cursor.current?.focus({ preventScroll: true });
  }, [id]);
  useLayoutEffect(() => {
    if (canvas.current && width > 0) paint(canvas.current, layout, statuses, firstWorld);
  }, [width, layout, statuses, firstWorld, colours]);

  const { columns, rows, pitch, worldsPerCell } = layout;
  const cell = Math.min(chosen, layout.cells - 1);
  const first = firstWorld + cell * worldsPerCell;
  const last = Math.min(first + worldsPerCell, firstWorld + letters.length) - 1;
  const reading = describe(letters.slice(first - firstWorld, last - firstWorld + 1), first);

  const point = (event: TargetedPointerEvent<HTMLElement>): void => {
    const { left, top } = event.currentTarget.getBoundingClientRect();
    const column = Math.min(Math.floor((event.clientX - left) / pitch), columns - 1);
    const under = Math.floor((event.clientY - top) / pitch) * columns + column;
    if (under >= 0 && under < layout.cells) setChosen(under);
  };
  const press = (event: KeyboardEvent): void => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const target = cellAfterKey(event.key, cell, layout, statuses);
    if (target === null) return;
    event.preventDefault();
    setChosen(target);
    queueMicrotask(() => cursor.current?.scrollIntoView({ block: "nearest" }));
  };
  const left = (cell % columns) * pitch;
  const top = Math.floor(cell / columns) * pitch;
  const size = { width: `${columns * pitch}px`, height: `${rows * pitch}px` };
  return (
    <div ref={host} class="world-grid">
      <div class="cells" style={size} onPointerMove={point} onPointerDown={point}>
        <canvas ref={canvas} style={size} aria-hidden="true" />
        <a
          ref={cursor}
          class={left > width / 2 ? "cursor flipped" : "cursor"}
          style={{ translate: `${left}px ${top}px`, width: `${pitch}px`, height: `${pitch}px` }}
          href={link(first, last, statuses[cell] ?? "UNKNOWN")}
          onClick={() => opened.set(id, cell)}
          aria-describedby="grid-help"
          onKeyDown={press}
        >
          <span aria-live="polite">{reading}</span>
        </a>
      </div>
      <StatusCounts counts={counts} words />
      {counts.LEFT_OUT === letters.length && <p class="muted">None of them has it just now.</p>}
      <p id="grid-help" class={worldsPerCell > 1 ? "muted" : "unseen"}>
        {worldsPerCell > 1
          ? `Each cell is the worst of ${count(worldsPerCell)} worlds. Open one to zoom in.`
          : "Arrow keys move between worlds, and n finds the next with the worst status."}
      </p>
    </div>
  );
}
