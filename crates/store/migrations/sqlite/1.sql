-- Times are milliseconds since 1970, UTC.

CREATE TABLE definitions (
    digest     TEXT PRIMARY KEY,
    definition TEXT NOT NULL
) STRICT;

CREATE TABLE inventory (
    seq    INTEGER PRIMARY KEY,
    at     INTEGER NOT NULL,
    event  TEXT NOT NULL,
    worker TEXT NOT NULL,
    origin TEXT NOT NULL,
    digest TEXT NOT NULL
) STRICT;

-- The fold of the inventory, kept by the trigger below, so that opening does not read the whole log.
CREATE TABLE standing (
    worker TEXT PRIMARY KEY,
    origin TEXT NOT NULL,
    digest TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TRIGGER inventory_fold AFTER INSERT ON inventory BEGIN
    DELETE FROM standing WHERE worker = new.worker;
    INSERT INTO standing SELECT new.worker, new.origin, new.digest WHERE new.event NOT IN ('retired', 'fired');
END;

CREATE TRIGGER inventory_no_update BEFORE UPDATE ON inventory BEGIN
    SELECT raise(ABORT, 'the inventory is append-only');
END;
CREATE TRIGGER inventory_no_delete BEFORE DELETE ON inventory BEGIN
    SELECT raise(ABORT, 'the inventory is append-only');
END;
-- INSERT OR REPLACE deletes a row without firing the delete trigger.
CREATE TRIGGER inventory_no_replace BEFORE INSERT ON inventory
WHEN EXISTS (SELECT 1 FROM inventory WHERE seq = new.seq) BEGIN
    SELECT raise(ABORT, 'the inventory is append-only');
END;
CREATE TRIGGER definitions_no_update BEFORE UPDATE ON definitions BEGIN
    SELECT raise(ABORT, 'the inventory is append-only');
END;
CREATE TRIGGER definitions_no_delete BEFORE DELETE ON definitions BEGIN
    SELECT raise(ABORT, 'the inventory is append-only');
END;

-- A child's id is its parent's, a dot and a number, so the runs under `x` are the range from `x` up to `x/`.
CREATE TABLE runs (
    number        INTEGER PRIMARY KEY,
    id            TEXT NOT NULL UNIQUE,
    top           TEXT NOT NULL,
    worker        TEXT NOT NULL,
    digest        TEXT NOT NULL,
    conversation  TEXT,
    turn          INTEGER,
    channel       TEXT,
    key           TEXT,
    setup         TEXT NOT NULL,
    status        TEXT NOT NULL,
    output        TEXT,
    error         TEXT,
    steps         INTEGER NOT NULL DEFAULT 0,
    input_tokens  INTEGER NOT NULL DEFAULT 0,
    cached_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cost          REAL NOT NULL DEFAULT 0,
    worked_ms     INTEGER NOT NULL DEFAULT 0,
    started_at    INTEGER NOT NULL,
    updated_at    INTEGER NOT NULL,
    -- The process that drives a top run. It holds a lock on a file of this name for as long as it lives.
    owner         TEXT,
    cancel        INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE UNIQUE INDEX runs_by_turn ON runs (conversation, turn) WHERE conversation IS NOT NULL;
CREATE UNIQUE INDEX runs_by_key ON runs (key) WHERE key IS NOT NULL;
CREATE INDEX runs_to_cancel ON runs (id) WHERE cancel = 1;

CREATE TABLE steps (
    position  INTEGER PRIMARY KEY AUTOINCREMENT,
    run       TEXT NOT NULL,
    at        INTEGER NOT NULL,
    worked_ms INTEGER NOT NULL,
    step      TEXT NOT NULL
) STRICT;

CREATE INDEX steps_by_run ON steps (run, position);

CREATE TABLE counters (
    name  TEXT PRIMARY KEY,
    count INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- What is known of other programs: registered nodes, and discovered services.
CREATE TABLE items (
    kind TEXT NOT NULL,
    id   TEXT NOT NULL,
    item TEXT NOT NULL,
    PRIMARY KEY (kind, id)
) STRICT;
