-- How a host's batch arrives: as one value, in one call of ship_1, which commits it together with
-- the host's cursor. So no lock is ever held while the server waits for the network.
--
-- These types are a wire format, which src/fleet/ship/batch.c and run_rows.c write field by field.
-- They never change. A later release adds ship_2, and keeps ship_1 working for older daemons.

-- A host never sends a run as new twice, but a copy of its store that ships as a new one would.
-- This keeps deleted runs away.
CREATE TABLE deleted_runs (
    identity text,
    local_key bigint,
    opened_us bigint,
    PRIMARY KEY (identity, local_key, opened_us)
);

CREATE FUNCTION note_deleted_run() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = simhealth_data, pg_temp AS $$
BEGIN
    INSERT INTO deleted_runs SELECT identity, old.local_key, old.opened_us FROM hosts
    WHERE key = old.host ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER run_deleted AFTER UPDATE OF id ON runs
FOR EACH ROW WHEN (new.id IS NULL) EXECUTE FUNCTION note_deleted_run();

CREATE TYPE shipped_opening AS (
    id text, group_id text, launch text, name text, owner text, engine text, stream text,
    policy text, worlds bigint, dt_s float8, opened_us bigint);
CREATE TYPE shipped_tag AS (key text, value text);
CREATE TYPE shipped_part AS (number bigint, name text, body text);
CREATE TYPE shipped_sample AS (kind bigint, share bigint, reasons bigint);
CREATE TYPE shipped_finding AS (
    number bigint, code text, a text, b text, count bigint, message text);
CREATE TYPE shipped_pair AS (
    a bigint, b bigint, flags bigint, depth_m float8, episodes bigint, failed bigint, world bigint,
    episode bigint);
CREATE TYPE shipped_cause AS (
    flag bigint, a bigint, b bigint, failed boolean, episodes bigint, depth_m float8,
    first_us bigint, first_world bigint, first_episode bigint,
    last_us bigint, last_world bigint, last_episode bigint);
CREATE TYPE shipped_trend AS (buckets bigint[]);
CREATE TYPE shipped_series AS (period bigint, name text, ended_us bigint, totals bytea);
CREATE TYPE shipped_worlds AS (first_world bigint, tallies bytea, states bytea);

-- An array of rows is NULL if they are as they were. Otherwise it has them all, except that parts
-- and worlds may come some at a time.
CREATE TYPE shipped_run AS (
    opening shipped_opening[], -- one row, the first time
    tags shipped_tag[],
    parts shipped_part[],
    samples shipped_sample[],
    findings shipped_finding[],
    pairs shipped_pair[],
    causes shipped_cause[],
    trend shipped_trend[],
    series shipped_series[],
    worlds shipped_worlds[],
    local_key bigint, state bigint, seq bigint, frames bigint, contacts bigint, active_us bigint,
    closed_us bigint, worst_status bigint, seen_flags bigint,
    world_counts bigint[], episode_counts bigint[], flag_counts bigint[],
    failure_world bigint, failure_episode bigint, failure_us bigint, attachment_bytes bigint,
    is_pinned boolean, note text,
    damage text, damage_us bigint, is_set_aside boolean, is_unreadable boolean,
    pair_episodes bigint, is_behind boolean);

-- In these three, `run` is a place in the batch's runs, from 1.
CREATE TYPE shipped_episode AS (
    run bigint, world bigint, episode bigint, ended_us bigint, seen_flags bigint, kind bigint,
    ticket bigint, peak_depth_m float8, failure_a bigint, failure_b bigint, failure_flag bigint,
    ended_by bigint, status bigint, state bytea);
CREATE TYPE shipped_event AS (
    run bigint, at_us bigint, world bigint, episode bigint, t_s float8, flag bigint, type bigint,
    actor text, note text);
CREATE TYPE shipped_attachment AS (
    run bigint, world bigint, episode bigint, name text, size bigint, content bigint,
    over_quota boolean);
-- Every piece but the last has the same size on all hosts. NULL bytes: the host no longer has them.
CREATE TYPE shipped_piece AS (content bigint, start bigint, bytes bytea);

CREATE TYPE shipped_batch AS (
    pieces shipped_piece[],
    episodes shipped_episode[],
    events shipped_event[],
    attachments shipped_attachment[],
    runs shipped_run[],
    gone_runs bigint[], -- the local keys of unfinished runs that the host has deleted
    host bigint, epoch bigint, batches bigint, is_last boolean, now_us bigint, lag_us bigint,
    lost_episodes bigint, lost_events bigint, lost_runs bigint, seen_event bigint, seen_seq bigint,
    last_run bigint, last_episode bigint, last_event bigint, last_attachment bigint);

-- Whether a copy's run is one that the fleet has had already, from the store that was copied.
CREATE FUNCTION is_run_of_original(sender hosts, r shipped_run) RETURNS boolean LANGUAGE sql
RETURN EXISTS (
    SELECT FROM deleted_runs d
    WHERE (d.identity, d.local_key, d.opened_us)
        = (sender.identity, r.local_key, (r.opening[1]).opened_us)
) OR r.state = 2 AND EXISTS (
    SELECT FROM hosts h JOIN runs o ON o.host = h.key
    WHERE (h.identity, o.local_key, o.opened_us, o.state, o.seq, o.closed_us)
        = (sender.identity, r.local_key, (r.opening[1]).opened_us, 2, r.seq, r.closed_us)
);

CREATE FUNCTION join_group(run_key bigint, o shipped_opening) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    group_id text := o.group_id;
    joined bigint;
BEGIN
    IF group_id IS NULL OR EXISTS (SELECT FROM groups WHERE id = group_id) THEN
        group_id := right(replace(gen_random_uuid()::text, '-', ''), 16);
    END IF;
    INSERT INTO groups (key, id, name, launch, owner, digest)
    VALUES (run_key, group_id, o.name, o.launch, o.owner,
            CASE WHEN o.launch IS NOT NULL
                 THEN sha256(convert_to((o.launch, o.name, o.owner)::text, 'UTF8')) END)
    ON CONFLICT (digest) DO UPDATE SET name = excluded.name -- which locks it
    RETURNING key INTO joined;
    UPDATE runs SET group_key = joined WHERE key = run_key;
END $$;

CREATE FUNCTION open_run(sender hosts, r shipped_run) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    o shipped_opening := r.opening[1];
    wanted_id text;
    run_key bigint;
BEGIN
    IF sender.branch > 0 AND is_run_of_original(sender, r) THEN
        RETURN;
    END IF;
    FOREACH wanted_id IN ARRAY ARRAY[o.id, o.id || '@' || sender.name, gen_random_uuid()::text] LOOP
        INSERT INTO runs (id, host, host_name, local_key, local_id, name, owner, engine, stream,
                          worlds, dt_s, opened_us, policy)
        VALUES (wanted_id, sender.key, sender.name, r.local_key, o.id, o.name, o.owner, o.engine,
                o.stream, o.worlds, coalesce(o.dt_s, 0), o.opened_us, o.policy)
        ON CONFLICT (id) DO NOTHING RETURNING key INTO run_key;
        EXIT WHEN FOUND;
    END LOOP;
    IF wanted_id NOT IN (o.id, o.id || '@' || sender.name) THEN
        UPDATE runs SET id = o.id || '@' || sender.name || '~' || key WHERE key = run_key;
    END IF;
    PERFORM join_group(run_key, o);
END $$;

CREATE FUNCTION save_run_rows(run_key bigint, r shipped_run) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF r.tags IS NOT NULL THEN
        INSERT INTO tags SELECT run_key, * FROM unnest(r.tags) ON CONFLICT DO NOTHING;
    END IF;
    IF r.parts IS NOT NULL THEN
        INSERT INTO parts SELECT run_key, * FROM unnest(r.parts)
        ON CONFLICT (run, number) DO UPDATE SET body = excluded.body
        WHERE parts.body IS DISTINCT FROM excluded.body;
    END IF;
    IF r.samples IS NOT NULL THEN
        INSERT INTO samples (run, kind, share, reasons) SELECT run_key, * FROM unnest(r.samples)
        ON CONFLICT (run, kind) DO UPDATE SET share = excluded.share, reasons = excluded.reasons;
    END IF;
    IF r.findings IS NOT NULL THEN
        INSERT INTO findings SELECT run_key, * FROM unnest(r.findings) ON CONFLICT DO NOTHING;
    END IF;
    IF r.pairs IS NOT NULL THEN
        DELETE FROM pairs WHERE run = run_key;
        INSERT INTO pairs SELECT run_key, * FROM unnest(r.pairs);
    END IF;
    IF r.causes IS NOT NULL THEN
        DELETE FROM causes WHERE run = run_key;
        INSERT INTO causes SELECT run_key, * FROM unnest(r.causes);
    END IF;
    IF r.trend IS NOT NULL THEN
        INSERT INTO trends VALUES (run_key, (r.trend[1]).buckets)
        ON CONFLICT (run) DO UPDATE SET buckets = excluded.buckets;
    END IF;
    IF r.series IS NOT NULL THEN
        DELETE FROM series WHERE run = run_key
            AND (period, name) NOT IN (SELECT period, name FROM unnest(r.series));
        INSERT INTO series SELECT run_key, * FROM unnest(r.series)
        ON CONFLICT (run, period, name) DO UPDATE
        SET ended_us = excluded.ended_us, totals = excluded.totals
        WHERE series.totals != excluded.totals;
    END IF;
    IF r.worlds IS NOT NULL THEN
        INSERT INTO worlds SELECT run_key, * FROM unnest(r.worlds)
        ON CONFLICT (run, first_world) DO UPDATE
        SET tallies = excluded.tallies, states = excluded.states;
    END IF;
END $$;

-- The sender of a run that was closed in its place has come back, so those episodes go on.
CREATE FUNCTION take_back_close(run_key bigint) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    WITH taken AS (
        DELETE FROM episodes WHERE run = run_key AND ended_by = 2 RETURNING kind, length(state)
    )
    UPDATE samples s SET shipped = s.shipped - t.count, bytes = s.bytes - t.sum
    FROM (SELECT kind, count(*), sum(length) FROM taken GROUP BY kind) t
    WHERE (s.run, s.kind) = (run_key, t.kind);
END;

-- Only for a change on the host, so that what was done in the fleet stands until then.
CREATE FUNCTION save_pin(run_key bigint, is_pinned boolean, its_note text) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    UPDATE runs SET is_pinned_on_host = is_pinned, note_on_host = its_note WHERE key = run_key;
    DELETE FROM pins WHERE run = run_key AND NOT is_pinned;
    INSERT INTO pins SELECT run_key, its_note WHERE is_pinned
    ON CONFLICT (run) DO UPDATE SET note = its_note;
END;

-- Returns the run's key, with its row locked; or NULL if the fleet has deleted it. A value that the
-- tables refuse can only come from damage on the host. It is noted, and holds up no other run.
CREATE FUNCTION save_run(sender hosts, r shipped_run, OUT run_key bigint, OUT refusal text)
LANGUAGE plpgsql AS $$
DECLARE
    was record;
BEGIN
    IF r.local_key > sender.last_run THEN
        BEGIN
            PERFORM open_run(sender, r);
        EXCEPTION WHEN data_exception OR not_null_violation OR program_limit_exceeded THEN
            refusal := sqlerrm;
        END;
    END IF;
    SELECT key, seq, frames, closed_us, is_pinned_on_host, note_on_host, is_set_aside INTO was
    FROM runs
    WHERE host = sender.key AND local_key = r.local_key AND id IS NOT NULL FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    run_key := was.key;
    BEGIN
        PERFORM save_run_rows(run_key, r);
    EXCEPTION WHEN data_exception OR not_null_violation OR program_limit_exceeded
                   OR cardinality_violation THEN
        refusal := sqlerrm;
    END;
    -- A repair that loses a run's totals gives it another closing time too, and the seq 0.
    IF was.closed_us NOT IN (0, r.closed_us) AND r.seq >= was.seq AND NOT r.is_unreadable THEN
        PERFORM take_back_close(run_key);
    END IF;
    IF (r.is_pinned, r.note) IS DISTINCT FROM (was.is_pinned_on_host, was.note_on_host) THEN
        PERFORM save_pin(run_key, r.is_pinned, r.note);
    END IF;
    -- Totals that the host cannot read, or that a repair has counted too low, must not replace
    -- those that it shipped before.
    IF r.frames < was.frames AND NOT r.is_unreadable THEN
        UPDATE runs SET state = r.state, closed_us = coalesce(nullif(closed_us, 0), r.closed_us),
                        is_behind = r.is_behind
        WHERE key = run_key;
    ELSIF NOT r.is_unreadable OR r.local_key > sender.last_run THEN
        UPDATE runs SET
            state = r.state, seq = r.seq, frames = r.frames, contacts = r.contacts,
            active_us = r.active_us, closed_us = r.closed_us, worst_status = r.worst_status,
            seen_flags = r.seen_flags, world_counts = r.world_counts,
            episode_counts = r.episode_counts, flag_counts = r.flag_counts,
            failure_world = r.failure_world, failure_episode = r.failure_episode,
            failure_us = r.failure_us, attachment_bytes = r.attachment_bytes,
            heard_us = least(greatest(r.active_us, 0)::numeric - sender.clock_ahead_us, now_us()),
            pair_episodes = coalesce(r.pair_episodes, pair_episodes), is_behind = r.is_behind,
            is_unreadable = r.is_unreadable
        WHERE key = run_key;
    END IF;
    IF coalesce(r.damage, refusal) IS NOT NULL THEN
        UPDATE runs SET damage = coalesce(r.damage, refusal), is_set_aside = r.is_set_aside,
                        damage_us = coalesce(r.damage_us, now_us())
        WHERE key = run_key;
    ELSIF was.is_set_aside THEN
        -- It goes on after a repair. The note stays, since the damage may have hidden rows.
        UPDATE runs SET is_set_aside = false WHERE key = run_key;
    END IF;
END $$;

CREATE FUNCTION save_attachment(host_key bigint, run_key bigint, a shipped_attachment)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    content_id bigint;
BEGIN
    IF a.content IS NOT NULL THEN
        SELECT c.id INTO content_id FROM local_contents l JOIN contents c ON c.id = l.content
        WHERE l.host = host_key AND l.local_id = a.content FOR KEY SHARE OF c;
        IF NOT FOUND THEN
            INSERT INTO contents (size, coming_from, local_id) VALUES (a.size, host_key, a.content)
            RETURNING id INTO content_id;
            INSERT INTO local_contents VALUES (host_key, a.content, content_id);
        END IF;
    END IF;
    INSERT INTO attachments
    VALUES (run_key, a.world, a.episode, left(a.name, 512), a.size, content_id, a.over_quota)
    ON CONFLICT (run, world, episode, name) DO UPDATE
    SET size = excluded.size, content = excluded.content, over_quota = excluded.over_quota;
END $$;

-- Gives a content that has arrived its digest, or swaps it for the one that has that digest.
CREATE FUNCTION finish_content(content_id bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    its_digest bytea := (SELECT sha256(string_agg(sha256(bytes), '' ORDER BY start))
                         FROM pieces WHERE content = content_id);
    equal_id bigint;
BEGIN
    LOOP
        SELECT id INTO equal_id FROM contents WHERE digest = its_digest FOR KEY SHARE;
        EXIT WHEN FOUND;
        BEGIN
            UPDATE contents SET digest = its_digest, coming_from = NULL WHERE id = content_id;
            RETURN;
        EXCEPTION WHEN unique_violation THEN
            -- Another host has just finished the same bytes.
        END;
    END LOOP;
    UPDATE attachments SET content = equal_id WHERE content = content_id;
    UPDATE local_contents SET content = equal_id WHERE content = content_id;
    DELETE FROM contents WHERE id = content_id;
END $$;

CREATE FUNCTION save_piece(host_key bigint, p shipped_piece) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    is_whole boolean;
BEGIN
    UPDATE contents SET received = received + coalesce(length(p.bytes), 0),
                        coming_from = CASE WHEN p.bytes IS NOT NULL THEN host_key END
    WHERE id = p.content AND coming_from = host_key AND received = p.start
    RETURNING received = size INTO is_whole;
    IF NOT FOUND OR p.bytes IS NULL THEN
        RETURN;
    END IF;
    INSERT INTO pieces VALUES (p.content, p.start, p.bytes);
    IF is_whole THEN
        PERFORM finish_content(p.content);
    END IF;
END $$;

-- The host's kinds past its limit share the sample 1.
CREATE FUNCTION sample_kind(run_key bigint, its_kind bigint) RETURNS bigint LANGUAGE sql STABLE
RETURN coalesce((SELECT kind FROM samples WHERE run = run_key AND kind = its_kind), 1);

-- `run_keys` has the key of each of the batch's runs, or NULL.
CREATE FUNCTION save_history(run_keys bigint[], b shipped_batch) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    taken record;
BEGIN
    INSERT INTO samples AS s (run, kind, share, reasons, shipped, bytes)
    SELECT run, CASE WHEN kind > 1 THEN sample_kind(run, kind) ELSE kind END, 1::bigint << 32, 0,
           sum(count), sum(sum)
    FROM (SELECT run_keys[run] AS run, kind, count(*), sum(length(state)) FROM unnest(b.episodes)
          GROUP BY 1, 2) e
    WHERE run IS NOT NULL GROUP BY 1, 2
    ON CONFLICT (run, kind) DO UPDATE
    SET shipped = s.shipped + excluded.shipped, bytes = s.bytes + excluded.bytes;

    -- From here to the commit, other hosts wait.
    UPDATE counters SET last_episode = last_episode + cardinality(b.episodes),
                        last_event = last_event + cardinality(b.events)
    RETURNING last_episode - cardinality(b.episodes) AS episode,
              last_event - cardinality(b.events) AS event INTO taken;
    INSERT INTO episodes (id, run, world, episode, ended_us, seen_flags, kind, ticket, peak_depth_m,
                          failure_a, failure_b, failure_flag, ended_by, status, state)
    SELECT taken.episode + ordinality, run_keys[run], world, episode, ended_us, seen_flags,
           CASE WHEN kind > 1 THEN sample_kind(run_keys[run], kind) ELSE kind END, ticket,
           peak_depth_m, failure_a, failure_b, failure_flag, ended_by, status, state
    FROM unnest(b.episodes) WITH ORDINALITY WHERE run_keys[run] IS NOT NULL;
    INSERT INTO events (id, run, at_us, world, episode, t_s, flag, type, actor, note)
    SELECT taken.event + ordinality, run_keys[run], at_us, world, episode, t_s, flag, type, actor,
           note
    FROM unnest(b.events) WITH ORDINALITY WHERE run_keys[run] IS NOT NULL;
END $$;

-- Two batches that each opened several runs could take ids and groups in opposite orders, and
-- deadlock. The lock's number is "simo" in ASCII.
CREATE FUNCTION lock_for_opening(new_runs bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF new_runs > 1 THEN
        PERFORM pg_advisory_xact_lock(1936289135);
    ELSIF new_runs = 1 THEN
        PERFORM pg_advisory_xact_lock_shared(1936289135);
    END IF;
END $$;

-- `wanted` lists contents that the host is to send next, with four numbers for each: its id, its
-- local id, its size and how much has arrived. `refusal` is the last that a run has met.
CREATE PROCEDURE ship_1(b shipped_batch, OUT wanted bigint[], OUT refusal text)
LANGUAGE plpgsql AS $$
DECLARE
    sender hosts;
    r shipped_run;
    a shipped_attachment;
    p shipped_piece;
    saved record;
    run_keys bigint[] := '{}';
BEGIN
    SELECT * INTO sender FROM hosts WHERE (key, epoch, batches) = (b.host, b.epoch, b.batches)
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE 'the fleet''s cursor for this store has been moved by someone else';
    END IF;
    sender.clock_ahead_us := b.now_us - now_us();
    UPDATE hosts SET
        batches = batches + 1, backend = CASE WHEN NOT b.is_last THEN pg_backend_pid() END,
        heard_us = now_us(), clock_ahead_us = sender.clock_ahead_us, lag_us = b.lag_us,
        lost_episodes = b.lost_episodes, lost_events = b.lost_events, lost_runs = b.lost_runs,
        seen_event = b.seen_event, seen_seq = b.seen_seq, last_run = b.last_run,
        last_episode = b.last_episode, last_event = b.last_event,
        last_attachment = b.last_attachment
    WHERE key = b.host;

    PERFORM lock_for_opening(b.last_run - sender.last_run);
    FOREACH r IN ARRAY b.runs LOOP
        saved := save_run(sender, r);
        run_keys := run_keys || saved.run_key;
        refusal := coalesce(saved.refusal, refusal);
    END LOOP;
    IF cardinality(b.gone_runs) > 0 THEN
        UPDATE runs SET state = 2, closed_us = coalesce(nullif(closed_us, 0), b.now_us),
                        is_behind = false
        WHERE host = b.host AND local_key = ANY (b.gone_runs) AND id IS NOT NULL;
    END IF;
    FOREACH p IN ARRAY b.pieces LOOP
        PERFORM save_piece(b.host, p);
    END LOOP;
    FOREACH a IN ARRAY b.attachments LOOP
        CONTINUE WHEN run_keys[a.run] IS NULL;
        PERFORM save_attachment(b.host, run_keys[a.run], a);
    END LOOP;
    wanted := ARRAY(
        SELECT unnest(ARRAY[id, local_id, size, received])
        FROM (SELECT * FROM contents WHERE coming_from = b.host ORDER BY id LIMIT 256) c);
    -- Deferred triggers must not run while other hosts wait.
    SET CONSTRAINTS ALL IMMEDIATE;
    IF cardinality(b.episodes) + cardinality(b.events) > 0 THEN
        PERFORM save_history(run_keys, b);
    END IF;
    -- Here, and not at the protocol's next message, which might never come.
    COMMIT;
END $$;
