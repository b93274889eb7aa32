-- The runs that were closed in their senders' place, which may yet come back. These two tables
-- hold their rows of `trends` and `series` from before the close.
CREATE TABLE reopenable (
    run INTEGER PRIMARY KEY,
    buckets BLOB -- NULL if no episode had ended
);

CREATE TABLE reopenable_series (
    run INTEGER NOT NULL,
    period INTEGER NOT NULL,
    name TEXT NOT NULL,
    ended_us INTEGER NOT NULL,
    totals BLOB NOT NULL,
    UNIQUE (run, period, name)
);
