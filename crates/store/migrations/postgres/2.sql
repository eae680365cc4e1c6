-- SQLite's migration of the same number says what the columns mean.
ALTER TABLE runs
    ADD COLUMN failure text,
    ADD COLUMN truncated bigint NOT NULL DEFAULT 0,
    ADD COLUMN needs_person bigint NOT NULL DEFAULT 0,
    ADD COLUMN wake_at bigint,
    ADD COLUMN changed_at bigint NOT NULL DEFAULT 0,
    ADD COLUMN cache_write_tokens bigint NOT NULL DEFAULT 0,
    ADD COLUMN reasoning_tokens bigint NOT NULL DEFAULT 0,
    ADD COLUMN unpriced_calls bigint NOT NULL DEFAULT 0;
ALTER TABLE steps
    ADD COLUMN cache_write_tokens bigint NOT NULL DEFAULT 0,
    ADD COLUMN reasoning_tokens bigint NOT NULL DEFAULT 0,
    ADD COLUMN unpriced_calls bigint NOT NULL DEFAULT 0;
UPDATE runs SET failure = 'other' WHERE status = 'failed';
UPDATE runs SET unpriced_calls = steps WHERE cost = 0 AND input_tokens + output_tokens > 0;
UPDATE runs SET needs_person = (status = 'waiting')::integer, changed_at = updated_at;

CREATE INDEX runs_running ON runs (number) WHERE status = 'running';
CREATE INDEX runs_to_wake ON runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_by_change ON runs (channel, worker, changed_at, id, status, needs_person) WHERE channel IS NOT NULL;

-- The new parameters have defaults, since `start_run` and `cancel_under` have nothing to pass for them.
DROP FUNCTION append_step;
CREATE FUNCTION append_step(
    of_run text, own_token bigint, moment bigint, worked bigint, new_status text, calls bigint, input bigint,
    cached bigint, written bigint, price double precision, new_step text, new_output text, new_error text, knows bigint,
    new_failure text DEFAULT NULL, is_cut boolean DEFAULT false, cache_writes bigint DEFAULT 0,
    reasoning bigint DEFAULT 0, unpriced bigint DEFAULT 0, for_person boolean DEFAULT false, wake bigint DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql AS $$ DECLARE stored bigint; BEGIN
    PERFORM lock_tree(of_run);
    SELECT position INTO stored FROM steps WHERE run = of_run AND token = own_token;
    IF found THEN
        RETURN stored;
    END IF;
    UPDATE runs SET
        status = new_status,
        changed_at = CASE WHEN status = new_status AND length > 0 THEN changed_at ELSE moment END,
        needs_person = for_person::integer,
        wake_at = wake,
        output = new_output,
        truncated = is_cut::integer,
        error = new_error,
        failure = new_failure,
        length = length + 1,
        steps = steps + calls,
        input_tokens = input_tokens + input,
        cached_tokens = cached_tokens + cached,
        cache_write_tokens = cache_write_tokens + cache_writes,
        output_tokens = output_tokens + written,
        reasoning_tokens = reasoning_tokens + reasoning,
        cost = cost + price,
        unpriced_calls = unpriced_calls + unpriced,
        worked_ms = greatest(worked_ms, worked),
        updated_at = moment,
        owner = CASE WHEN new_status = 'running' THEN owner END,
        cancel = CASE WHEN new_status IN ('running', 'waiting') THEN cancel ELSE 0 END
    WHERE id = of_run AND status IN ('running', 'waiting') AND length = coalesce(knows, length);
    IF found THEN
        INSERT INTO steps (
            run, at, worked_ms, status, model_calls, input_tokens, cached_tokens, output_tokens, cost, step, token,
            cache_write_tokens, reasoning_tokens, unpriced_calls
        ) VALUES (
            of_run, moment, worked, new_status, calls, input, cached, written, price, new_step, own_token,
            cache_writes, reasoning, unpriced
        ) RETURNING position INTO stored;
    END IF;
    RETURN stored;
END $$;
