export const ABSENT = "–";

type Maybe = number | null | undefined;

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const fourDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const sixDecimals = new Intl.NumberFormat("en", { maximumFractionDigits: 6 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function orAbsent(format: (value: number) => string): (value: Maybe) => string {
  return (value) => (typeof value === "number" ? format(value) : ABSENT);
}

/** A world that blows up reports values like 1e300, which must not print as 300 digits. */
function bounded(format: Intl.NumberFormat, value: number, largest = 1e9): string {
  const size = Math.abs(value);
  return size >= largest || (size > 0 && size < 1e-6)
    ? value.toExponential(2)
    : format.format(value);
}

export function decimal(value: number): string {
  return bounded(threeDigits, value || 0);
}

/** The unit that suits a length, and how many of it make a metre. */
export function lengthUnit(metres: number): [name: string, perMetre: number] {
  const size = Math.abs(metres);
  if (size >= 1) return ["m", 1];
  return size > 0 && size < 1e-4 ? ["µm", 1e6] : ["mm", 1e3];
}

export const length = orAbsent((metres) => {
  const [unit, perMetre] = lengthUnit(metres);
  return `${decimal(metres * perMetre)} ${unit}`;
});
/** A sender may give Unix time. */
export const seconds = orAbsent((value) => `${bounded(sixDecimals, value, 1e12)} s`);
export const degrees = orAbsent((radians) => `${decimal((radians * 180) / Math.PI)}°`);
export const force = orAbsent((newtons) => `${decimal(newtons)} N`);
export const speed = orAbsent((value) => `${decimal(Number(value.toFixed(4)))} m/s`);
export const ratio = orAbsent((value) => bounded(fourDigits, value));
/** A user's number, of any size. A whole one, such as a seed, reads exactly. */
export const figure = orAbsent((value) =>
  Number.isSafeInteger(value) ? String(value) : bounded(fourDigits, value),
);
export const signed = orAbsent((value) => `${value > 0 ? "+" : ""}${decimal(value)}`);
export const percent = orAbsent((share) => `${decimal(share * 100)}%`);
export const count = orAbsent((value) => value.toLocaleString("en"));
export const roughCount = orAbsent((value) => (value < 1e5 ? count(value) : compact.format(value)));

/** A reading's amount, in the unit that people know it by. */
export function amount(value: Maybe, unit = ""): string {
  if (unit === "m") return length(value);
  if (unit === "m/s") return `${length(value)}/s`;
  if (unit === "rad") return degrees(value);
  return unit === "ratio" ? percent(value) : `${ratio(value)} ${unit}`;
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function vector(values: Maybe[] | null): string {
  const part = orAbsent((value) => ratio(Number(value.toFixed(3)) || 0));
  return values?.map(part).join(", ") ?? ABSENT;
}

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function wallTime(rfc3339: string): string {
  return localTime.format(new Date(rfc3339));
}

const localMinute = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function wallMinute(rfc3339: string): string {
  return localMinute.format(new Date(rfc3339));
}

export function age(rfc3339: string, nowMs: number): string {
  const minutes = Math.round((nowMs - Date.parse(rfc3339)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return `${Math.floor(minutes / (24 * 60))} days ago`;
}

/** Words joined so that a POSIX shell reads each back unchanged. */
export function shellCommand(words: string[]): string {
  const quote = (word: string): string =>
    /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return words.map(quote).join(" ");
}
