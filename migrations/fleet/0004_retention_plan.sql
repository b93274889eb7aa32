-- How retention decides what to do: it ages history, measures it, and gives runs their jobs.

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
SELECT s.*, r.heard_us, r.revision != s.revision AS has_news,
       r.state = 0 AND h.heard_us > now_us() - 86400e6 AS is_connected,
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
    pinned bigint;
BEGIN
    SELECT coalesce(sum(removable_bytes), 0),
           coalesce(sum(whole_bytes - removable_bytes) FILTER (WHERE NOT is_connected), 0)
    INTO removable, lasting FROM unpinned;
    pinned := (SELECT coalesce(sum(bytes), 0) FROM sweeps JOIN pins USING (run)) + (
        SELECT coalesce(sum(received), 0) FROM contents
        WHERE id IN (SELECT content FROM attachments JOIN pins USING (run)));
    -- Each run's whole_bytes has counted the contents that it shares with others.
    lasting := least(lasting, limits.used_bytes - removable - pinned);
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

-- A live run has news all the time, and is looked at twice a minute. A run's age counts from its
-- last news, so a backlog is not deleted while it arrives.
CREATE FUNCTION plan_sweeps(limits retention) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    counts text := limits.keep_episodes || ' ' || limits.keep_failures;
BEGIN
    INSERT INTO sweeps AS s (run, job, planned_us, revision, terms, revised_us)
    SELECT r.key, 'thin', now_us(), r.revision, its.terms, limits.age_clock_us
    FROM runs r LEFT JOIN sweeps o ON o.run = r.key LEFT JOIN pins p ON p.run = r.key,
         LATERAL (SELECT CASE WHEN p.run IS NULL THEN counts ELSE 'pinned' END) its (terms)
    WHERE r.id IS NOT NULL AND o.job IS NULL AND (
        (r.revision, its.terms) IS DISTINCT FROM (o.revision, o.terms)
            AND (r.state != 0 OR o.run IS NULL OR abs(now_us() - o.planned_us) > 30e6)
        OR p.run IS NULL AND o.oldest_episode <= limits.old_episode)
    ON CONFLICT (run) DO UPDATE SET
        job = 'thin', planned_us = excluded.planned_us, revision = excluded.revision,
        terms = excluded.terms,
        revised_us = CASE s.revision WHEN excluded.revision THEN s.revised_us
                     ELSE excluded.revised_us END;

    UPDATE sweeps SET job = 'tidy', tidied_event = 0
    WHERE job IS NULL AND tidy_at_event <= limits.passed_event
        AND run NOT IN (SELECT run FROM pins);
    IF limits.max_age_s > 0 THEN
        UPDATE sweeps SET job = 'delete for age' WHERE run IN (
            SELECT run FROM unpinned
            WHERE NOT is_connected AND NOT has_news AND job IS NULL AND oldest_episode IS NULL
                AND revised_us <= limits.age_clock_us - limits.max_age_s * 1000000);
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
    -- Contents that are only waiting to be purged must not cost anything else its place.
    limits.used_bytes := (SELECT coalesce(sum(bytes), 0) FROM sweeps) + (
        SELECT coalesce(sum(received + 400), 0) FROM contents c
        WHERE NOT EXISTS (SELECT FROM unused_contents u WHERE u.content = c.id));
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
    -- A run that has yet to be weighed may have enough to give.
    IF is_stuck_over_size AND EXISTS (SELECT FROM sweeps WHERE bytes = 0) THEN
        is_stuck_over_size := false;
    END IF;
END $$;
