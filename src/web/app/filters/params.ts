// The filters on runs, which the lists of runs and of causes and the comparison all take.
import { route, setParams, type Params } from "../route";
import { instantOfParam } from "./dates";

const SINGLE = [
  "search",
  "name",
  "engine",
  "host",
  "worst_status",
  "state",
  "flag",
  "since",
  "until",
];
export const RUN_FILTERS = [...SINGLE, "tag"];

export function hasAny(params: string[]): boolean {
  return params.some((param) => route.value.query.get(param));
}

/** As the URL has them, for a link to another view. */
export function runFilters(): Record<string, string[]> {
  const { query } = route.value;
  return Object.fromEntries(RUN_FILTERS.map((param) => [param, query.getAll(param)]));
}

/** People type words into the box, whereas the API's `search` is one exact text. */
export function apiFilters(): Params {
  const { search: words, ...others } = runFilters();
  const until = instantOfParam("until", route.value.query.get("until") ?? "");
  return { ...others, words, until };
}

/** A list starts again at its first page. */
export function setFilter(param: string, value: string | string[] | null): void {
  setParams({ [param]: value, cursor: null });
}
