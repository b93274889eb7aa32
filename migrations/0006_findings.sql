-- Mistakes in a run's model, numbered as they came. src/health/findings.h bounds how many.
CREATE TABLE findings (
    run INTEGER NOT NULL,
    number INTEGER NOT NULL,
    code TEXT NOT NULL,
    a TEXT,
    b TEXT,
    count INTEGER NOT NULL,
    message TEXT NOT NULL,
    UNIQUE (run, number)
);
