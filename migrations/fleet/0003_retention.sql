-- The tables of the fleet's retention, which docs/fleet.md describes. src/fleet/upkeep.c calls
-- retention_plan (0004), which gives runs their jobs, and then retention_step (0006) until nothing
-- is left. The rules are in the database, so that they are the same whichever release calls them.
-- They write no row that a host writes, except to delete a run, and give way when they meet a lock.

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

-- Mending a mistaken limit stops at once what was planned under it.
CREATE FUNCTION call_off_plan() RETURNS trigger LANGUAGE plpgsql
SET search_path = simhealth_data AS $$
BEGIN
    UPDATE sweeps SET job = NULL WHERE job LIKE 'delete%';
    new.old_episode := 0;
    new.old_event := 0;
    RETURN new;
END $$;
CREATE TRIGGER limit_changed BEFORE UPDATE ON retention FOR EACH ROW
WHEN (new.max_store != old.max_store OR new.max_age_s != old.max_age_s)
EXECUTE FUNCTION call_off_plan();

-- Every batch that holds anything of a run writes its row, so this tells which runs have news.
ALTER TABLE runs ADD COLUMN revision bigint NOT NULL DEFAULT 0;

CREATE FUNCTION count_revision() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    new.revision := old.revision + 1;
    RETURN new;
END $$;
CREATE TRIGGER run_revised BEFORE UPDATE ON runs FOR EACH ROW EXECUTE FUNCTION count_revision();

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
    -- The next three are as of when it was last given the job 'thin'.
    planned_us bigint NOT NULL DEFAULT 0,
    revision bigint NOT NULL, -- the run's
    terms text, -- its pin and the counts; NULL if the job failed
    revised_us bigint NOT NULL, -- age_clock_us, when that revision was first seen
    thinned_episode bigint NOT NULL DEFAULT 0, -- up to this id, its episodes are within the shares
    oldest_episode bigint,
    flags bigint NOT NULL DEFAULT 0, -- those that the episodes in the next column were first to see
    first_with_flags bigint[] NOT NULL DEFAULT '{}',
    tidy_at_event bigint, -- it is to be tidied once this event has passed
    tidied_event bigint NOT NULL DEFAULT 0, -- how far that job has come
    events bigint NOT NULL DEFAULT 0, -- how many it has, up to the id in the next column
    counted_event bigint NOT NULL DEFAULT 0,
    bytes bigint NOT NULL DEFAULT 0, -- without the contents of attachments
    attached_bytes bigint NOT NULL DEFAULT 0, -- of the contents that no other attachment has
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

CREATE VIEW unused_contents AS
SELECT content FROM loose_contents l
WHERE NOT EXISTS (SELECT FROM attachments a WHERE a.content = l.content);

ALTER TABLE deleted_runs ADD COLUMN number bigint GENERATED ALWAYS AS IDENTITY UNIQUE;

-- How many of a run's episodes have rows, as in struct kept_row.
CREATE VIEW kept AS
SELECT run, sum(s.shipped - coalesce(removed, 0))::bigint AS episodes,
       coalesce(sum(s.shipped - coalesce(removed, 0)) FILTER (WHERE kind != 0), 0)::bigint
           AS failed,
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
