-- A kind is a number for "never failed", or for a failure's flag and pair: see episode_table.h.

-- Totals over the ended episodes that failed, whether or not their rows are kept. There is a row
-- for each sample of failures.
CREATE TABLE causes (
    run INTEGER,
    kind INTEGER,
    flag INTEGER, -- these three as in `episodes`; NULL in the row that further kinds share
    a INTEGER,
    b INTEGER,
    episodes INTEGER NOT NULL,
    first_us INTEGER NOT NULL, -- when the first of them ended, and which it was
    first_world INTEGER NOT NULL,
    first_episode INTEGER NOT NULL,
    last_us INTEGER NOT NULL,
    last_world INTEGER NOT NULL,
    last_episode INTEGER NOT NULL,
    PRIMARY KEY (run, kind)
) WITHOUT ROWID;

-- Which episodes of each kind are kept. sample_table.h describes the columns.
CREATE TABLE samples (
    run INTEGER,
    kind INTEGER,
    share INTEGER NOT NULL,
    kept INTEGER NOT NULL,
    old INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    reasons INTEGER NOT NULL,
    due INTEGER NOT NULL,
    PRIMARY KEY (run, kind)
) WITHOUT ROWID;
CREATE INDEX samples_due ON samples (run) WHERE due;

-- Events that stay only long enough for followers to read them. Each row ends a chain of them.
CREATE TABLE passing_events (last_event INTEGER PRIMARY KEY);

-- The events of deletes, which have no run to go with.
CREATE INDEX delete_events ON events (id) WHERE run_id NOT NULL;

-- A row for each jump of the wall clock. age_clock.h says how ages follow from them.
CREATE TABLE clock_eras (
    after_episode INTEGER NOT NULL,
    after_event INTEGER NOT NULL,
    offset_us INTEGER NOT NULL,
    began_us INTEGER NOT NULL
);

ALTER TABLE counters DROP COLUMN pruned_through;
-- Episodes up to this id were stored by a release that kept every failure.
ALTER TABLE counters ADD COLUMN old_through INTEGER NOT NULL DEFAULT 0;
-- The same for runs, by their keys. That release never deleted one to make room.
ALTER TABLE counters ADD COLUMN old_runs_through INTEGER NOT NULL DEFAULT 0;
-- convert_samples.c has counted the episodes up to this id. NULL once it has counted them all.
ALTER TABLE counters ADD COLUMN counted_through INTEGER;
-- The wall clock as last noted, and the last ids at that time.
ALTER TABLE counters ADD COLUMN clock_us INTEGER NOT NULL DEFAULT 0;
ALTER TABLE counters ADD COLUMN clock_episode INTEGER NOT NULL DEFAULT 0;
ALTER TABLE counters ADD COLUMN clock_event INTEGER NOT NULL DEFAULT 0;

WITH now(us) AS (SELECT (strftime('%s') + 1) * 1000000)
UPDATE counters SET
    old_through = last_episode,
    old_runs_through = (SELECT coalesce(max(key), 0) FROM runs),
    counted_through = 0,
    clock_us = (SELECT coalesce((SELECT max(active_us) FROM progress WHERE active_us <= us), us)
                FROM now),
    clock_episode = last_episode,
    clock_event = last_event;
