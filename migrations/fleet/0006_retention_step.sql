-- One step of retention: a piece of a run's job, or else of purging what has been deleted.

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

CREATE FUNCTION purge(limits retention) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF purge_run() THEN
        RETURN true;
    END IF;
    IF purge_contents() THEN
        RETURN true;
    END IF;
    RETURN forget_deletes(limits);
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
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
        has_worked := purge(limits);
        RETURN;
    END IF;
    has_worked := true;
    run_id := (SELECT id FROM runs WHERE key = sweep.run);
    BEGIN
        removed := do_job(sweep, limits);
    EXCEPTION WHEN OTHERS THEN
        UPDATE sweeps SET job = NULL, terms = NULL WHERE run = sweep.run;
        problem := CASE WHEN sqlstate != '55P03' THEN sqlerrm END; -- a lock is no problem
    END;
    UPDATE retention SET pruned_episodes = pruned_episodes + (removed).episodes
    WHERE (removed).episodes > 0;
END $$;
