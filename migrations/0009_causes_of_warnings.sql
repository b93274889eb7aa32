-- `causes` also counts the episodes that saw a flag on some parts without failing by it. Those rows
-- have 0 here, and the negative of the kind that such a failure would have.
ALTER TABLE causes ADD COLUMN failed INTEGER NOT NULL DEFAULT 1;
-- The pair's greatest depth in those episodes, or NULL if it had none.
ALTER TABLE causes ADD COLUMN depth_m REAL;
