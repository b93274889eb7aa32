import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Parts } from "../api/types";
import { ABSENT, age, wallTime } from "../format";
import { runsWithTagLink } from "../route";

const AGE_REFRESH_MS = 20_000;

/** A name that does not fit keeps this many of its last characters. */
const TAIL = 12;

/** A user's text on one line: cut in the middle if long, and unable to reverse the text around it. */
export function Name({ text }: { text: string }): JSX.Element {
  const box = useRef<HTMLElement>(null);
  const [isCut, setCut] = useState(false);
  const isLong = text.length > 2 * TAIL;
  useEffect(() => {
    const outer = box.current;
    const whole = outer?.firstElementChild;
    if (!isLong || !outer || !whole) return;
    const observer = new ResizeObserver(() => setCut(whole.scrollWidth > outer.clientWidth));
    observer.observe(outer);
    return () => observer.disconnect();
  }, [text, isLong]);
  // The tail is drawn by the style sheet, so the text is still selected and copied whole.
  const tail = isLong && isCut ? Array.from(text).slice(-TAIL).join("") : undefined;
  return (
    <bdi ref={box} class="name" title={text} data-tail={tail}>
      {isLong ? <span>{text}</span> : text}
    </bdi>
  );
}

export function Pair({ of }: { of: Parts | null }): JSX.Element {
  const [first, second] = [of?.a, of?.b].filter((name) => typeof name === "string");
  if (first === undefined) return <span class="muted">{ABSENT}</span>;
  return (
    <span class="pair">
      <Name text={first} />
      {second !== undefined && <span class="muted"> ↔ </span>}
      {second !== undefined && <Name text={second} />}
    </span>
  );
}

interface TagsProps {
  tags: Record<string, string>;
  most?: number;
}

export function Tags({ tags, most = Infinity }: TagsProps): JSX.Element {
  const all = Object.entries(tags);
  return (
    <span class="chips">
      {all.slice(0, most).map(([key, value]) => (
        <a key={key} class="tag" href={runsWithTagLink(`${key}:${value}`)}>
          <Name text={key} />
          <Name text={value} />
        </a>
      ))}
      {all.length > most && <small class="muted">+{all.length - most}</small>}
    </span>
  );
}

export function Age({ at }: { at: string }): JSX.Element {
  const [nowMs, setNowMs] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNowMs(Date.now()), AGE_REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
  return (
    <time dateTime={at} title={wallTime(at)}>
      {age(at, nowMs)}
    </time>
  );
}

export function pairKey({ a, b }: Parts): string {
  return JSON.stringify([a, b]);
}
