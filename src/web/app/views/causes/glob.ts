const SPECIAL = /[*?[\\]/g;

function eitherCase(character: string): string {
  const [lower, upper] = [character.toLowerCase(), character.toUpperCase()];
  return lower === upper || upper.length > 1 ? character : `[${lower}${upper}]`;
}

/** A glob is left as it is. Other text finds the names that hold its words, in order, in any case. */
export function globOfSearch(text: string): string {
  if (text.search(SPECIAL) >= 0) return text.trim();
  const words = text.split(/\s+/).filter(Boolean);
  if (words.length === 0) return "";
  return `*${words.map((word) => Array.from(word, eitherCase).join("")).join("*")}*`;
}

/** What to search for to find a part of this name. */
export function searchOfName(name: string): string {
  return name.replace(SPECIAL, "\\$&");
}
