// The boxes that set filters.
import type { JSX } from "preact";
import { useCallback, useEffect, useState } from "preact/hooks";
import { useResource } from "../api/resource";
import type { Page } from "../api/types";
import { Select, type Option } from "../parts/layout";
import { route } from "../route";
import { dateOfParam, dayOf, instantOfDay, type Bound } from "./dates";
import { setFilter } from "./params";

const TYPING_PAUSE_MS = 200;

export function useTagKeys(): string[] {
  const page = useResource<Page<"tags", { key: string }>>("v1/tags?limit=1000", {
    everyMs: 10_000,
  });
  return page.data?.tags.map(({ key }) => key) ?? [];
}

interface TextProps {
  param: string;
  label: string;
  placeholder: string;
  /** It takes the spare width. */
  wide?: boolean;
  shortcut?: string;
  /** Called once the URL has the text. */
  onEnter?: () => void;
}

export function TextFilter({
  param,
  label,
  placeholder,
  wide,
  shortcut,
  onEnter,
}: TextProps): JSX.Element {
  const [typed, setTyped] = useState<string | null>(null);
  const apply = useCallback(() => {
    if (typed !== null) setFilter(param, typed);
    // A timer can fire after the next key, before its effect is cleaned up.
    setTyped((latest) => (latest === typed ? null : latest));
  }, [param, typed]);
  useEffect(() => {
    const timer = setTimeout(apply, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [apply]);
  return (
    <label class={wide ? "field search" : "field"}>
      <span>{label}</span>
      <input
        type="search"
        placeholder={placeholder}
        aria-keyshortcuts={shortcut}
        value={typed ?? route.value.query.get(param) ?? ""}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter") return;
          apply();
          onEnter?.();
        }}
      />
    </label>
  );
}

/** Each KEY=VALUE that is entered becomes one more chip. */
export function TagFilter(): JSX.Element {
  const keys = useTagKeys();
  const add = (input: HTMLInputElement): void => {
    const [, key, value] = /^\s*(.+?)\s*[=:]\s*(.+?)\s*$/.exec(input.value) ?? [];
    if (key === undefined || value === undefined) return;
    setFilter("tag", [...new Set([...route.value.query.getAll("tag"), `${key}:${value}`])]);
    input.value = "";
  };
  return (
    <label class="field">
      <span>Tag</span>
      <input
        list="tag-keys"
        placeholder="key=value"
        pattern=".+[=:].+"
        title="A tag as key=value"
        autocomplete="off"
        onChange={(event) => add(event.currentTarget)}
        onKeyDown={({ key, currentTarget }) => {
          if (key === "Enter" && currentTarget.reportValidity()) add(currentTarget);
        }}
      />
      <datalist id="tag-keys">
        {keys.map((key) => (
          <option key={key} value={`${key}=`} />
        ))}
      </datalist>
    </label>
  );
}

interface ChoiceProps {
  param: string;
  label: string;
  options: Option[];
}

export function ChoiceFilter({ param, label, options }: ChoiceProps): JSX.Element {
  return (
    <Select
      label={label}
      value={route.value.query.get(param) ?? ""}
      options={[["", "Any"], ...options]}
      onChange={(value) => setFilter(param, value)}
    />
  );
}

export function DateFilter({ bound, label }: { bound: Bound; label: string }): JSX.Element {
  const date = dateOfParam(bound, route.value.query.get(bound) ?? "");
  return (
    <label class="field">
      <span>{label}</span>
      <input
        type="date"
        max="9998-12-31"
        title="The day on which a run was opened"
        value={date ? dayOf(bound, date) : ""}
        onChange={(event) => setFilter(bound, instantOfDay(bound, event.currentTarget.value))}
      />
    </label>
  );
}
