-- Times are microseconds since 1970. Flags, statuses and states are the numbers of their C enums.

-- One row. Ids come from here, so that none is used again after a delete.
CREATE TABLE counters (
    last_episode INTEGER NOT NULL,
    last_event INTEGER NOT NULL,
    pruned_through INTEGER NOT NULL -- every episode left up to this id is one that failed
);
INSERT INTO counters VALUES (0, 0, 0);

CREATE TABLE runs (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT UNIQUE, -- NULL once deleted, until its rows are purged
    name TEXT,
    engine TEXT,
    stream TEXT,
    worlds INTEGER NOT NULL,
    dt_s REAL NOT NULL,
    opened_us INTEGER NOT NULL,
    policy TEXT NOT NULL
);
CREATE INDEX runs_by_name ON runs (name);

CREATE TABLE tags (
    run INTEGER,
    key TEXT,
    value TEXT NOT NULL,
    PRIMARY KEY (run, key)
) WITHOUT ROWID;

-- What changes at every commit, apart from the run so that its policy is not written again.
CREATE TABLE progress (
    run INTEGER PRIMARY KEY,
    state INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    frames INTEGER NOT NULL,
    contacts INTEGER NOT NULL,
    active_us INTEGER NOT NULL,
    closed_us INTEGER NOT NULL,
    worst_status INTEGER NOT NULL,
    seen_flags INTEGER NOT NULL,
    counts BLOB NOT NULL, -- of worlds and episodes by status, and of episodes by flag
    failure_world INTEGER NOT NULL, -- the first failure, or -1
    failure_episode INTEGER NOT NULL,
    failure_id INTEGER NOT NULL, -- 0 until that episode ends
    attachment_bytes INTEGER NOT NULL
);

CREATE TABLE parts (
    run INTEGER,
    number INTEGER,
    name TEXT NOT NULL,
    body TEXT,
    kind INTEGER NOT NULL,
    thickness_m REAL,
    size_m REAL,
    soft_m REAL,
    mass_kg REAL,
    PRIMARY KEY (run, number)
) WITHOUT ROWID;

CREATE TABLE worlds (
    key INTEGER PRIMARY KEY, -- run << 20 | world
    state BLOB
);

-- Each world's status and its totals over all episodes, 64 worlds to a row.
CREATE TABLE tallies (
    key INTEGER PRIMARY KEY, -- the key of its first world
    tallies BLOB NOT NULL
);

CREATE TABLE episodes (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    world INTEGER NOT NULL,
    episode INTEGER NOT NULL,
    seen_flags INTEGER NOT NULL,
    ended_us INTEGER NOT NULL,
    ended_by INTEGER NOT NULL,
    last_event INTEGER NOT NULL, -- its latest flag event, or 0
    state BLOB NOT NULL
);
-- The number is the set of flags that fail an episode.
CREATE INDEX failures_by_world ON episodes (run, world, id, seen_flags) WHERE seen_flags & 562;

-- Ordered by world only within a segment of ids. Otherwise a commit would write a page for each
-- world that ended an episode.
CREATE TABLE episodes_by_world (
    slot INTEGER, -- id >> 14 << 20 | world
    run INTEGER,
    episode INTEGER,
    id INTEGER NOT NULL,
    seen_flags INTEGER NOT NULL,
    PRIMARY KEY (slot, run, episode)
) WITHOUT ROWID;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    at_us INTEGER NOT NULL,
    type INTEGER NOT NULL,
    world INTEGER,
    episode INTEGER,
    flag INTEGER,
    t_s REAL,
    previous INTEGER -- the same episode's flag event before this one, or 0
);

-- Bitmap indexes: a run's events, and its episodes in all, by status and by flag.
CREATE TABLE marks (
    run INTEGER,
    kind INTEGER,
    word INTEGER, -- id >> 6
    bits INTEGER NOT NULL,
    PRIMARY KEY (run, kind, word)
) WITHOUT ROWID;

-- Totals over ended episodes.
CREATE TABLE pairs (
    run INTEGER,
    pair INTEGER, -- lower part << 32 | higher part
    a INTEGER NOT NULL,
    b INTEGER NOT NULL,
    flags INTEGER NOT NULL,
    depth_m REAL,
    episodes INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    world INTEGER NOT NULL,
    episode INTEGER NOT NULL,
    PRIMARY KEY (run, pair)
) WITHOUT ROWID;

CREATE TABLE trends (
    run INTEGER PRIMARY KEY,
    buckets BLOB NOT NULL
);

CREATE TABLE attachments (
    run INTEGER,
    world INTEGER,
    episode INTEGER,
    name TEXT,
    hash INTEGER NOT NULL, -- the sender's word
    size INTEGER NOT NULL,
    content INTEGER,
    charged INTEGER NOT NULL, -- bytes counted against the run's quota
    over_quota INTEGER NOT NULL,
    PRIMARY KEY (run, world, episode, name)
) WITHOUT ROWID;
CREATE INDEX attachments_by_hash ON attachments (run, hash, size, content);
CREATE INDEX attachments_by_content ON attachments (content);

CREATE TABLE contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash INTEGER, -- NULL once nothing refers to it, until its pieces are purged
    size INTEGER NOT NULL,
    received INTEGER NOT NULL
);
CREATE INDEX contents_by_hash ON contents (hash);

CREATE TABLE pieces (
    content INTEGER NOT NULL,
    start INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    UNIQUE (content, start)
);
