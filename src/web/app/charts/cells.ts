// Lays worlds out as a grid of cells, and paints it. A cell holds several worlds when it must.
import type { Status } from "../api/types";
import { STATUS_SHAPES, STATUSES_WORST_FIRST } from "../parts/status";
import { themeColour } from "../shell/theme";
import { plotFont } from "./Plot";

const SMALLEST_PITCH = 8;
const LARGEST_PITCH = 56;
const NUMBERED_PITCH = 34;
const PREFERRED_HEIGHT = 300;
const MOST_ROWS = 64;

export interface Layout {
  columns: number;
  rows: number;
  pitch: number;
  worldsPerCell: number;
  cells: number;
}

/** Columns are a power of two, so a pattern in the worlds' numbers shows as one in the grid. */
export function layOut(worlds: number, width: number): Layout {
  const pitchOf = (columns: number): number => Math.min(LARGEST_PITCH, width / columns);
  const heightOf = (columns: number): number => Math.ceil(worlds / columns) * pitchOf(columns);
  let columns = 4;
  while (width / (columns * 2) >= SMALLEST_PITCH) {
    if (width / (columns * 2) < NUMBERED_PITCH && heightOf(columns) <= PREFERRED_HEIGHT) break;
    columns *= 2;
  }
  const worldsPerCell = 2 ** Math.max(0, Math.ceil(Math.log2(worlds / (columns * MOST_ROWS))));
  const cells = Math.ceil(worlds / worldsPerCell);
  return {
    columns,
    rows: Math.ceil(cells / columns),
    pitch: pitchOf(columns),
    worldsPerCell,
    cells,
  };
}

/** The worst among the API's letters, each of which is its status's first. */
export function worstOf(letters: string): Status {
  return STATUSES_WORST_FIRST.find((status) => letters.includes(status.charAt(0))) ?? "UNKNOWN";
}

export function cellStatuses(letters: string, { cells, worldsPerCell }: Layout): Status[] {
  return Array.from({ length: cells }, (_, cell) =>
    worstOf(letters.slice(cell * worldsPerCell, (cell + 1) * worldsPerCell)),
  );
}

export function tally(letters: string): Record<Status, number> {
  const countOf = (status: Status): number =>
    letters.length - letters.replaceAll(status.charAt(0), "").length;
  return {
    INVALID: countOf("INVALID"),
    DEGRADED: countOf("DEGRADED"),
    OK: countOf("OK"),
    UNKNOWN: countOf("UNKNOWN"),
  };
}

/** One status's cell, drawn once and then stamped. */
function tile(status: Status, side: number, numbered: boolean): HTMLCanvasElement {
  const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const context = canvas.getContext("2d");
  if (!context) return canvas;
  const name = status.toLowerCase();
  context.roundRect(0.5, 0.5, side - 1, side - 1, side / 9);
  context.fillStyle = themeColour(`${name}-cell`);
  context.strokeStyle = status === "UNKNOWN" ? themeColour("line-strong") : context.fillStyle;
  context.fill();
  context.stroke();
  // Small OK and empty cells stay bare, filled and hollow, so that the flagged ones stand out.
  if (side < 20 * devicePixelRatio && (status === "OK" || status === "UNKNOWN")) return canvas;
  const shapeSide = numbered ? side * 0.42 : Math.min(side, side / 2 + 5 * devicePixelRatio);
  const inset = (side - shapeSide) / 2;
  context.translate(inset, numbered ? side * 0.12 : inset);
  context.scale(shapeSide / 12, shapeSide / 12);
  context.strokeStyle = themeColour(`${name}-ink`);
  context.lineWidth = 1.5;
  context.lineCap = context.lineJoin = "round";
  context.stroke(new Path2D(STATUS_SHAPES[status]));
  return canvas;
}

export function paint(
  canvas: HTMLCanvasElement,
  layout: Layout,
  statuses: Status[],
  firstWorld: number,
): void {
  const pitch = layout.pitch * devicePixelRatio;
  canvas.width = Math.round(layout.columns * pitch);
  canvas.height = Math.round(layout.rows * pitch);
  const context = canvas.getContext("2d");
  if (!context) return;
  const numbered = layout.pitch >= NUMBERED_PITCH;
  const side = Math.floor(pitch - Math.max(1, Math.floor(pitch / 12)));
  const looks = new Map(
    STATUSES_WORST_FIRST.map((status) => [
      status,
      { image: tile(status, side, numbered), ink: themeColour(`${status.toLowerCase()}-ink`) },
    ]),
  );
  context.font = plotFont(devicePixelRatio);
  context.textAlign = "center";
  statuses.forEach((status, cell) => {
    const look = looks.get(status);
    if (!look) return;
    const x = Math.round((cell % layout.columns) * pitch);
    const y = Math.round(Math.floor(cell / layout.columns) * pitch);
    context.drawImage(look.image, x, y);
    if (!numbered) return;
    context.fillStyle = look.ink;
    context.fillText(String(firstWorld + cell), x + side / 2, y + side * 0.85, side - 2);
  });
}
