-- The schema `simhealth`: the stable views that docs/operating/fleet-sql.md describes. A later
-- migration may add columns at a view's end, and changes nothing else about it. A role needs no
-- right to simhealth_data to read them, so the functions here read no table.

CREATE SCHEMA simhealth;

-- src/fleet/upkeep.c fills it from src/health/flag_table.h.
CREATE TABLE flag_names (
    number bigint PRIMARY KEY,
    name text COLLATE "C" NOT NULL
);

CREATE FUNCTION status_name(status bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (ARRAY['UNKNOWN', 'OK', 'DEGRADED', 'INVALID'])[status + 1];

-- NULL for 0, and for what a host's broken clock has put outside timestamptz's range.
CREATE FUNCTION time_of(us bigint) RETURNS timestamptz LANGUAGE sql STABLE
RETURN CASE WHEN us BETWEEN 1 AND 1e17::bigint
            THEN timestamptz 'epoch' + us * interval '1 microsecond' END;

CREATE VIEW simhealth.hosts AS
SELECT name, version,
       CASE WHEN heard_us < now_us() - 30000000 THEN 'silent' ELSE 'shipping' END AS state,
       time_of(heard_us) AS heard_at,
       lag_us / 1e6::float8 AS lag_s,
       lost_runs, lost_episodes, lost_events, conflict
FROM hosts;

CREATE VIEW simhealth.runs AS
SELECT r.id, r.host_name AS host, r.name,
       (SELECT id FROM groups WHERE key = r.group_key) AS group_id,
       r.owner, r.engine,
       (SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM tags WHERE run = r.key) AS tags,
       CASE WHEN r.state = 0 AND r.heard_us < now_us() - 30000000 THEN 'stale'
            ELSE (ARRAY['live', 'disconnected', 'closed'])[r.state + 1] END AS state,
       status_name(CASE WHEN r.world_counts[4] > 0 THEN 3 WHEN r.world_counts[3] > 0 THEN 2
                        WHEN r.world_counts[2] > 0 THEN 1 ELSE 0 END) AS status,
       status_name(r.worst_status) AS worst_status,
       ARRAY(SELECT f.name FROM flag_names f WHERE r.seen_flags >> number::integer & 1 = 1
             ORDER BY f.name) AS seen_flags,
       r.worlds, nullif(r.dt_s, 0) AS dt_s, r.frames, r.contacts,
       coalesce(r.episode_counts[1], 0) + coalesce(r.episode_counts[2], 0)
           + coalesce(r.episode_counts[3], 0) + coalesce(r.episode_counts[4], 0) AS episodes,
       coalesce(r.episode_counts[3], 0) + coalesce(r.episode_counts[4], 0) AS flagged_episodes,
       coalesce(r.episode_counts[4], 0) AS failed_episodes,
       coalesce((SELECT episodes FROM kept WHERE run = r.key), 0) AS kept_episodes,
       time_of(r.opened_us) AS opened_at,
       time_of(r.active_us) AS active_at,
       CASE WHEN r.state = 2 THEN time_of(r.closed_us) END AS closed_at,
       EXISTS (SELECT FROM pins WHERE run = r.key) AS pinned
FROM runs r WHERE r.id IS NOT NULL;

CREATE VIEW simhealth.episodes AS
SELECT e.id, r.id AS run, r.host_name AS host, r.name AS run_name, e.world, e.episode,
       time_of(e.ended_us) AS ended_at,
       (ARRAY['reset', 'rewind', 'close'])[e.ended_by + 1] AS ended_by,
       status_name(e.status) AS worst_status,
       ARRAY(SELECT f.name FROM flag_names f WHERE e.seen_flags >> number::integer & 1 = 1
             ORDER BY f.name) AS seen_flags,
       e.peak_depth_m AS peak_penetration_m,
       (SELECT name FROM flag_names WHERE number = e.failure_flag) AS failure_flag,
       (SELECT name FROM parts WHERE run = e.run AND number = e.failure_a) AS failure_a,
       (SELECT name FROM parts WHERE run = e.run AND number = e.failure_b) AS failure_b
FROM episodes e JOIN runs r ON r.key = e.run WHERE r.id IS NOT NULL;

-- A pair's names are in order, so that its rows from different runs can be added up.
CREATE VIEW simhealth.causes AS
SELECT r.id AS run, r.host_name AS host, r.name AS run_name, f.name AS flag,
       least(a.name, b.name) AS a,
       CASE WHEN a.name IS NOT NULL AND b.name IS NOT NULL THEN greatest(a.name, b.name) END AS b,
       c.a IS NOT DISTINCT FROM 4294967294 AS is_overflow,
       sum(c.episodes)::bigint AS episodes,
       coalesce(sum(c.episodes) FILTER (WHERE c.failed), 0)::bigint AS failed_episodes,
       max(c.depth_m) AS depth_m,
       time_of(min(c.first_us)) AS first_seen_at,
       time_of(max(c.last_us)) AS last_seen_at
FROM causes c JOIN runs r ON r.key = c.run
    LEFT JOIN flag_names f ON f.number = c.flag
    LEFT JOIN parts a ON a.run = c.run AND a.number = c.a
    LEFT JOIN parts b ON b.run = c.run AND b.number = c.b
WHERE r.id IS NOT NULL GROUP BY 1, 2, 3, 4, 5, 6, 7;

CREATE VIEW simhealth.trends AS
SELECT r.id AS run, r.host_name AS host, r.name AS run_name,
       time_of(counts[at + 3]) AS ended_at, counts[at] AS episodes,
       counts[at + 1] AS flagged_episodes, counts[at + 2] AS failed_episodes
FROM runs r JOIN trends t ON t.run = r.key,
     -- The copy is unpacked once, and not for each element that is read.
     LATERAL (SELECT t.buckets[:] OFFSET 0) unpacked (counts),
     LATERAL generate_series(1, cardinality(counts), 4) at
WHERE r.id IS NOT NULL;
