-- The fleet's retention, which docs/fleet.md describes. src/fleet/upkeep.c calls
-- retention_plan, and then retention_step until nothing is left. The rules are here, so that they
-- are the same whichever release calls them. They write no row that a host writes, except to delete
-- a run, and give way when they meet a lock.

-- One row. Each call locks it, so that any number of callers take turns.
CREATE TABLE retention (
    -- As the daemon's settings of these names. 0 switches a limit off.
    keep_episodes bigint NOT NULL DEFAULT 100000 CHECK (keep_episodes BETWEEN 0 AND 2147483647),
    keep_failures bigint NOT NULL DEFAULT 10000 CHECK (keep_failures BETWEEN 0 AND 2147483647),
    max_store bigint NOT NULL DEFAULT 100::bigint << 30 CHECK (max_store >= 0),
    max_age_s bigint NOT NULL DEFAULT 0 CHECK (max_age_s BETWEEN 0 AND 36500::bigint * 86400),

    used_bytes bigint NOT NULL DEFAULT 0,
    pruned_episodes bigint NOT NULL DEFAULT 0,
    planned_us bigint NOT NULL DEFAULT now_us(), -- by the database's clock
    age_clock_us bigint NOT NULL DEFAULT 0, -- that clock without its jumps
    old_episode bigint NOT NULL DEFAULT 0, -- ids up to these two are past max-age
    old_event bigint NOT NULL DEFAULT 0,
    passed_event bigint NOT NULL DEFAULT 0 -- followers have had their chance to read up to this
) WITH (fillfactor = 10);
INSERT INTO retention DEFAULT VALUES;

-- Which ids had arrived by when. Ages count from there, so no host's clock can age anything.
CREATE TABLE arrivals (
    age_clock_us bigint PRIMARY KEY,
    last_episode bigint NOT NULL,
    last_event bigint NOT NULL
);

-- The fleet's side of each row of `samples`.
CREATE TABLE thinned (
    run bigint,
    kind bigint,
    share bigint NOT NULL, -- it only falls
    shipped bigint NOT NULL, -- in `samples`, when the host's share was last taken over
    reasons bigint NOT NULL DEFAULT 0,
    removed bigint NOT NULL DEFAULT 0,
    removed_bytes bigint NOT NULL DEFAULT 0,
    first_id bigint, -- these two episodes stay whatever the share
    last_id bigint,
    PRIMARY KEY (run, kind)
) WITH (fillfactor = 70);

-- What retention knows of each run, and what it has to do there.
CREATE TABLE sweeps (
    run bigint PRIMARY KEY,
    job text CHECK (job IN ('thin', 'tidy', 'delete for size', 'delete for age')),
    version text, -- of the run and the counts, when it was last given the job 'thin'
    planned_us bigint NOT NULL DEFAULT 0,
    thinned_episode bigint NOT NULL DEFAULT 0, -- up to this id, its episodes are within the shares
    oldest_episode bigint,
    flags bigint NOT NULL DEFAULT 0, -- those that the episodes in the next column were first to see
    first_with_flags bigint[] NOT NULL DEFAULT '{}',
    tidy_at_event bigint, -- it is to be tidied once this event has passed
    tidied_event bigint NOT NULL DEFAULT 0, -- how far that job has come
    events bigint NOT NULL DEFAULT 0, -- how many it has, up to the id in the next column
    counted_event bigint NOT NULL DEFAULT 0,
    bytes bigint NOT NULL DEFAULT 0, -- without the contents of attachments
    attached_bytes bigint NOT NULL DEFAULT 0, -- of the contents that only one of its episodes has
    removable_bytes bigint NOT NULL DEFAULT 0 -- of those two, by thinning
) WITH (fillfactor = 70);
CREATE INDEX sweeps_due ON sweeps (run) WHERE job IS NOT NULL;

-- Contents that an attachment has let go of. It has no key, so adding to it never waits.
CREATE TABLE loose_contents (content bigint NOT NULL);
CREATE INDEX ON loose_contents (content);

CREATE FUNCTION note_loose_content() RETURNS trigger LANGUAGE plpgsql
SET search_path = simhealth_data AS $$
BEGIN
    INSERT INTO loose_contents VALUES (old.content);
    RETURN NULL;
END $$;
CREATE TRIGGER content_let_go AFTER DELETE OR UPDATE OF content ON attachments
FOR EACH ROW WHEN (old.content IS NOT NULL) EXECUTE FUNCTION note_loose_content();

ALTER TABLE deleted_runs ADD COLUMN number bigint GENERATED ALWAYS AS IDENTITY UNIQUE;

-- How many of a run's episodes have rows, as in struct kept_row.
CREATE VIEW kept AS
SELECT run, sum(s.shipped - coalesce(removed, 0))::bigint AS episodes,
       coalesce(sum(s.shipped - coalesce(removed, 0)) FILTER (WHERE kind != 0), 0)::bigint AS failed,
       bit_or(s.reasons | coalesce(t.reasons, 0)) AS reasons
FROM samples s LEFT JOIN thinned t USING (run, kind) GROUP BY run;

-- A row takes about 300 bytes beside its state, with its index entries.
CREATE VIEW kinds AS
SELECT run, kind, t.share, s.shipped - removed AS kept,
       s.bytes - removed_bytes + 300 * (s.shipped - removed) AS bytes,
       CASE WHEN t.share > 0 THEN greatest(s.shipped - removed - 2, 0) ELSE 0 END AS removable
FROM samples s JOIN thinned t USING (run, kind);

-- About what thinning each kind to nothing would free. Attachments are put down to failures.
CREATE FUNCTION removable_bytes(run_key bigint) RETURNS TABLE (kind bigint, bytes bigint)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT k.kind, (removable * (k.bytes / greatest(kept, 1) + least(k.kind, 1) * attached_bytes
                                 / greatest(sum(kept * least(k.kind, 1)) OVER (), 1)))::bigint
    FROM kinds k JOIN sweeps USING (run) WHERE run = run_key;
END;

-- Keeps that fraction of a kind from now on. `reason` is an enum loss_reason.
CREATE FUNCTION shrink(run_key bigint, its_kind bigint, fraction float8, reason integer)
RETURNS void LANGUAGE sql
BEGIN ATOMIC
    UPDATE thinned SET share = floor(share * fraction), reasons = reasons | (1 << reason)
    WHERE run = run_key AND kind = its_kind;
    UPDATE sweeps SET job = 'thin', thinned_episode = 0 WHERE run = run_key;
END;

-- Planning ----------------------------------------------------------------------------------------

-- As on a host, a long pause cannot be told from a jump of the clock, and does not count.
CREATE FUNCTION advance_ages(limits retention) RETURNS retention LANGUAGE plpgsql AS $$
DECLARE
    hour_us constant bigint := 3600e6;
    max_age_us bigint := nullif(limits.max_age_s, 0) * 1000000;
    pause_us bigint := now_us() - limits.planned_us;
    newest counters := (SELECT c FROM counters c);
    past arrivals;
BEGIN
    limits.planned_us := now_us();
    IF pause_us BETWEEN 0 AND greatest(coalesce(max_age_us / 10, 24 * hour_us), 90e6) THEN
        limits.age_clock_us := limits.age_clock_us + pause_us;
    END IF;
    SELECT * INTO past FROM arrivals ORDER BY age_clock_us DESC LIMIT 1;
    IF NOT FOUND OR (past.last_episode, past.last_event) != (newest.last_episode, newest.last_event)
       AND limits.age_clock_us - past.age_clock_us > least(max_age_us / 100, hour_us / 4) THEN
        INSERT INTO arrivals VALUES (limits.age_clock_us, newest.last_episode, newest.last_event);
    END IF;

    SELECT * INTO past FROM arrivals WHERE age_clock_us <= limits.age_clock_us - max_age_us
    ORDER BY age_clock_us DESC LIMIT 1;
    limits.old_episode := coalesce(past.last_episode, 0);
    limits.old_event := coalesce(past.last_event, 0);
    DELETE FROM arrivals WHERE age_clock_us < past.age_clock_us;

    SELECT * INTO past FROM arrivals WHERE age_clock_us <= limits.age_clock_us - hour_us
    ORDER BY age_clock_us DESC LIMIT 1;
    limits.passed_event := greatest(limits.passed_event, past.last_event, limits.old_event,
                                    newest.last_event - nullif(limits.max_store, 0) / 4096);
    RETURN limits;
END $$;

-- Unpinned runs. One whose host has been silent for a day no longer counts as connected.
CREATE VIEW unpinned AS
SELECT s.*, r.heard_us, r.state = 0 AND h.heard_us > now_us() - 86400e6 AS is_connected,
       s.bytes + greatest(r.attachment_bytes, s.attached_bytes) AS whole_bytes
FROM sweeps s JOIN runs r ON r.key = s.run JOIN hosts h ON h.key = r.host
WHERE r.id IS NOT NULL AND NOT EXISTS (SELECT FROM pins p WHERE p.run = s.run);

-- The runs with the most to thin give up a quarter of their largest kinds.
CREATE FUNCTION plan_thinning(excess_bytes bigint) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    WITH ranked AS (
        SELECT run, removable_bytes AS bytes, first_value(removable_bytes) OVER by_size AS most,
               sum(removable_bytes) OVER by_size - removable_bytes AS before
        FROM unpinned WINDOW by_size AS (ORDER BY removable_bytes DESC, run)
    ), chosen AS MATERIALIZED (
        SELECT run, k.kind, k.bytes, max(k.bytes) OVER (PARTITION BY run) AS most
        FROM ranked r, removable_bytes(run) k
        WHERE r.bytes >= r.most / 2 AND before / 4 < excess_bytes
    )
    SELECT shrink(run, kind, 0.75, 1) FROM chosen WHERE bytes > most / 2;
END;

-- Large runs go before small ones, and old ones before new.
CREATE FUNCTION plan_deleting(excess_bytes bigint) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    WITH weighed AS (
        SELECT run, whole_bytes,
               whole_bytes::float8 * row_number() OVER (ORDER BY heard_us DESC) AS weight
        FROM unpinned WHERE NOT is_connected
    ), ranked AS (
        SELECT run, sum(whole_bytes) OVER (ORDER BY weight DESC, run) - whole_bytes AS before
        FROM weighed
    )
    UPDATE sweeps SET job = 'delete for size'
    WHERE run IN (SELECT run FROM ranked WHERE before < excess_bytes);
END;

-- False if nothing more may go. However much is protected, samples are left a twentieth of the
-- limit, and whole runs a quarter.
CREATE FUNCTION plan_for_size(limits retention) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    excess_bytes bigint := limits.used_bytes - limits.max_store;
    removable bigint;
    lasting bigint;
BEGIN
    SELECT coalesce(sum(removable_bytes), 0),
           coalesce(sum(whole_bytes - removable_bytes) FILTER (WHERE NOT is_connected), 0)
    INTO removable, lasting FROM unpinned;
    -- Each run has counted the contents that it shares with others.
    lasting := least(lasting, limits.used_bytes - removable - (
        SELECT coalesce(sum(bytes + attached_bytes), 0) FROM sweeps JOIN pins USING (run)));
    IF lasting > limits.max_store / 4
       AND (lasting > 2 * removable OR removable <= limits.max_store / 20) THEN
        PERFORM plan_deleting(least(excess_bytes, lasting - limits.max_store / 4,
                                    limits.used_bytes / 20));
    ELSIF removable > limits.max_store / 20 THEN
        PERFORM plan_thinning(excess_bytes);
    ELSE
        RETURN false;
    END IF;
    RETURN true;
END $$;

-- Every batch that holds a run writes its row, which so gets a new xmin. A live run changes all the
-- time, and is looked at twice a minute.
CREATE FUNCTION plan_sweeps(limits retention) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sweeps AS s (run, job, version, planned_us)
    SELECT r.key, 'thin', v.version, now_us()
    FROM runs r LEFT JOIN sweeps o ON o.run = r.key LEFT JOIN pins p ON p.run = r.key,
         concat_ws(' ', r.xmin, p.run, limits.keep_episodes, limits.keep_failures) v (version)
    WHERE r.id IS NOT NULL AND o.job IS NULL AND (
        v.version IS DISTINCT FROM o.version
            AND (r.state != 0 OR o.run IS NULL OR abs(now_us() - o.planned_us) > 30e6)
        OR p.run IS NULL AND o.oldest_episode <= limits.old_episode)
    ON CONFLICT (run) DO UPDATE
    SET job = 'thin', version = excluded.version, planned_us = excluded.planned_us;

    UPDATE sweeps SET job = 'tidy', tidied_event = 0
    WHERE job IS NULL AND tidy_at_event <= limits.passed_event
        AND run NOT IN (SELECT run FROM pins);
    IF limits.max_age_s > 0 THEN
        UPDATE sweeps SET job = 'delete for age' WHERE run IN (
            SELECT run FROM unpinned
            WHERE NOT is_connected AND job IS NULL AND counted_event <= limits.old_event
                AND oldest_episode IS NULL AND heard_us < now_us() - limits.max_age_s * 1000000);
    END IF;
END $$;

-- Gives runs their jobs. Its cost grows with the number of runs and contents, but not of episodes.
CREATE FUNCTION retention_plan(OUT is_stuck_over_size boolean) LANGUAGE plpgsql
SET search_path = simhealth_data SET jit = off AS $$
DECLARE
    limits retention;
BEGIN
    SELECT * INTO limits FROM retention FOR UPDATE;
    limits := advance_ages(limits);
    limits.used_bytes := (SELECT coalesce(sum(bytes), 0) FROM sweeps)
                       + (SELECT coalesce(sum(received + 400), 0) FROM contents);
    UPDATE retention SET
        used_bytes = limits.used_bytes, planned_us = limits.planned_us,
        age_clock_us = limits.age_clock_us, old_episode = limits.old_episode,
        old_event = limits.old_event, passed_event = limits.passed_event;
    is_stuck_over_size := false;
    -- Jobs that are still waiting may make room enough.
    IF limits.max_store BETWEEN 1 AND limits.used_bytes - 1
       AND NOT EXISTS (SELECT FROM sweeps WHERE job IS NOT NULL)
       AND NOT EXISTS (SELECT FROM runs WHERE id IS NULL) THEN
        is_stuck_over_size := NOT plan_for_size(limits);
    END IF;
    PERFORM plan_sweeps(limits);
END $$;

-- Steps -------------------------------------------------------------------------------------------

-- What a step has removed. `reason` is an enum loss_reason.
CREATE TYPE removal AS (reason integer, episodes bigint, failures bigint, runs bigint);

-- A step looks at no more rows of a table than this.
CREATE FUNCTION step_rows() RETURNS integer LANGUAGE sql IMMUTABLE RETURN 2000;

-- With their attachments and events. A failure's events stay until they have passed. OFFSET 0 has
-- each episode's looked up by index: as a join, it may read all of the run's for every episode.
CREATE FUNCTION remove_episodes(run_key bigint, ids bigint[], reason integer, limits retention)
RETURNS removal LANGUAGE plpgsql AS $$
DECLARE
    removed removal;
BEGIN
    WITH gone AS (
        DELETE FROM episodes WHERE run = run_key AND id = ANY (ids)
        RETURNING world, episode, kind, length(state)
    ), gone_attachments AS (
        DELETE FROM attachments WHERE ctid = ANY (ARRAY(
            SELECT a.ctid FROM gone g, LATERAL (
                SELECT ctid FROM attachments
                WHERE run = run_key AND world = g.world AND episode = g.episode OFFSET 0) a))
    ), gone_events AS (
        DELETE FROM events WHERE run = run_key AND id = ANY (ARRAY(
            SELECT e.id FROM gone g, LATERAL (
                SELECT id FROM events
                WHERE run = run_key AND world = g.world AND episode = g.episode OFFSET 0) e
            WHERE g.kind = 0 OR e.id <= limits.passed_event))
        RETURNING id
    ), recounted AS (
        UPDATE sweeps
        SET events = events - (SELECT count(*) FROM gone_events WHERE id <= counted_event)
        WHERE run = run_key
    ), noted AS (
        UPDATE thinned t SET removed = t.removed + g.count, removed_bytes = removed_bytes + g.sum,
                             reasons = reasons | (1 << reason)
        FROM (SELECT kind, count(*), sum(length) FROM gone GROUP BY kind) g
        WHERE t.run = run_key AND t.kind = g.kind
    )
    SELECT reason, count(*), count(*) FILTER (WHERE kind != 0), 0 INTO removed FROM gone;
    RETURN removed;
END $$;

-- Early episodes were shipped under a larger share than later ones, so an even sample needs the
-- share of the latest. What a host thins after that is its own affair.
CREATE FUNCTION take_over_shares(run_key bigint) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    WITH arrived AS (
        SELECT kind, s.shipped, least(s.share, t.share) AS share, s.share < t.share AS has_fallen
        FROM samples s LEFT JOIN thinned t USING (run, kind)
        WHERE run = run_key AND s.shipped IS DISTINCT FROM t.shipped
    ), saved AS (
        INSERT INTO thinned (run, kind, share, shipped)
        SELECT run_key, kind, share, shipped FROM arrived
        ON CONFLICT (run, kind) DO UPDATE SET share = excluded.share, shipped = excluded.shipped
    )
    UPDATE sweeps SET thinned_episode = 0
    WHERE run = run_key AND EXISTS (SELECT FROM arrived WHERE has_fallen);
END;

-- Goes through the next episodes up to `newest_id`, and gives those that are outside their samples.
-- The ones that always stay are the same as in src/store/upkeep/pruner.c.
CREATE FUNCTION next_outside_samples(its_run runs, newest_id bigint, OUT ids bigint[],
                                     OUT is_done boolean) LANGUAGE plpgsql AS $$
DECLARE
    run_key bigint := its_run.key;
    were_latest bigint[] := ARRAY(SELECT t.last_id FROM thinned t WHERE run = run_key);
    sweep sweeps := (SELECT s FROM sweeps s WHERE run = run_key);
BEGIN
    WITH chunk AS (
        SELECT id, kind, seen_flags FROM episodes
        WHERE run = run_key AND id > sweep.thinned_episode AND id <= newest_id
        ORDER BY id LIMIT step_rows()
    ), firsts AS (
        SELECT bit, min(id) AS id FROM chunk, generate_series(0, 31) bit
        WHERE seen_flags & ~sweep.flags != 0 AND (seen_flags & ~sweep.flags) >> bit & 1 = 1
        GROUP BY bit
    ), ends AS (
        UPDATE thinned t SET first_id = least(first_id, c.min), last_id = greatest(t.last_id, c.max)
        FROM (SELECT kind, min(id), max(id) FROM chunk GROUP BY kind) c
        WHERE t.run = run_key AND t.kind = c.kind
    )
    UPDATE sweeps SET
        thinned_episode = greatest(thinned_episode, (SELECT max(id) FROM chunk)),
        flags = flags | (SELECT coalesce(bit_or(seen_flags), 0) FROM chunk),
        first_with_flags = first_with_flags || ARRAY(SELECT id FROM firsts)
    WHERE run = run_key RETURNING ARRAY(SELECT id FROM chunk), first_with_flags
    INTO ids, sweep.first_with_flags;
    is_done := cardinality(ids) < step_rows();

    ids := ARRAY(
        SELECT id FROM episodes e JOIN thinned t USING (run, kind)
        WHERE run = run_key AND id = ANY (ids || were_latest) AND ticket >= share
            AND id != first_id AND id != t.last_id AND id != ALL (sweep.first_with_flags)
            AND (world, episode) != (its_run.failure_world, its_run.failure_episode)
            AND (world, episode) NOT IN (
                SELECT DISTINCT ON (name) world, episode FROM attachments
                WHERE run = run_key AND name LIKE 'clip.%' AND NOT over_quota
                ORDER BY name, world, episode));
END $$;

-- Shrinks each kind that is past its count. All failures together may be ten times theirs.
CREATE FUNCTION hold_to_counts(run_key bigint, limits retention) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    for_failures bigint := limits.keep_failures;
BEGIN
    WHILE (SELECT sum(least(removable, greatest(for_failures - 2, 0))) FROM kinds
           WHERE run = run_key AND kind != 0) > 10 * limits.keep_failures LOOP
        for_failures := for_failures - for_failures / 16 - 1;
    END LOOP;
    PERFORM shrink(run_key, kind, 0.75 * count / kept, 0)
    FROM kinds, LATERAL (SELECT CASE kind WHEN 0 THEN limits.keep_episodes ELSE for_failures END) c
                        (count)
    WHERE run = run_key AND removable > 0 AND count BETWEEN 1 AND kept - 1;
END $$;

-- The numbers are about what each row takes beside its text or state, with its index entries.
CREATE FUNCTION weigh_run(its_run runs) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    run_key bigint := its_run.key;
    counted bigint := (SELECT counted_event FROM sweeps WHERE run = run_key);
BEGIN
    UPDATE sweeps SET (events, counted_event) = (
        SELECT events + count(*), coalesce(max(id), counted) FROM events
        WHERE run = run_key AND id > counted)
    WHERE run = run_key;
    UPDATE sweeps SET
        oldest_episode = (SELECT min(id) FROM episodes WHERE run = run_key),
        tidy_at_event = coalesce(tidy_at_event, (SELECT last_event FROM counters)),
        attached_bytes = (
            SELECT coalesce(sum(size), 0) FROM (
                SELECT min(size) AS size FROM attachments
                WHERE run = run_key AND content IS NOT NULL GROUP BY content HAVING count(*) = 1) a),
        bytes = 1500 + length(its_run.policy) + 200 * events + (
            SELECT coalesce(sum(bytes), 0) FROM (
                SELECT bytes + 300 AS bytes FROM kinds WHERE run = run_key
                UNION ALL SELECT pg_column_size(tallies) + pg_column_size(states) + 100 FROM worlds
                    WHERE run = run_key
                UNION ALL SELECT pg_column_size(totals) + 120 FROM series WHERE run = run_key
                UNION ALL SELECT pg_column_size(buckets) FROM trends WHERE run = run_key
                UNION ALL SELECT 2 * length(key || value) + 120 FROM tags WHERE run = run_key
                UNION ALL SELECT length(message) + 150 FROM findings WHERE run = run_key
                UNION ALL SELECT count(*) * 120 FROM parts WHERE run = run_key
                UNION ALL SELECT count(*) * 120 FROM pairs WHERE run = run_key
                UNION ALL SELECT count(*) * 150 FROM causes WHERE run = run_key
                UNION ALL SELECT count(*) * 180 FROM attachments WHERE run = run_key) each)
    WHERE run = run_key;
    UPDATE sweeps SET removable_bytes = (SELECT coalesce(sum(k.bytes), 0)
                                         FROM removable_bytes(run_key) k)
    WHERE run = run_key;
END $$;

-- The job 'thin': removes what is too old, then what is outside the samples, and weighs the rest.
CREATE FUNCTION thin_run(its_run runs, is_pinned boolean, limits retention) RETURNS removal
LANGUAGE plpgsql AS $$
DECLARE
    run_key bigint := its_run.key;
    -- Read before the shares, so that every episode up to it has its row in `thinned`.
    newest_id bigint := (SELECT last_episode FROM counters);
    ids bigint[];
    is_done boolean := true;
    removed removal;
BEGIN
    PERFORM take_over_shares(run_key);
    ids := ARRAY(SELECT id FROM episodes WHERE run = run_key AND id <= limits.old_episode
                 AND NOT is_pinned ORDER BY id LIMIT step_rows());
    IF ids != '{}' THEN
        RETURN remove_episodes(run_key, ids, 2, limits);
    END IF;
    IF NOT is_pinned AND EXISTS (SELECT FROM thinned WHERE run = run_key AND share < 2 ^ 32) THEN
        SELECT * INTO ids, is_done FROM next_outside_samples(its_run, newest_id);
        removed := remove_episodes(
            run_key, ids, (SELECT reasons >> 1 & 1 FROM kept WHERE run = run_key)::integer, limits);
    END IF;
    IF is_done THEN
        UPDATE sweeps SET job = NULL WHERE run = run_key;
        IF NOT is_pinned THEN
            PERFORM hold_to_counts(run_key, limits);
        END IF;
        PERFORM weigh_run(its_run);
    END IF;
    RETURN removed;
END $$;

-- Whether an episode has no row, and is not waiting for one. A world's rows arrive in order.
CREATE FUNCTION is_not_kept(run_key bigint, its_world bigint, number bigint, has_all boolean)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT min(episode) FROM episodes
                     WHERE run = run_key AND world = its_world AND episode >= number) > number,
                    has_all);
END $$;

-- The job 'tidy'. Hosts ship the events of every failure, and attachments while their episodes are
-- still going. This removes those whose episodes were not kept.
CREATE FUNCTION tidy_run(its_run runs, limits retention) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    run_key bigint := its_run.key;
    sweep sweeps := (SELECT s FROM sweeps s WHERE run = run_key);
    has_all boolean := its_run.state = 2 AND NOT its_run.is_behind
                       AND (SELECT lag_us < 60e6 FROM hosts WHERE key = its_run.host);
    ids bigint[];
    changed bigint;
BEGIN
    IF (SELECT sum(count) FROM unnest(its_run.episode_counts) count)
       > (SELECT coalesce(sum(episodes), 0) FROM kept WHERE run = run_key) THEN
        ids := ARRAY(SELECT id FROM events WHERE run = run_key AND id > sweep.tidied_event
                     AND id <= limits.passed_event ORDER BY id LIMIT step_rows());
        WITH gone AS (
            DELETE FROM events WHERE run = run_key AND id = ANY (ids) AND type = 3
                AND is_not_kept(run_key, world, episode, has_all)
            RETURNING id
        )
        UPDATE sweeps SET tidied_event = coalesce(ids[cardinality(ids)], tidied_event),
                          events = events - (SELECT count(*) FROM gone WHERE id <= counted_event)
        WHERE run = run_key;
        IF cardinality(ids) = step_rows() THEN
            RETURN;
        END IF;
        DELETE FROM attachments WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM attachments
            WHERE run = run_key AND is_not_kept(run_key, world, episode, has_all)
            LIMIT step_rows()));
        GET DIAGNOSTICS changed = ROW_COUNT;
        IF changed = step_rows() THEN
            RETURN;
        END IF;
    END IF;
    PERFORM weigh_run(its_run);
    -- It is done for good once all its events have passed, and its host has no more to send.
    UPDATE sweeps SET job = NULL, tidy_at_event = CASE
        WHEN counted_event > limits.passed_event OR its_run.state = 2 AND NOT has_all
        THEN greatest((SELECT last_event FROM counters), limits.passed_event + 1) END
    WHERE run = run_key;
END $$;

CREATE FUNCTION do_job(sweep sweeps, limits retention) RETURNS removal LANGUAGE plpgsql AS $$
DECLARE
    its_run runs;
    is_pinned boolean;
    removed removal;
BEGIN
    -- The weaker lock holds off a pin or a delete, but no host.
    IF sweep.job LIKE 'delete%' THEN
        SELECT * INTO its_run FROM runs WHERE key = sweep.run AND id IS NOT NULL FOR UPDATE;
    ELSE
        SELECT * INTO its_run FROM runs WHERE key = sweep.run AND id IS NOT NULL FOR KEY SHARE;
    END IF;
    is_pinned := EXISTS (SELECT FROM pins WHERE run = sweep.run);
    IF its_run.id IS NOT NULL AND sweep.job = 'thin' THEN
        RETURN thin_run(its_run, is_pinned, limits);
    ELSIF its_run.id IS NOT NULL AND sweep.job = 'tidy' AND NOT is_pinned THEN
        PERFORM tidy_run(its_run, limits);
        RETURN NULL;
    END IF;
    UPDATE sweeps SET job = NULL WHERE run = sweep.run;
    IF sweep.job LIKE 'delete%'
       AND EXISTS (SELECT FROM unpinned WHERE run = sweep.run AND NOT is_connected) THEN
        SELECT CASE sweep.job WHEN 'delete for size' THEN 1 ELSE 2 END, coalesce(sum(episodes), 0),
               coalesce(sum(failed), 0), 1
        INTO removed FROM kept WHERE run = sweep.run;
        PERFORM delete_run(sweep.run, 'simhealthd');
    END IF;
    RETURN removed;
END $$;

-- One step for a deleted run, in every table that has a column `run`. False if there is none.
CREATE FUNCTION purge_run() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    run_key bigint := (SELECT key FROM runs WHERE id IS NULL LIMIT 1);
    its_table regclass;
    changed bigint;
BEGIN
    IF run_key IS NULL THEN
        RETURN false;
    END IF;
    FOR its_table IN
        SELECT c.oid FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attname = 'run'
        WHERE relnamespace = 'simhealth_data'::regnamespace AND relkind IN ('r', 'p')
            AND NOT relispartition
    LOOP
        EXECUTE format('DELETE FROM %1$s WHERE run = $1 AND ctid = ANY (ARRAY('
                       'SELECT ctid FROM %1$s WHERE run = $1 LIMIT step_rows()))', its_table)
        USING run_key;
        GET DIAGNOSTICS changed = ROW_COUNT;
        IF changed = step_rows() THEN
            RETURN true;
        END IF;
    END LOOP;
    DELETE FROM runs WHERE key = run_key;
    RETURN true;
END $$;

-- Removes up to about 16 MB that no attachment refers to. One that a host has locked waits.
CREATE FUNCTION purge_contents() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    loose bigint;
    size_bytes bigint;
    freed_bytes bigint := 0;
    has_worked boolean := false;
BEGIN
    FOR loose IN SELECT DISTINCT content FROM loose_contents ORDER BY content LIMIT 256 LOOP
        IF NOT EXISTS (SELECT FROM attachments WHERE content = loose) THEN
            PERFORM FROM contents WHERE id = loose FOR UPDATE SKIP LOCKED;
            CONTINUE WHEN NOT FOUND AND EXISTS (SELECT FROM contents WHERE id = loose);
            DELETE FROM contents WHERE id = loose
                AND NOT EXISTS (SELECT FROM attachments WHERE content = loose)
            RETURNING received INTO size_bytes;
            freed_bytes := freed_bytes + coalesce(size_bytes, 0);
        END IF;
        DELETE FROM loose_contents WHERE content = loose;
        has_worked := true;
        EXIT WHEN freed_bytes > 16e6;
    END LOOP;
    RETURN has_worked;
END $$;

-- What is left of a deleted run, its event and its row in `deleted_runs`, stays until 100,000 later
-- ones have gone. The event also goes with max-age.
CREATE FUNCTION forget_deletes(limits retention) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    forgotten bigint;
BEGIN
    WITH gone AS (
        DELETE FROM deleted_runs WHERE number IN (
            SELECT number FROM deleted_runs
            WHERE number <= (SELECT max(number) FROM deleted_runs) - 100000
            ORDER BY number LIMIT step_rows())
        RETURNING 1
    )
    SELECT count(*) INTO forgotten FROM gone;
    IF forgotten > 0 THEN
        limits.old_event := greatest(limits.old_event, (
            SELECT id FROM events WHERE run = 0 ORDER BY id DESC OFFSET 100000 LIMIT 1));
    END IF;
    DELETE FROM events WHERE run = 0 AND id IN (
        SELECT id FROM events WHERE run = 0 AND id <= limits.old_event
        ORDER BY id LIMIT step_rows());
    RETURN FOUND OR forgotten > 0;
END $$;

-- Does one small piece of work. A run whose job fails gives `problem`, and waits for the next plan.
-- Statistics lag behind tables that fill this fast, so the planner is held to the indexes.
CREATE FUNCTION retention_step(
    OUT has_worked boolean, OUT run_id text, OUT removed removal, OUT problem text)
LANGUAGE plpgsql SET search_path = simhealth_data
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    limits retention;
    sweep sweeps;
BEGIN
    SELECT * INTO limits FROM retention FOR UPDATE;
    SET LOCAL lock_timeout = '200ms';
    SELECT * INTO sweep FROM sweeps WHERE job IS NOT NULL ORDER BY run LIMIT 1;
    IF NOT FOUND THEN
        has_worked := purge_run();
        has_worked := has_worked OR purge_contents();
        has_worked := has_worked OR forget_deletes(limits);
        RETURN;
    END IF;
    has_worked := true;
    run_id := (SELECT id FROM runs WHERE key = sweep.run);
    BEGIN
        removed := do_job(sweep, limits);
    EXCEPTION WHEN OTHERS THEN
        UPDATE sweeps SET job = NULL, version = NULL WHERE run = sweep.run;
        problem := CASE WHEN sqlstate != '55P03' THEN sqlerrm END; -- a lock is no problem
    END;
    UPDATE retention SET pruned_episodes = pruned_episodes + (removed).episodes
    WHERE (removed).episodes > 0;
END $$;
