const DIRECTION_KEY = /direction|angle|azimuth|heading|bearing|(^|_)(dir|deg|rad)$/i;
const NUMBER = /^\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(°|deg)?\s*$/i;
const FEWEST_DIRECTIONS = 3;
/** Counter-clockwise from +x, which is east. */
const NAMED_DEG = new Map([
  ...["+x", "+y", "-x", "-y"].map((name, index) => [name, index * 90] as const),
  ...["e", "ne", "n", "nw", "w", "sw", "s", "se"].map((name, index) => [name, index * 45] as const),
]);

function goesEvenlyRound(anglesDeg: number[]): boolean {
  const stepDeg = 360 / anglesDeg.length;
  return anglesDeg.every((angle, index) => Math.abs(angle - index * stepDeg) < 0.5);
}

/** The angle in degrees of each of a tag's values, or null if they are not directions. */
export function directions(key: string, labels: string[]): number[] | null {
  if (labels.length < FEWEST_DIRECTIONS) return null;
  const named = labels.map((label) => NAMED_DEG.get(label.toLowerCase()) ?? NaN);
  if (named.every(Number.isFinite)) return named;

  const numbers = labels.map((label) => Number(NUMBER.exec(label)?.[1]));
  if (!numbers.every(Number.isFinite)) return null;
  if (/(^|_)rad$/i.test(key)) return numbers.map((radians) => (radians * 180) / Math.PI);
  return DIRECTION_KEY.test(key) || goesEvenlyRound(numbers) ? numbers : null;
}
