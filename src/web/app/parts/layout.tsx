import type { ComponentChildren, JSX } from "preact";
import type { Resource } from "../api/resource";
import { hereWith, route, setParams } from "../route";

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
  if (from.refusal) {
    return (
      <p class="empty refusal" role="alert">
        {from.refusal.message}
      </p>
    );
  }
  if (from.data === undefined) return <p class="empty loading">Loading…</p>;
  return <div aria-busy={from.outdated ?? false}>{children(from.data)}</div>;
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

/** Pages through a list, keeping the cursor in the URL as `param`. */
export function Pager({ param, next }: { param: string; next: string | null }): JSX.Element | null {
  const paged = route.value.query.has(param);
  if (!paged && next === null) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {paged && <a href={hereWith({ [param]: null })}>« First page</a>}
      {next !== null && <a href={hereWith({ [param]: next })}>Next page ›</a>}
    </nav>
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
}

/** Picks one of a few values for a URL parameter. The default's value is "". */
export function Switch({ label, param, options, resets }: SwitchProps): JSX.Element {
  const chosen = route.value.query.get(param) ?? "";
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
