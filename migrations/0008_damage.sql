-- The runs in which the daemon has met damage. src/store/sqlite/damage.h describes them.
CREATE TABLE damage (
    run INTEGER PRIMARY KEY,
    found_us INTEGER NOT NULL,
    cause TEXT NOT NULL
);

-- Of `bytes`. NULL in older pieces.
ALTER TABLE pieces ADD COLUMN checksum INTEGER;
