-- The jobs that retention does on one run, a step at a time.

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
            SELECT coalesce(sum(size), 0) FROM attachments a
            WHERE run = run_key AND content IS NOT NULL AND NOT EXISTS (
                SELECT FROM attachments WHERE content = a.content AND ctid != a.ctid OFFSET 0)),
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
    -- In a backlog, a closed run and its attachments can arrive before its episodes.
    has_all boolean := its_run.state = 2 AND NOT its_run.is_behind
                       AND (SELECT lag_us = 0 FROM hosts WHERE key = its_run.host);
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
    -- It may have been pinned or heard from since the plan.
    IF sweep.job LIKE 'delete%' AND EXISTS (
        SELECT FROM unpinned WHERE run = sweep.run AND NOT is_connected
            AND (sweep.job = 'delete for size' OR NOT has_news)) THEN
        SELECT CASE sweep.job WHEN 'delete for size' THEN 1 ELSE 2 END, coalesce(sum(episodes), 0),
               coalesce(sum(failed), 0), 1
        INTO removed FROM kept WHERE run = sweep.run;
        PERFORM delete_run(sweep.run, 'simhealthd');
    END IF;
    RETURN removed;
END $$;
