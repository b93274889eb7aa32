const DIRECTION_WORDS = [
  "direction",
  "dir",
  "angle",
  "azimuth",
  "heading",
  "bearing",
  "deg",
  "rad",
];
const NUMBER = /^\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(°|deg)?\s*$/i;
const FEWEST_DIRECTIONS = 3;
/** Counter-clockwise from +x, which is east. */
const NAMED_DEG = new Map([
  ...["+x", "+y", "-x", "-y"].map((name, index) => [name, index * 90] as const),
  ...["e", "ne", "n", "nw", "w", "sw", "s", "se"].map((name, index) => [name, index * 45] as const),
]);

export interface Directions {
  anglesDeg: number[];
  /** Otherwise only the values suggest it, and the reader has to say so. */
  isCertain: boolean;
}

function goesEvenlyRound(anglesDeg: number[]): boolean {
  const stepDeg = 360 / anglesDeg.length;
  return anglesDeg.every((angle, index) => Math.abs(angle - index * stepDeg) < 0.5);
}

/** Such as "push" and "dir", from push_dir or pushDir. */
function wordsOf(key: string): string[] {
  return key.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
}

/** The angle of each of a tag's values, or null if they cannot be directions. */
export function directions(key: string, labels: string[]): Directions | null {
  if (labels.length < FEWEST_DIRECTIONS) return null;
  const named = labels.map((label) => NAMED_DEG.get(label.toLowerCase()) ?? NaN);
  if (named.every(Number.isFinite)) return { anglesDeg: named, isCertain: true };

  const numbers = labels.map((label) => Number(NUMBER.exec(label)?.[1]));
  if (!numbers.every(Number.isFinite)) return null;
  // Only the last word counts, so that angle_steps and speed_rad_s are not directions.
  const last = wordsOf(key).at(-1) ?? "";
  const anglesDeg = numbers.map((value) => (last === "rad" ? (value * 180) / Math.PI : value));
  const isCertain = DIRECTION_WORDS.includes(last);
  return isCertain || goesEvenlyRound(anglesDeg) ? { anglesDeg, isCertain } : null;
}
