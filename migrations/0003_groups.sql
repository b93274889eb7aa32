-- The runs that one launch opened under one name. A group goes with the last of its runs.
CREATE TABLE groups (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(8)))),
    name TEXT,
    launch TEXT -- NULL for a run that is a group by itself
);
CREATE INDEX groups_by_name ON groups (name);
CREATE INDEX groups_by_launch ON groups (launch, name) WHERE launch IS NOT NULL;

ALTER TABLE runs ADD COLUMN group_key INTEGER; -- NULL once the run is deleted
INSERT INTO groups (key, name) SELECT key, name FROM runs WHERE id IS NOT NULL;
UPDATE runs SET group_key = key WHERE id IS NOT NULL;
CREATE INDEX runs_by_group ON runs (group_key);

-- When the first failure came, which tells whose is a group's first. 0 in older runs.
ALTER TABLE progress ADD COLUMN failure_us INTEGER NOT NULL DEFAULT 0;

-- Totals over ended episodes, as src/outcomes/totals.h encodes them. A row is either an outcome's,
-- with the period -1, or a period's of training, with the name ''.
CREATE TABLE series (
    run INTEGER NOT NULL,
    period INTEGER NOT NULL,
    name TEXT NOT NULL,
    ended_us INTEGER NOT NULL,
    totals BLOB NOT NULL,
    UNIQUE (run, period, name)
);

-- src/store/upgrade/convert_tallies.c follows this step, in the same transaction.
