-- A row for each start of a daemon, once the store has been shipped to a fleet, with how far the
-- store had come by then. src/store/shipping.h says how they tell a store from its copies.
CREATE TABLE epochs (
    number INTEGER PRIMARY KEY,
    epoch INTEGER NOT NULL,
    after_event INTEGER NOT NULL,
    after_seq INTEGER NOT NULL
);

-- Attachments have no ids, and change as their bytes arrive. Each change takes the next number.
ALTER TABLE attachments ADD COLUMN change INTEGER; -- NULL in a spare
UPDATE attachments SET change = numbered.change
FROM (SELECT run, world, episode, name, row_number() OVER () change FROM attachments
      WHERE world >= 0) numbered
WHERE (numbered.run, numbered.world, numbered.episode, numbered.name)
    = (attachments.run, attachments.world, attachments.episode, attachments.name);
CREATE INDEX attachments_by_change ON attachments (change);
ALTER TABLE counters ADD COLUMN last_attachment INTEGER NOT NULL DEFAULT 0;
UPDATE counters SET last_attachment = (SELECT ifnull(max(change), 0) FROM attachments);

-- The fleet has at least this much. The cursor itself is in the fleet.
ALTER TABLE counters ADD COLUMN shipped_run INTEGER NOT NULL DEFAULT 0;
ALTER TABLE counters ADD COLUMN shipped_episode INTEGER NOT NULL DEFAULT 0;
ALTER TABLE counters ADD COLUMN shipped_event INTEGER NOT NULL DEFAULT 0;
-- What retention has removed before it was shipped.
ALTER TABLE counters ADD COLUMN lost_episodes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE counters ADD COLUMN lost_events INTEGER NOT NULL DEFAULT 0;
ALTER TABLE counters ADD COLUMN lost_runs INTEGER NOT NULL DEFAULT 0;
