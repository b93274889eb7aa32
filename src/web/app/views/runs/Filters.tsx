import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { FilterChips } from "../../parts/FilterChips";
import { Select, Switch, type Option } from "../../parts/layout";
import { FLAGS, STATE_MEANINGS, STATUS_WORDS, STATUSES_WORST_FIRST } from "../../parts/status";
import { route, runsLink, setParams, type Params } from "../../route";

const TYPING_PAUSE_MS = 200;
const DAY = /^\d{4}-\d\d-\d\d$/;
const SINGLE_FILTERS = ["search", "name", "worst_status", "state", "flag", "since", "until"];

const plain = (values: string[]): Option[] => values.map((value) => [value, value]);
const SELECTS: [param: string, label: string, options: Option[]][] = [
  ["worst_status", "Health", STATUSES_WORST_FIRST.map((status) => [status, STATUS_WORDS[status]])],
  ["state", "Liveness", plain(Object.keys(STATE_MEANINGS))],
  ["flag", "Flag", plain(Object.keys(FLAGS))],
];
const DATES = [
  ["since", "From"],
  ["until", "To"],
] as const;

const LISTS = [
  ["", "by launch"],
  ["runs", "every run"],
] as const;

export function isFiltered(query: URLSearchParams): boolean {
  return [...SINGLE_FILTERS, "tag"].some((param) => query.get(param));
}

/** The midnight that starts a day in the reader's time zone. Anything else is left to the API. */
function localMidnight(day: string | null, daysLater: number): string | null {
  const date = new Date(`${day ?? ""}T00:00`);
  if (!DAY.test(day ?? "") || isNaN(date.getTime())) return day;
  date.setDate(date.getDate() + daysLater);
  return date.toISOString();
}

export function apiFilters(query: URLSearchParams): Params {
  return {
    ...Object.fromEntries(SINGLE_FILTERS.map((param) => [param, query.get(param)])),
    tag: query.getAll("tag"),
    since: localMidnight(query.get("since"), 0),
    until: localMidnight(query.get("until"), 1),
  };
}

function setFilter(param: string, value: string): void {
  setParams({ [param]: value, cursor: null });
}

function Search({ applied }: { applied: string }): JSX.Element {
  const [typed, setTyped] = useState<string | null>(null);
  useEffect(() => {
    if (typed === null) return;
    const timer = setTimeout(() => {
      setFilter("search", typed);
      setTyped(null);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <label class="field search">
      <span>Search</span>
      <input
        type="search"
        placeholder="Name, id, engine or tag"
        aria-keyshortcuts="/"
        value={typed ?? applied}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter") document.querySelector<HTMLElement>("a.row-link")?.focus();
        }}
      />
    </label>
  );
}

export function Filters(): JSX.Element {
  const { query } = route.value;
  return (
    <div class="filters" role="search">
      <Search applied={query.get("search") ?? ""} />
      {SELECTS.map(([param, label, options]) => (
        <Select
          key={param}
          label={label}
          value={query.get(param) ?? ""}
          options={[["", "Any"], ...options]}
          onChange={(value) => setFilter(param, value)}
        />
      ))}
      {DATES.map(([param, label]) => (
        <label key={param} class="field">
          <span>{label}</span>
          <input
            type="date"
            max="9998-12-31"
            value={query.get(param) ?? ""}
            onChange={(event) => setFilter(param, event.currentTarget.value)}
          />
        </label>
      ))}
      <Switch label="List" param="list" options={LISTS} resets="cursor" />
      {isFiltered(query) && (
        <div class="chips applied">
          <FilterChips reset={{ cursor: null }} />
          <a href={runsLink({ list: query.get("list") })}>Clear filters</a>
        </div>
      )}
    </div>
  );
}
