// A status always shows as a shape and a word as well as a colour. Liveness never borrows those.
import type { ComponentProps, JSX } from "preact";
import { useContext } from "preact/hooks";
import { isBehind } from "../api/health";
import type { RunState, Status } from "../api/types";
import { helpLink } from "../route";
import { Unconfirmed } from "./unconfirmed";

export const STATUSES_WORST_FIRST = ["INVALID", "DEGRADED", "OK", "UNKNOWN"] as const;

export const STATUS_WORDS: Record<Status, string> = {
  INVALID: "INVALID",
  DEGRADED: "DEGRADED",
  OK: "OK",
  UNKNOWN: "No data",
};

/** Strokes in a 12 by 12 box, shared with the grid's canvas. */
export const STATUS_SHAPES: Record<Status, string> = {
  INVALID: "M3 3l6 6M9 3l-6 6",
  DEGRADED: "M6 2.4l3.9 6.8h-7.8z",
  OK: "M2.5 6.4l2.4 2.4 4.6-5.3",
  UNKNOWN: "M4 4a2 2 0 1 1 2.9 1.8c-.6.3-.9.7-.9 1.3M6 9.9v.01",
};

export const STATE_MEANINGS: Record<RunState, string> = {
  live: "Connected and sending",
  stale: "Connected, but it or its host has been silent for a while: its status may be out of date",
  disconnected: "The connection ended without a close: its status is the last one known",
  closed: "Ended by its simulator",
};

/** The rows of src/health/flag_table.h, which embed.mjs puts into the bundle. */
declare const FLAG_TABLE: Record<string, { status: Status; meaning: string } | undefined>;

/** What each flag means, for people, and the status whose colour it takes. Failures come first. */
export const FLAGS = FLAG_TABLE;

export function StatusShape({ status }: { status: Status }): JSX.Element {
  return (
    <svg class={`shape ${status}`} viewBox="0 0 12 12" aria-hidden="true">
      <path d={STATUS_SHAPES[status]} />
    </svg>
  );
}

export function StatusBadge({ status }: { status: Status }): JSX.Element {
  return (
    <span class={`badge ${status}`}>
      <StatusShape status={status} />
      {STATUS_WORDS[status]}
    </span>
  );
}

export function Liveness({ state }: { state: RunState }): JSX.Element {
  const inDoubt = useContext(Unconfirmed) || isBehind();
  if (inDoubt && (state === "live" || state === "stale")) {
    return (
      <span class="liveness" title="It was connected, but there is no recent word of it">
        unconfirmed
      </span>
    );
  }
  return (
    <span class={`liveness ${state}`} title={STATE_MEANINGS[state]}>
      {state}
    </span>
  );
}

export function flagStatus(name: string): Status {
  return FLAGS[name]?.status ?? "DEGRADED";
}

/** `failed` is for the flag of a failure, which may be one that the policy escalates. */
export function Flag({ name, failed = false }: { name: string; failed?: boolean }): JSX.Element {
  return (
    <span class={`flag ${failed ? "INVALID" : flagStatus(name)}`} title={FLAGS[name]?.meaning}>
      {name}
    </span>
  );
}

/** A flag that leads to its page of the manual, for where it is not within another link. */
export function FlagLink(props: ComponentProps<typeof Flag>): JSX.Element {
  if (!FLAGS[props.name]) return <Flag {...props} />;
  return (
    <a href={helpLink(props.name)}>
      <Flag {...props} />
    </a>
  );
}

/** Failures come first. */
export function Flags({ names }: { names: string[] }): JSX.Element {
  const rank = (name: string): number => (flagStatus(name) === "INVALID" ? 0 : 1);
  return (
    <span class="chips">
      {[...names]
        .sort((a, b) => rank(a) - rank(b))
        .map((name) => (
          <Flag key={name} name={name} />
        ))}
    </span>
  );
}
