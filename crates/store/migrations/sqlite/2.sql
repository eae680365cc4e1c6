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
