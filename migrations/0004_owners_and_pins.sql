-- The name of the token that opened it. NULL if that had none.
ALTER TABLE runs ADD COLUMN owner TEXT;
ALTER TABLE groups ADD COLUMN owner TEXT;

-- The runs that nothing may remove.
CREATE TABLE pins (
    run INTEGER PRIMARY KEY,
    note TEXT
);

ALTER TABLE events ADD COLUMN actor TEXT; -- who did it
ALTER TABLE events ADD COLUMN note TEXT; -- a pin's
-- The event of a delete outlives its run, so it has the run's id here, and 0 in `run`.
ALTER TABLE events ADD COLUMN run_id TEXT;
