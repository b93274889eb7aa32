import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Parts } from "../api/types";
import { ABSENT, age, wallTime } from "../format";
import { runsLink } from "../route";

const AGE_REFRESH_MS = 20_000;

/** A user's text on one line: cut short if long, and unable to reverse the text around it. */
export function Name({ text }: { text: string }): JSX.Element {
  return (
    <bdi class="name" title={text}>
      {text}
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

const filterByTag = (tag: string): string => runsLink({ tag });

interface TagsProps {
  tags: Record<string, string>;
  link?: (tag: string) => string;
  most?: number;
}

export function Tags({ tags, link = filterByTag, most = Infinity }: TagsProps): JSX.Element {
  const all = Object.entries(tags);
  return (
    <span class="chips">
      {all.slice(0, most).map(([key, value]) => (
        <a key={key} class="tag" href={link(`${key}:${value}`)}>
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
