import type { ComponentChildren, JSX } from "preact";
import { useContext } from "preact/hooks";
import { isBehind } from "../api/health";
import type { Resource } from "../api/resource";
import { route, setParams } from "../route";
import { Unconfirmed } from "./unconfirmed";

interface CardProps {
  title: string;
  note?: ComponentChildren;
  controls?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, note, controls, children }: CardProps): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <div class="card-head">
        <h2>{title}</h2>
        {note && <span class="muted">{note}</span>}
        {controls && <div class="card-controls">{controls}</div>}
      </div>
      {children}
    </section>
  );
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

interface LoadedProps<T> {
  from: Resource<T>;
  children: (data: T) => ComponentChildren;
}

/** Draws a resource's data, or says why there is none. */
export function Loaded<T>({ from, children }: LoadedProps<T>): JSX.Element {
  const withinUnconfirmed = useContext(Unconfirmed);
  const { unconfirmed = false } = from;
  if (from.refusal) {
    return (
      <p class="empty refusal" role="alert">
        {from.refusal.message}
      </p>
    );
  }
  if (from.data === undefined) {
    return <p class="empty loading">{unconfirmed ? "No answer yet. Still trying…" : "Loading…"}</p>;
  }
  // Only the outermost says so.
  const marked = unconfirmed && !withinUnconfirmed && !isBehind();
  return (
    <div aria-busy={from.outdated ?? false} class={marked ? "unconfirmed" : undefined}>
      <Unconfirmed.Provider value={unconfirmed || withinUnconfirmed}>
        {children(from.data)}
      </Unconfirmed.Provider>
      {marked && <p class="waiting">This is old. Waiting for a newer answer…</p>}
    </div>
  );
}

export type Fact = [name: string, value: ComponentChildren, detail?: ComponentChildren];

/** Named values: as tiles across the page, or as a compact list within a card. */
export function Facts({ facts, look }: { facts: Fact[]; look: "tiles" | "list" }): JSX.Element {
  return (
    <dl class={`facts-${look}`}>
      {facts.map(([name, value, detail]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
          {detail && <dd class="detail">{detail}</dd>}
        </div>
      ))}
    </dl>
  );
}

export type Option = readonly [value: string, text: string];

interface SelectProps {
  label: string;
  value: string;
  options: readonly Option[];
  onChange: (value: string) => void;
}

export function Select({ label, value, options, onChange }: SelectProps): JSX.Element {
  // A value typed into the URL must show, or the list would be filtered with no sign of it.
  const all = options.some(([each]) => each === value) ? options : [...options, [value, value]];
  return (
    <label class="field">
      <span>{label}</span>
      <select value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {all.map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

interface SwitchProps {
  label: string;
  param: string;
  options: readonly Option[];
  /** A parameter that loses its meaning with the choice, such as a cursor. */
  resets?: string;
  /** The value without the parameter. */
  usual?: string;
}

/** Picks one of a few values for a URL parameter. */
export function Switch({ label, param, options, resets, usual = "" }: SwitchProps): JSX.Element {
  const chosen = route.value.query.get(param) ?? usual;
  return (
    <div class="switch" role="group" aria-label={label}>
      {options.map(([value, text]) => (
        <button
          key={value}
          aria-pressed={value === chosen}
          onClick={() => setParams({ [resets ?? param]: null, [param]: value })}
        >
          {text}
        </button>
      ))}
    </div>
  );
}
