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

/** A world that a filter leaves out is drawn faintly. Like a status, it goes by its first letter. */
export type Look = Status | "LEFT_OUT";
export const LEFT_OUT = "L";
const LOOKS_WORST_FIRST = [...STATUSES_WORST_FIRST, "LEFT_OUT"] as const;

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
export function worstOf(letters: string): Look {
  return LOOKS_WORST_FIRST.find((status) => letters.includes(status.charAt(0))) ?? "UNKNOWN";
}

export function cellStatuses(letters: string, { cells, worldsPerCell }: Layout): Look[] {
  return Array.from({ length: cells }, (_, cell) =>
    worstOf(letters.slice(cell * worldsPerCell, (cell + 1) * worldsPerCell)),
  );
}

function byStatus<T>(value: (status: Look) => T): Record<Look, T> {
  const entries = LOOKS_WORST_FIRST.map((status) => [status, value(status)]);
  return Object.fromEntries(entries) as Record<Look, T>;
}

export function tally(letters: string): Record<Look, number> {
  const byCode = new Uint32Array(128);
  for (let world = 0; world < letters.length; world++) {
    const code = letters.charCodeAt(world);
    byCode[code] = (byCode[code] ?? 0) + 1;
  }
  return byStatus((status) => byCode[status.charCodeAt(0)] ?? 0);
}

/** One status's cell, as rows of pixels. */
function tile(status: Look, side: number, numbered: boolean): Uint32Array[] {
  const context = new OffscreenCanvas(side, side).getContext("2d", { willReadFrequently: true });
  if (!context) return [];
  const name = status.toLowerCase();
  context.roundRect(0.5, 0.5, side - 1, side - 1, side / 9);
  context.fillStyle = themeColour(`${name}-cell`);
  context.strokeStyle = status === "UNKNOWN" ? themeColour("line-strong") : context.fillStyle;
  context.fill();
  context.stroke();
  // Small OK and empty cells stay bare, filled and hollow, so that the flagged ones stand out.
  const isMarked = side >= 20 * devicePixelRatio || status === "INVALID" || status === "DEGRADED";
  if (isMarked && status !== "LEFT_OUT") {
    const shapeSide = numbered ? side * 0.42 : Math.min(side, side / 2 + 5 * devicePixelRatio);
    const inset = (side - shapeSide) / 2;
    context.translate(inset, numbered ? side * 0.12 : inset);
    context.scale(shapeSide / 12, shapeSide / 12);
    context.strokeStyle = themeColour(`${name}-ink`);
    context.lineWidth = 1.5;
    context.lineCap = context.lineJoin = "round";
    context.stroke(new Path2D(STATUS_SHAPES[status]));
  }
  const pixels = new Uint32Array(context.getImageData(0, 0, side, side).data.buffer);
  return Array.from({ length: side }, (_, row) => pixels.subarray(row * side, (row + 1) * side));
}

export function paint(
  canvas: HTMLCanvasElement,
  layout: Layout,
  statuses: Look[],
  firstWorld: number,
): void {
  const pitch = layout.pitch * devicePixelRatio;
  const image = new ImageData(Math.round(layout.columns * pitch), Math.round(layout.rows * pitch));
  const { width, height } = image;
  const numbered = layout.pitch >= NUMBERED_PITCH;
  const side = Math.floor(pitch - Math.max(1, Math.floor(pitch / 12)));
  const left = (cell: number): number => Math.round((cell % layout.columns) * pitch);
  const top = (cell: number): number => Math.round(Math.floor(cell / layout.columns) * pitch);

  // Copying pixels is several times quicker than a drawImage call for each cell.
  const pixels = new Uint32Array(image.data.buffer);
  const tiles = byStatus((status) => tile(status, side, numbered));
  statuses.forEach((status, cell) => {
    const corner = top(cell) * width + left(cell);
    tiles[status].forEach((row, index) => pixels.set(row, corner + index * width));
  });
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  context?.putImageData(image, 0, 0);
  if (!context || !numbered) return;

  const inks = byStatus((status) => themeColour(`${status.toLowerCase()}-ink`));
  context.font = plotFont(devicePixelRatio);
  context.textAlign = "center";
  statuses.forEach((status, cell) => {
    context.fillStyle = inks[status];
    context.fillText(`${firstWorld + cell}`, left(cell) + side / 2, top(cell) + side * 0.85, side);
  });
}
