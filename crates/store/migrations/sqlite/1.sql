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
    -- Both are JSON.
    output        TEXT,
    error         TEXT,
    -- How many steps it has taken, and how many model calls.
    length        INTEGER NOT NULL DEFAULT 0,
    steps         INTEGER NOT NULL DEFAULT 0,
    input_tokens  INTEGER NOT NULL DEFAULT 0,
    cached_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cost          REAL NOT NULL DEFAULT 0,
    worked_ms     INTEGER NOT NULL DEFAULT 0,
    started_at    INTEGER NOT NULL,
    updated_at    INTEGER NOT NULL,
    -- The process that drives a top run. It holds a lock on a file of this name for as long as it lives.
    -- While a cluster drives the run, this is `cluster`.
    owner         TEXT,
    cancel        INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE UNIQUE INDEX runs_by_turn ON runs (conversation, turn) WHERE conversation IS NOT NULL;
CREATE UNIQUE INDEX runs_by_key ON runs (key) WHERE key IS NOT NULL;
CREATE INDEX runs_to_cancel ON runs (id) WHERE cancel = 1;

CREATE TABLE steps (
    position      INTEGER PRIMARY KEY AUTOINCREMENT,
    run           TEXT NOT NULL,
    at            INTEGER NOT NULL,
    worked_ms     INTEGER NOT NULL,
    -- The run's status after it, and what it used.
    status        TEXT NOT NULL,
    model_calls   INTEGER NOT NULL,
    input_tokens  INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost          REAL NOT NULL,
    step          TEXT NOT NULL
) STRICT;

CREATE INDEX steps_by_run ON steps (run, position);

-- A run's row is the fold of its steps, so storing a step is one statement.
CREATE TRIGGER steps_fold AFTER INSERT ON steps BEGIN
    UPDATE runs SET
        status = new.status,
        output = iif(new.status = 'completed', new.step -> 'output', NULL),
        error = iif(new.status = 'failed', new.step -> 'error', NULL),
        length = length + 1,
        steps = steps + new.model_calls,
        input_tokens = input_tokens + new.input_tokens,
        cached_tokens = cached_tokens + new.cached_tokens,
        output_tokens = output_tokens + new.output_tokens,
        cost = cost + new.cost,
        worked_ms = max(worked_ms, new.worked_ms),
        updated_at = new.at,
        -- A run that stops running lets go of its owner here, so another process can take it as soon as it sees that.
        owner = iif(new.status = 'running', owner, NULL),
        cancel = iif(new.status IN ('running', 'waiting'), cancel, 0)
    WHERE id = new.run;
END;

-- Those whose name starts with `/`, a top run's id and `/` are pruned with that run.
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
