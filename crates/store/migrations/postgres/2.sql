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

ALTER TABLE inventory
    ALTER COLUMN worker TYPE text COLLATE "C",
    ADD COLUMN kind text COLLATE "C" NOT NULL DEFAULT 'worker',
    ADD COLUMN renamed_from text COLLATE "C",
    ADD COLUMN hidden bigint NOT NULL DEFAULT 0,
    ADD COLUMN actor text,
    ADD COLUMN git_commit text,
    ADD COLUMN dirty bigint NOT NULL DEFAULT 0,
    ADD COLUMN last_seq bigint;

CREATE INDEX inventory_by_id ON inventory (kind, worker, seq);
CREATE INDEX inventory_by_kind ON inventory (kind, seq);
CREATE INDEX inventory_by_time ON inventory (at, seq);
CREATE INDEX inventory_renames ON inventory (seq) WHERE renamed_from IS NOT NULL;

CREATE TABLE lifetimes (
    kind      text COLLATE "C" NOT NULL,
    id        text COLLATE "C" NOT NULL,
    first_seq bigint NOT NULL,
    left_seq  bigint NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX lifetimes_by_end ON lifetimes (kind, left_seq, first_seq);
INSERT INTO lifetimes
SELECT 'worker', worker, min(seq),
    CASE WHEN worker IN (SELECT worker FROM standing) THEN 9223372036854775807 ELSE max(seq) END
FROM inventory GROUP BY worker;

CREATE OR REPLACE FUNCTION fold_inventory() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
    INSERT INTO lifetimes
    SELECT kind, id, min(seq), CASE WHEN max(seq) FILTER (WHERE leaves) = max(seq) THEN max(seq) ELSE 9223372036854775807 END
    FROM (
        SELECT kind, worker AS id, seq, event IN ('retired', 'fired') AS leaves FROM appended
        UNION ALL SELECT kind, renamed_from, seq, true FROM appended WHERE renamed_from IS NOT NULL
    ) moves GROUP BY kind, id
    ON CONFLICT (kind, id) DO UPDATE SET left_seq = excluded.left_seq WHERE lifetimes.left_seq <> excluded.left_seq;
    RETURN NULL;
END $$;
DROP TABLE standing;

DROP FUNCTION append_events;
CREATE FUNCTION append_events(
    head bigint, moment bigint, by_actor text, at_commit text, is_dirty boolean, events text[], kinds text[], ids text[],
    former_ids text[], origins text[], digests text[], are_hidden boolean[], texts text[]
) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
    PERFORM FROM workforce_format FOR UPDATE;
    IF head <> (SELECT coalesce(max(seq), 0) FROM inventory) THEN
        RETURN false;
    END IF;
    INSERT INTO definitions SELECT * FROM unnest(digests, texts) AS new (digest, definition)
    WHERE definition IS NOT NULL ON CONFLICT DO NOTHING;
    INSERT INTO inventory (
        seq, at, actor, git_commit, dirty, last_seq, event, kind, worker, renamed_from, origin, digest, hidden
    )
    SELECT head + place, moment, by_actor, at_commit, is_dirty::integer, head + cardinality(events),
        event, kind, id, former_id, origin, digest, is_hidden::integer
    FROM unnest(events, kinds, ids, former_ids, origins, digests, are_hidden)
        WITH ORDINALITY AS new (event, kind, id, former_id, origin, digest, is_hidden, place);
    RETURN true;
END $$;
