-- How a run ended, beside its status.
ALTER TABLE runs ADD COLUMN failure TEXT;
ALTER TABLE runs ADD COLUMN truncated INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET failure = 'other' WHERE status = 'failed';

ALTER TABLE runs ADD COLUMN cache_write_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN reasoning_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN unpriced_calls INTEGER NOT NULL DEFAULT 0;
ALTER TABLE steps ADD COLUMN cache_write_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE steps ADD COLUMN reasoning_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE steps ADD COLUMN unpriced_calls INTEGER NOT NULL DEFAULT 0;
-- Format 1 stored an unknown price as a cost of 0. `offline` is free, and uses no tokens.
UPDATE runs SET unpriced_calls = steps WHERE cost = 0 AND input_tokens + output_tokens > 0;

-- What a waiting run waits for, and when a run's status last changed.
ALTER TABLE runs ADD COLUMN needs_person INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN wake_at INTEGER;
ALTER TABLE runs ADD COLUMN changed_at INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET needs_person = (status = 'waiting'), changed_at = updated_at;

CREATE INDEX runs_running ON runs (number) WHERE status = 'running';
CREATE INDEX runs_waiting ON runs (number) WHERE status = 'waiting';
CREATE INDEX runs_to_wake ON runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_by_change ON runs (channel, worker, changed_at, id, status, needs_person) WHERE channel IS NOT NULL;

DROP TRIGGER steps_fold;
CREATE TRIGGER steps_fold AFTER INSERT ON steps BEGIN
    UPDATE runs SET
        length = length + 1,
        steps = steps + new.model_calls,
        input_tokens = input_tokens + new.input_tokens,
        cached_tokens = cached_tokens + new.cached_tokens,
        cache_write_tokens = cache_write_tokens + new.cache_write_tokens,
        output_tokens = output_tokens + new.output_tokens,
        reasoning_tokens = reasoning_tokens + new.reasoning_tokens,
        cost = cost + new.cost,
        unpriced_calls = unpriced_calls + new.unpriced_calls,
        worked_ms = max(worked_ms, new.worked_ms),
        updated_at = new.at
    WHERE id = new.run;
    -- Most steps leave the status as it is, and so touch no index.
    UPDATE runs SET
        status = new.status,
        changed_at = new.at,
        output = iif(new.status = 'completed', new.step -> 'output', NULL),
        truncated = iif(new.status = 'completed', coalesce(new.step ->> 'truncated', 0), 0),
        error = iif(new.status = 'failed', new.step -> 'error', NULL),
        failure = iif(new.status = 'failed', new.step ->> 'failure', NULL),
        needs_person = iif(new.status = 'waiting', new.step ->> 'needs_person', 0),
        wake_at = iif(new.status = 'waiting', new.step ->> 'wake_at', NULL),
        -- A run that stops running lets go of its owner here, so another process can take it as soon as it sees that.
        owner = iif(new.status = 'running', owner, NULL),
        cancel = iif(new.status IN ('running', 'waiting'), cancel, 0)
    WHERE id = new.run AND status <> new.status;
END;

-- The inventory holds skills, resources and settings too. `worker` is the id, whatever the kind.
ALTER TABLE inventory ADD COLUMN kind TEXT NOT NULL DEFAULT 'worker';
ALTER TABLE inventory ADD COLUMN renamed_from TEXT;
ALTER TABLE inventory ADD COLUMN hidden INTEGER NOT NULL DEFAULT 0;
ALTER TABLE inventory ADD COLUMN actor TEXT;
ALTER TABLE inventory ADD COLUMN git_commit TEXT;
ALTER TABLE inventory ADD COLUMN dirty INTEGER NOT NULL DEFAULT 0;
-- The last event of the same append. The inventory is only ever seen between appends.
ALTER TABLE inventory ADD COLUMN last_seq INTEGER;

CREATE INDEX inventory_by_id ON inventory (kind, worker, seq);
CREATE INDEX inventory_by_kind ON inventory (kind, seq);
CREATE INDEX inventory_by_time ON inventory (at, seq);
CREATE INDEX inventory_renames ON inventory (seq) WHERE renamed_from IS NOT NULL;

-- Each id that has been in the inventory: its first event, and the one with which it left, or else the largest integer.
CREATE TABLE lifetimes (
    kind      TEXT NOT NULL,
    id        TEXT NOT NULL,
    first_seq INTEGER NOT NULL,
    left_seq  INTEGER NOT NULL,
    PRIMARY KEY (kind, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX lifetimes_by_end ON lifetimes (kind, left_seq, first_seq);
INSERT INTO lifetimes
SELECT 'worker', worker, min(seq), iif(worker IN (SELECT worker FROM standing), 9223372036854775807, max(seq))
FROM inventory GROUP BY worker;

DROP TRIGGER inventory_fold;
DROP TABLE standing;
CREATE TRIGGER inventory_fold AFTER INSERT ON inventory BEGIN
    INSERT INTO lifetimes
    VALUES (new.kind, new.worker, new.seq, iif(new.event IN ('retired', 'fired'), new.seq, 9223372036854775807))
    ON CONFLICT DO UPDATE SET left_seq = excluded.left_seq WHERE left_seq <> excluded.left_seq;
    UPDATE lifetimes SET left_seq = new.seq WHERE kind = 'worker' AND id = new.renamed_from;
END;

-- A run belongs to a user, or with an empty name, to the operator. So do conversations and idempotency keys.
ALTER TABLE runs ADD COLUMN user_id TEXT NOT NULL DEFAULT '';
DROP INDEX runs_by_turn;
DROP INDEX runs_by_key;
CREATE UNIQUE INDEX runs_by_turn ON runs (conversation, user_id, turn) WHERE conversation IS NOT NULL;
CREATE UNIQUE INDEX runs_by_key ON runs (key, user_id) WHERE key IS NOT NULL;
CREATE INDEX runs_by_user ON runs (user_id, number) WHERE user_id <> '';

CREATE TABLE user_items (
    user_id TEXT NOT NULL,
    kind    TEXT NOT NULL,
    id      TEXT NOT NULL,
    item    TEXT NOT NULL,
    PRIMARY KEY (user_id, kind, id)
) STRICT, WITHOUT ROWID;

-- Images and PDFs. Steps hold only their digests.
CREATE TABLE attachments (
    run    TEXT NOT NULL,
    digest TEXT NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (run, digest)
) STRICT;
CREATE TRIGGER runs_drop_attachments AFTER DELETE ON runs BEGIN
    DELETE FROM attachments WHERE run = old.id;
END;
