// The bar above a list: a view's own controls, the other filters on runs, and chips for the rest.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { useHostNames } from "../api/fleet";
import { wallTime } from "../format";
import type { Option } from "../parts/layout";
import { FLAGS, STATE_MEANINGS, STATUS_WORDS, STATUSES_WORST_FIRST } from "../parts/status";
import { Name } from "../parts/text";
import { hereWith, route } from "../route";
import { dateOfParam, isLocalMidnight } from "./dates";
import { ChoiceFilter, DateFilter, TagFilter, TextFilter } from "./fields";
import { hasAny, RUN_FILTERS } from "./params";

const plain = (values: string[]): Option[] => values.map((value) => [value, value]);
const HEALTHS = STATUSES_WORST_FIRST.map((status): Option => [status, STATUS_WORDS[status]]);
const FOLDED = ["name", "worst_status", "state", "since", "until"];

type Chip = [param: string, value: string, name: string, text: string];

/** The filters that no box shows, or shows only to the day. */
function chips(own: string[]): Chip[] {
  const { query } = route.value;
  const tags = query.getAll("tag").map((value): Chip => {
    const [key = "", ...rest] = value.split(":");
    return ["tag", value, key, rest.join(":")];
  });
  const times = (["since", "until"] as const).flatMap((bound): Chip[] => {
    const value = query.get(bound) ?? "";
    const date = dateOfParam(bound, value);
    if (!date || isLocalMidnight(date)) return [];
    return [[bound, value, bound === "since" ? "from" : "before", wallTime(date.toISOString())]];
  });
  const others = [...own, "engine"].flatMap((param) =>
    query.getAll(param).map((value): Chip => [param, value, param, value]),
  );
  return [...others, ...tags, ...times];
}

function ChipLink({ chip: [param, value, name, text] }: { chip: Chip }): JSX.Element {
  const others = route.value.query.getAll(param).filter((other) => other !== value);
  return (
    <a
      class="tag removable"
      href={hereWith({ [param]: others, cursor: null })}
      aria-label={`Remove the filter ${name} ${text}`}
    >
      <Name text={name} />
      <Name text={text} />
    </a>
  );
}

interface Props {
  /** The view's own controls, among them a box for `search`. */
  children: ComponentChildren;
  /** Its own filters, with a box and without. */
  boxed?: string[];
  unboxed?: string[];
  /** Whether the second row starts open on a wide screen. */
  unfolded?: boolean;
}

export function Filters({ children, boxed = [], unboxed = [], unfolded }: Props): JSX.Element {
  const [chosen, setChosen] = useState<boolean | null>(null);
  const hosts = useHostNames();
  const isWide = matchMedia("(width >= 760px)").matches;
  const open = chosen ?? (hasAny(FOLDED) || (unfolded === true && isWide));
  const all = [...RUN_FILTERS, ...boxed, ...unboxed];
  const folded = FOLDED.filter((param) => hasAny([param])).length;
  return (
    <div class="filters" role="search">
      <div>
        {children}
        <ChoiceFilter param="flag" label="Flag" options={plain(Object.keys(FLAGS))} />
        {(hosts.length > 0 || hasAny(["host"])) && (
          <ChoiceFilter param="host" label="Host" options={plain(hosts)} />
        )}
        <button aria-expanded={open} onClick={() => setChosen(!open)}>
          {open ? "Fewer filters" : `More filters${folded ? ` (${folded} set)` : ""}`}
        </button>
      </div>
      {open && (
        // Emptying the last box must not fold the row away from under the cursor.
        <div onFocusIn={() => setChosen(true)}>
          <TextFilter param="name" label="Name" placeholder="A run's exact name" />
          <TagFilter />
          <ChoiceFilter param="worst_status" label="Health" options={HEALTHS} />
          <ChoiceFilter
            param="state"
            label="Liveness"
            options={plain(Object.keys(STATE_MEANINGS))}
          />
          <DateFilter bound="since" label="From" />
          <DateFilter bound="until" label="To" />
        </div>
      )}
      {hasAny(all) && (
        <div class="chips applied">
          {chips(unboxed).map((chip) => (
            <ChipLink key={chip.join(" ")} chip={chip} />
          ))}
          <a href={hereWith(Object.fromEntries([...all, "cursor"].map((param) => [param, null])))}>
            Clear filters
          </a>
        </div>
      )}
    </div>
  );
}
