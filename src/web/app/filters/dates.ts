// A link holds instants, so that it shows the same runs in every time zone. The boxes hold days.
export type Bound = "since" | "until";

const BARE_DAY = /^\d{4}-\d\d-\d\d$/;
const DAY_MS = 86_400_000;

/** The instant at which a local day starts, or for `until` ends. */
export function instantOfDay(bound: Bound, day: string): string | null {
  const date = new Date(`${day}T00:00`);
  if (isNaN(date.getTime())) return null;
  if (bound === "until") date.setDate(date.getDate() + 1);
  return date.toISOString().replace(".000", "");
}

/** A bare date is a day in UTC, and `until` includes it. What is no time is left to the API. */
export function instantOfParam(bound: Bound, param: string): string {
  const dayMs = BARE_DAY.test(param) ? Date.parse(param) : NaN;
  return bound === "until" && !isNaN(dayMs) ? new Date(dayMs + DAY_MS).toISOString() : param;
}

/** An offset's "+" that was not escaped has become a space. */
export function dateOfParam(bound: Bound, param: string): Date | null {
  const date = new Date(instantOfParam(bound, param).replace(/ (?=\d\d:\d\d$)/, "+"));
  return isNaN(date.getTime()) ? null : date;
}

/** The first or the last local day that the bound lets through. */
export function dayOf(bound: Bound, date: Date): string {
  const inside = new Date(date.getTime() - (bound === "until" ? 1 : 0));
  const fields = [inside.getFullYear(), inside.getMonth() + 1, inside.getDate()];
  return fields.map((field, index) => String(field).padStart(index ? 2 : 4, "0")).join("-");
}

export function isLocalMidnight(date: Date): boolean {
  return new Date(date).setHours(0, 0, 0, 0) === date.getTime();
}
