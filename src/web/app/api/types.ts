// The parts of proto/openapi.yaml that the dashboard reads.
export type Status = "UNKNOWN" | "OK" | "DEGRADED" | "INVALID";
export type RunState = "live" | "stale" | "disconnected" | "closed";
export type Page<Plural extends string, Row> = Record<Plural, Row[]> & {
  next_cursor: string | null;
  /** The rows of all pages, in a list that counts them; null if they are too many. */
  total?: number | null;
};

/** Null where it does not apply, is switched off or is not finite. */
type Measure = number | null;

export interface Parts {
  a: string | null;
  b: string | null;
}

export interface Override {
  parts?: string[];
  pair?: string[];
  reason?: string | null;
}

export interface DeclaredFit {
  name: string;
  peg: string[];
  bore: string[];
  peg_diameter_m: number;
  bore_diameter_m: number;
  engagement_m: number;
  warn_ratio: number;
  fail_ratio: number;
}

export interface Policy {
  profile: string;
  dwell_s: number;
  hard_checks: number | null;
  overrides: Override[];
  fits: DeclaredFit[];
}

/** Only where readings raised the flag. */
export interface Amount {
  amount?: number;
  unit?: string;
  threshold?: number;
}

export interface Failure extends Parts, Amount {
  flag: string;
  rule: string;
  t_s: number;
  depth_m: Measure;
  limit_m: Measure;
  hard_depth_m: Measure;
  reason?: string | null;
  detail?: string | null;
  fit?: string | null;
  lean_ratio?: Measure;
}

export interface Finding {
  code: string;
  a: string | null;
  b: string | null;
  message: string;
  count: number;
  /** Null if the manual has no page on its code. */
  help: string | null;
  /** In a group, how many of its runs have it. */
  runs?: number;
}

interface Totals {
  id: string;
  group: string;
  name: string | null;
  owner: string | null;
  damage: string | null;
  pinned: boolean;
  note: string | null;
  tags: Record<string, string>;
  engine: string | null;
  policy: Policy;
  worlds: number;
  dt_s: Measure;
  opened_at: string;
  active_at: string;
  closed_at: string | null;
  state: RunState;
  status: Status;
  worst_status: Status;
  seen_flags: string[];
  frames: number;
  contacts: number;
  world_counts: Record<Status, number>;
  episodes: number;
  episode_counts: Record<Exclude<Status, "UNKNOWN">, number>;
  flag_counts: Record<string, number>;
  findings: Finding[];
  first_failure: (Place & { failure: Failure; problem: string }) | null;
}

export interface Run extends Totals {
  seq: number;
  host: string | null;
}

export interface Group extends Totals {
  runs: number;
  run_counts: Record<RunState, number>;
  newest_run: string;
  hosts: string[];
}

export type Summary = Run | Group;

/** How many of a run's or a group's ended episodes are kept. */
export interface Sample {
  failed: number;
  failed_kept: number;
  episodes: number;
  kept: number;
  reasons: ("count" | "size" | "age")[];
}

export type EpisodePage = Page<"episodes", Episode> & { sample: Sample | null };

/** Where an episode is. */
export interface Place {
  run: string;
  world: number;
  episode: number;
}

export interface SeenFlag extends Parts, Amount {
  first_t_s: number;
  last_t_s: number;
  checks: number;
  depth_m: Measure;
  detail?: string | null;
}

export interface Fit {
  name: string;
  warn_ratio: number;
  fail_ratio: number;
  wall_m: number;
  allowed_lean_rad: Measure;
  lean_ratio: Measure;
  peak_lean_ratio: Measure;
  direction_rad: Measure;
  wall_penetration_m: Measure;
  peak_wall_penetration_m: Measure;
  wall_ratio: Measure;
  one_row_ratio: Measure;
  row_switches: number;
  patches: { rows: number; deepest_m: number; mean_m: number }[] | null;
  explanation: string;
}

/** `flag` is null for the clip of a failure. */
export interface ClipEntry {
  flag: string | null;
  state: "stored" | "incomplete" | "over_quota";
}

export interface World {
  world: number;
  episode: number;
  t_s: Measure;
  frames: number;
  warned_checks: number;
  status: Status;
  worst_status: Status;
  frozen: boolean;
  flags: string[];
  seen: Record<string, SeenFlag>;
  max_penetration_m: Measure;
  peak_penetration_m: Measure;
  peak: (Parts & { t_s: number }) | null;
  pairs: (Parts & { depth_m: Measure; flags: string[] })[];
  clocks: (Parts & { elapsed_s: number; depth_m: Measure; limit_m: Measure })[];
  failure: Failure | null;
  problem: string | null;
  advice: { code: string; message: string }[];
  accepting_override: Override | null;
  fits: Fit[];
  outcome: Record<string, Measure>;
  /** Only where one episode is asked for by number. */
  clips?: ClipEntry[];
  /** These three only once the episode has ended. */
  id?: number;
  ended_at?: string;
  ended_by?: "reset" | "rewind" | "close";
}

export type Episode = World & Place;

/** One letter for each world: its status now, since its reset, and in any episode. */
export type Grid = Record<"status" | "worst_status" | "ever_status", string> & {
  /** "1" if it has seen the flag that was asked about. */
  seen?: string;
};

export interface Cause extends Parts {
  flag: string;
  episodes: number;
  failed_episodes: number;
  runs: number;
  depth_m: Measure;
  first_seen_at: string;
  last_seen_at: string;
  example: Place | null;
}

export type CausePage = Page<"causes", Cause> & { failed_episodes: number; warning: string | null };

export interface EpisodeCounts {
  episodes: number;
  flagged: number;
  failed: number;
}

export interface Bucket extends EpisodeCounts {
  /** Those of them that a close ended early. */
  cut_short: EpisodeCounts;
}

export interface Host {
  name: string;
  version: string;
  state: "shipping" | "silent";
  conflict: { at: string; message: string } | null;
  heard_at: string;
  lag_s: number;
  clock_ahead_s: number;
  lost: Record<"runs" | "episodes" | "events", number>;
}

export interface DaemonSettings {
  /** Null for a fleet's view. */
  ingest: string | null;
  fleet: boolean;
  needs_token: boolean;
}

/** One outcome, in the flagged or the failed episodes against the others. */
export interface Contrast {
  episodes: number;
  mean: Measure;
  other_episodes: number;
  other_mean: Measure;
  difference: Measure;
  low: Measure;
  high: Measure;
  verdict: "higher" | "lower" | "no_difference" | "cannot_tell";
  summary: string;
}

export interface Outcome {
  name: string;
  flagged: Contrast;
  failed: Contrast;
}

export interface Rise {
  early_share: Measure;
  late_share: Measure;
  verdict: "rising" | "falling" | "steady" | "cannot_tell";
  summary: string;
}

export interface OutcomeReport {
  verdict: "possible_exploit" | "no_sign" | "cannot_tell";
  summary: string;
  outcomes: Outcome[];
  trend: { flagged: Rise; failed: Rise };
}

export interface Timeline {
  episode: number;
  points: { t_s: number; depth_m: number }[];
  stretch_s: number;
  warn_m: Measure;
  limit_m: Measure;
  hard_depth_m: Measure;
}

export interface Contact extends Parts {
  dist_m: Measure;
  depth_m: Measure;
  thickness_m: Measure;
  closing_m_s: Measure;
  force_n: Measure;
  normal: Measure[] | null;
  pos_m: Measure[] | null;
  active: boolean | null;
}

export interface Incident {
  t_s: number;
  contact_count: number;
  contacts: Contact[];
  attachments: { name: string; state: "stored" | "incomplete" | "over_quota" }[];
}

export interface Cell {
  row: string;
  col: string | null;
  runs: number;
  worlds: number;
  worst: number;
  mean: number;
  limit: Measure;
  past_limit: boolean;
  failed_worlds: number;
}

export interface Comparison {
  metric: string;
  rows: string[];
  cols: string[];
  cells: Cell[];
  warning: string | null;
}
