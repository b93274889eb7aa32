-- One row: 128 random bits as hex, which tell this store from any other. A backup has the same.
CREATE TABLE identity (id TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(16))));

-- SQL cannot read an episode's state, so src/store/upgrade/convert_episodes.c moves the old rows
-- into the new table, in batches. The upgrade is unfinished for as long as episodes_0001 exists.
ALTER TABLE episodes RENAME TO episodes_0001;

CREATE TABLE episodes (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    world INTEGER NOT NULL,
    episode INTEGER NOT NULL,
    seen_flags INTEGER NOT NULL,
    ended_us INTEGER NOT NULL,
    ended_by INTEGER NOT NULL,
    last_event INTEGER NOT NULL, -- its latest flag event, or 0
    status INTEGER NOT NULL, -- the worst it had: 1 is OK, 2 DEGRADED, 3 INVALID
    peak_depth_m REAL,
    failure_flag INTEGER, -- the flag that failed it, or NULL
    failure_a INTEGER, -- the failing pair, as numbers in `parts`; NULL where it names no part
    failure_b INTEGER,
    state BLOB NOT NULL
);
CREATE INDEX failed_by_world ON episodes (run, world, id, seen_flags) WHERE status = 3;
