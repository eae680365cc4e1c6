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

ALTER TABLE runs ADD COLUMN user_id text COLLATE "C" NOT NULL DEFAULT '';
DROP INDEX runs_by_turn;
DROP INDEX runs_by_key;
CREATE UNIQUE INDEX runs_by_turn ON runs (conversation, user_id, turn) WHERE conversation IS NOT NULL;
CREATE UNIQUE INDEX runs_by_key ON runs (key, user_id) WHERE key IS NOT NULL;
CREATE INDEX runs_by_user ON runs (user_id, number) WHERE user_id <> '';

CREATE TABLE user_items (
    user_id text COLLATE "C" NOT NULL,
    kind    text COLLATE "C" NOT NULL,
    id      text COLLATE "C" NOT NULL,
    item    text NOT NULL,
    PRIMARY KEY (user_id, kind, id)
);

DROP FUNCTION start_run;
CREATE FUNCTION start_run(
    new_id text, own_token bigint, moment bigint, first_step text, parent text, new_worker text, new_digest text,
    new_conversation text, new_turn bigint, new_channel text, new_key text, new_setup text, started bigint,
    new_owner bigint, new_user text
) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
    PERFORM lock_tree(new_id);
    INSERT INTO runs (
        id, top, worker, digest, conversation, turn, channel, key, setup, status, started_at, updated_at, owner, user_id
    )
    SELECT new_id, split_part(new_id, '.', 1), new_worker, new_digest, new_conversation, new_turn, new_channel, new_key,
           new_setup, 'running', started, started, new_owner, new_user
    WHERE parent IS NULL OR EXISTS (SELECT FROM runs WHERE id = parent AND status IN ('running', 'waiting'))
    ON CONFLICT DO NOTHING;
    RETURN append_step(new_id, own_token, moment, 0, 'running', 0, 0, 0, 0, 0, first_step, NULL, NULL, 0);
END $$;

CREATE TABLE attachments (
    run    text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE,
    digest text COLLATE "C" NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (run, digest)
);
