SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA pinned_state;
CREATE FUNCTION pinned_state.append_events(head bigint, moment bigint, events text[], workers text[], origins text[], digests text[], texts text[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$ BEGIN
    PERFORM FROM workforce_format FOR UPDATE;
    IF head <> (SELECT coalesce(max(seq), 0) FROM inventory) THEN
        RETURN false;
    END IF;
    INSERT INTO definitions SELECT * FROM unnest(digests, texts) AS new (digest, definition)
    WHERE definition IS NOT NULL ON CONFLICT DO NOTHING;
    INSERT INTO inventory SELECT head + place, moment, event, worker, origin, digest
    FROM unnest(events, workers, origins, digests) WITH ORDINALITY AS new (event, worker, origin, digest, place);
    RETURN true;
END $$;
CREATE FUNCTION pinned_state.append_step(of_run text, own_token bigint, moment bigint, worked bigint, new_status text, calls bigint, input bigint, cached bigint, written bigint, price double precision, new_step text, new_output text, new_error text, knows bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$ DECLARE stored bigint; BEGIN
    PERFORM lock_tree(of_run);
    SELECT position INTO stored FROM steps WHERE run = of_run AND token = own_token;
    IF found THEN
        RETURN stored;
    END IF;
    UPDATE runs SET
        status = new_status,
        output = new_output,
        error = new_error,
        length = length + 1,
        steps = steps + calls,
        input_tokens = input_tokens + input,
        cached_tokens = cached_tokens + cached,
        output_tokens = output_tokens + written,
        cost = cost + price,
        worked_ms = greatest(worked_ms, worked),
        updated_at = moment,
        owner = CASE WHEN new_status = 'running' THEN owner END,
        cancel = CASE WHEN new_status IN ('running', 'waiting') THEN cancel ELSE 0 END
    WHERE id = of_run AND status IN ('running', 'waiting') AND length = coalesce(knows, length);
    IF found THEN
        INSERT INTO steps
        VALUES (DEFAULT, of_run, moment, worked, new_status, calls, input, cached, written, price, new_step, own_token)
        RETURNING position INTO stored;
    END IF;
    RETURN stored;
END $$;
CREATE FUNCTION pinned_state.cancel_under(above text, moment bigint, ending text) RETURNS TABLE(run text, worked_ms bigint, stored bigint)
    LANGUAGE plpgsql
    AS $$ BEGIN
    PERFORM lock_tree(above);
    FOR run, worked_ms IN
        SELECT id, runs.worked_ms FROM runs
        WHERE id > above AND id < above || '/' AND status IN ('running', 'waiting') ORDER BY id DESC
    LOOP
        stored := append_step(run, NULL, moment, worked_ms, 'cancelled', 0, 0, 0, 0, 0, ending, NULL, NULL, NULL);
        RETURN NEXT;
    END LOOP;
END $$;
CREATE FUNCTION pinned_state.claim(run text, me bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$ BEGIN
    PERFORM lock_tree(run);
    UPDATE runs SET owner = me
    WHERE id = run AND (owner IS NULL OR owner = me OR (owner <> 0 AND owner NOT IN (SELECT live_owners())));
    RETURN found;
END $$;
CREATE FUNCTION pinned_state.fold_inventory() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pinned_state'
    AS $$ BEGIN
    DELETE FROM standing WHERE worker IN (SELECT worker FROM appended);
    INSERT INTO standing SELECT worker, origin, digest
    FROM (SELECT DISTINCT ON (worker) * FROM appended ORDER BY worker, seq DESC) latest
    WHERE event NOT IN ('retired', 'fired');
    RETURN NULL;
END $$;
CREATE FUNCTION pinned_state.live_owners() RETURNS SETOF bigint
    LANGUAGE sql
    AS $$
    SELECT classid::bigint << 32 | objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND granted
$$;
CREATE FUNCTION pinned_state.lock_tree(run text) RETURNS void
    LANGUAGE plpgsql
    AS $$ BEGIN
    PERFORM FROM runs WHERE id = split_part(run, '.', 1) FOR NO KEY UPDATE;
END $$;
CREATE FUNCTION pinned_state.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
    RAISE 'the inventory is append-only';
END $$;
CREATE FUNCTION pinned_state.start_run(new_id text, own_token bigint, moment bigint, first_step text, parent text, new_worker text, new_digest text, new_conversation text, new_turn bigint, new_channel text, new_key text, new_setup text, started bigint, new_owner bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$ BEGIN
    PERFORM lock_tree(new_id);
    INSERT INTO runs (id, top, worker, digest, conversation, turn, channel, key, setup, status, started_at, updated_at, owner)
    SELECT new_id, split_part(new_id, '.', 1), new_worker, new_digest, new_conversation, new_turn, new_channel, new_key,
           new_setup, 'running', started, started, new_owner
    WHERE parent IS NULL OR EXISTS (SELECT FROM runs WHERE id = parent AND status IN ('running', 'waiting'))
    ON CONFLICT DO NOTHING;
    RETURN append_step(new_id, own_token, moment, 0, 'running', 0, 0, 0, 0, 0, first_step, NULL, NULL, 0);
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE pinned_state.counters (
    name text NOT NULL COLLATE pg_catalog."C",
    count bigint NOT NULL
);
CREATE TABLE pinned_state.definitions (
    digest text NOT NULL COLLATE pg_catalog."C",
    definition text NOT NULL
);
CREATE TABLE pinned_state.inventory (
    seq bigint NOT NULL,
    at bigint NOT NULL,
    event text NOT NULL,
    worker text NOT NULL,
    origin text NOT NULL,
    digest text NOT NULL
);
CREATE TABLE pinned_state.items (
    kind text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    item text NOT NULL
);
CREATE TABLE pinned_state.runs (
    number bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    top text NOT NULL COLLATE pg_catalog."C",
    worker text NOT NULL,
    digest text NOT NULL,
    conversation text,
    turn bigint,
    channel text,
    key text,
    setup text NOT NULL,
    status text NOT NULL,
    output text,
    error text,
    length bigint DEFAULT 0 NOT NULL,
    steps bigint DEFAULT 0 NOT NULL,
    input_tokens bigint DEFAULT 0 NOT NULL,
    cached_tokens bigint DEFAULT 0 NOT NULL,
    output_tokens bigint DEFAULT 0 NOT NULL,
    cost double precision DEFAULT 0 NOT NULL,
    worked_ms bigint DEFAULT 0 NOT NULL,
    started_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    owner bigint,
    cancel bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='70');
ALTER TABLE pinned_state.runs ALTER COLUMN number ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME pinned_state.runs_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE pinned_state.standing (
    worker text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL,
    digest text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE pinned_state.steps (
    "position" bigint NOT NULL,
    run text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    worked_ms bigint NOT NULL,
    status text NOT NULL,
    model_calls bigint NOT NULL,
    input_tokens bigint NOT NULL,
    cached_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost double precision NOT NULL,
    step text NOT NULL,
    token bigint,
    xact xid8 DEFAULT pg_current_xact_id() NOT NULL
);
ALTER TABLE pinned_state.steps ALTER COLUMN "position" ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME pinned_state.steps_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE pinned_state.workforce_format (
    version bigint NOT NULL
);
INSERT INTO pinned_state.definitions VALUES ('sha256:06315f6e114b6552311dff9da6492af9222467d2ea03ce98b62464f0e35a5b81', '{"name":"temp","description":"Helps.","instructions":"Help."}');
INSERT INTO pinned_state.definitions VALUES ('sha256:a5d30b2e2b87dcd5e8a116d8ec84d90ed3428dc97eb033f0b6c3a34559b57e1b', '{"description":"Writes.","instructions":"You are scribe."}');
INSERT INTO pinned_state.definitions VALUES ('sha256:c1b4669fe453011f2567d74bfd227f847541221d813196bfce03b8212e2b746d', '{"description":"Writes letters.","instructions":"You are scribe."}');
INSERT INTO pinned_state.definitions VALUES ('sha256:dfb348d28f480d78a9e44ffe0272b508ebc81aba6593b8567f919311ed4f5e68', '{"name":"gone","description":"Leaves.","instructions":"Leave."}');
INSERT INTO pinned_state.definitions VALUES ('sha256:e3eb6116b20e6eb89c7947ec0ccbb7aeaebd97936df4b66f30aac3e2f363723f', '{"description":"Pays invoices.","instructions":"You are clerk.","tools":["shell"]}');
INSERT INTO pinned_state.definitions VALUES ('sha256:e5dcabe22db8ffb41fc2c46496ab117937a6888bc01b6041f028cb797fc8522a', '{"description":"Takes requests.","instructions":"You are desk.","delegates":["*"]}');
INSERT INTO pinned_state.definitions VALUES ('sha256:ec83b8d224890ecbab854ebabca5026b65f841f61a7979288d2ab29d4fc55ab6', '{"description":"Counts.","instructions":"You are counter.","discover":[],"output":{"type":"object"}}');
INSERT INTO pinned_state.inventory VALUES (1, 1798195519499, 'registered', 'clerk', 'tree', 'sha256:e3eb6116b20e6eb89c7947ec0ccbb7aeaebd97936df4b66f30aac3e2f363723f');
INSERT INTO pinned_state.inventory VALUES (2, 1798195519499, 'registered', 'counter', 'tree', 'sha256:ec83b8d224890ecbab854ebabca5026b65f841f61a7979288d2ab29d4fc55ab6');
INSERT INTO pinned_state.inventory VALUES (3, 1798195519499, 'registered', 'desk', 'tree', 'sha256:e5dcabe22db8ffb41fc2c46496ab117937a6888bc01b6041f028cb797fc8522a');
INSERT INTO pinned_state.inventory VALUES (4, 1798195519499, 'registered', 'scribe', 'tree', 'sha256:a5d30b2e2b87dcd5e8a116d8ec84d90ed3428dc97eb033f0b6c3a34559b57e1b');
INSERT INTO pinned_state.inventory VALUES (5, 1798195519559, 'hired', 'hired.temp', 'hired', 'sha256:06315f6e114b6552311dff9da6492af9222467d2ea03ce98b62464f0e35a5b81');
INSERT INTO pinned_state.inventory VALUES (6, 1798195519893, 'hired', 'hired.gone', 'hired', 'sha256:dfb348d28f480d78a9e44ffe0272b508ebc81aba6593b8567f919311ed4f5e68');
INSERT INTO pinned_state.inventory VALUES (7, 1798195520301, 'fired', 'hired.gone', 'hired', 'sha256:dfb348d28f480d78a9e44ffe0272b508ebc81aba6593b8567f919311ed4f5e68');
INSERT INTO pinned_state.inventory VALUES (8, 1798195529079, 'changed', 'scribe', 'tree', 'sha256:c1b4669fe453011f2567d74bfd227f847541221d813196bfce03b8212e2b746d');
INSERT INTO pinned_state.inventory VALUES (9, 1798195529079, 'retired', 'counter', 'tree', 'sha256:ec83b8d224890ecbab854ebabca5026b65f841f61a7979288d2ab29d4fc55ab6');
INSERT INTO pinned_state.runs VALUES (1, '387d487a87353b02', '387d487a87353b02', 'counter', 'sha256:ec83b8d224890ecbab854ebabca5026b65f841f61a7979288d2ab29d4fc55ab6', NULL, NULL, NULL, NULL, '{"task":"How many?","chain":[],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'completed', '{"count":3}', NULL, 5, 2, 200, 0, 20, 0, 141, 1798195520747, 1798195520893, NULL, 0);
INSERT INTO pinned_state.runs VALUES (2, '38ebdc5b089e00d1', '38ebdc5b089e00d1', 'desk', 'sha256:e5dcabe22db8ffb41fc2c46496ab117937a6888bc01b6041f028cb797fc8522a', 'letters', 0, NULL, NULL, '{"task":"scribe a letter to Zoë","chain":[],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'completed', '"desk: scribe did a letter to Zoë"', NULL, 6, 2, 200, 0, 20, 0, 252, 1798195521194, 1798195521446, NULL, 0);
INSERT INTO pinned_state.runs VALUES (3, '38ebdc5b089e00d1.1', '38ebdc5b089e00d1', 'scribe', 'sha256:a5d30b2e2b87dcd5e8a116d8ec84d90ed3428dc97eb033f0b6c3a34559b57e1b', NULL, NULL, NULL, NULL, '{"task":"a letter to Zoë","chain":["desk"],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'completed', '"scribe did a letter to Zoë"', NULL, 3, 1, 100, 0, 10, 0, 52, 1798195521306, 1798195521359, NULL, 0);
INSERT INTO pinned_state.runs VALUES (4, 'ce2a24f7a05e6085', 'ce2a24f7a05e6085', 'scribe', 'sha256:a5d30b2e2b87dcd5e8a116d8ec84d90ed3428dc97eb033f0b6c3a34559b57e1b', NULL, NULL, NULL, NULL, '{"task":"refuse","chain":[],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'failed', NULL, '"openai/test: HTTP 400: refused"', 2, 0, 0, 0, 0, 0, 77, 1798195521821, 1798195521898, NULL, 0);
INSERT INTO pinned_state.runs VALUES (5, '02d5c632ccf1a459', '02d5c632ccf1a459', 'clerk', 'sha256:e3eb6116b20e6eb89c7947ec0ccbb7aeaebd97936df4b66f30aac3e2f363723f', NULL, NULL, NULL, NULL, '{"task":"1","chain":[],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'completed', '"clerk: paid 1\n"', NULL, 10, 2, 200, 0, 20, 0, 221, 1798195522308, 1798195523815, NULL, 0);
INSERT INTO pinned_state.runs VALUES (6, 'a9820228ba8b9661', 'a9820228ba8b9661', 'clerk', 'sha256:e3eb6116b20e6eb89c7947ec0ccbb7aeaebd97936df4b66f30aac3e2f363723f', NULL, NULL, NULL, NULL, '{"task":"2","chain":[],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'completed', '"clerk: A person denied this call: Too much."', NULL, 9, 2, 200, 0, 20, 0, 179, 1798195524194, 1798195525471, NULL, 0);
INSERT INTO pinned_state.runs VALUES (7, '9c532267b7051755', '9c532267b7051755', 'desk', 'sha256:e5dcabe22db8ffb41fc2c46496ab117937a6888bc01b6041f028cb797fc8522a', NULL, NULL, NULL, NULL, '{"task":"clerk 3","chain":[],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'cancelled', NULL, NULL, 5, 1, 100, 0, 10, 0, 176, 1798195525903, 1798195527540, NULL, 0);
INSERT INTO pinned_state.runs VALUES (8, '9c532267b7051755.1', '9c532267b7051755', 'clerk', 'sha256:e3eb6116b20e6eb89c7947ec0ccbb7aeaebd97936df4b66f30aac3e2f363723f', NULL, NULL, NULL, NULL, '{"task":"3","chain":["desk"],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'cancelled', NULL, NULL, 5, 1, 100, 0, 10, 0, 89, 1798195525981, 1798195527532, NULL, 0);
INSERT INTO pinned_state.runs VALUES (9, '200147d97b6e3c7d', '200147d97b6e3c7d', 'scribe', 'sha256:a5d30b2e2b87dcd5e8a116d8ec84d90ed3428dc97eb033f0b6c3a34559b57e1b', 'notes', 0, NULL, NULL, '{"task":"long note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note ","chain":[],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'completed', '"scribe did long note note note note note note note "', NULL, 3, 1, 100, 0, 10, 0, 60, 1798195528029, 1798195528090, NULL, 0);
INSERT INTO pinned_state.runs VALUES (10, 'ecdbe414f75e7877', 'ecdbe414f75e7877', 'scribe', 'sha256:a5d30b2e2b87dcd5e8a116d8ec84d90ed3428dc97eb033f0b6c3a34559b57e1b', 'notes', 1, NULL, NULL, '{"task":"long note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note ","chain":[],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'completed', '"scribe did long note note note note note note note "', NULL, 3, 1, 100, 0, 10, 0, 60, 1798195528323, 1798195528384, NULL, 0);
INSERT INTO pinned_state.runs VALUES (11, 'b9a511835644d16d', 'b9a511835644d16d', 'scribe', 'sha256:a5d30b2e2b87dcd5e8a116d8ec84d90ed3428dc97eb033f0b6c3a34559b57e1b', 'notes', 2, NULL, NULL, '{"task":"long note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note ","chain":[],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'completed', '"scribe did long note note note note note note note "', NULL, 4, 2, 200, 0, 20, 0, 147, 1798195528720, 1798195528868, NULL, 0);
INSERT INTO pinned_state.runs VALUES (12, '546f5aa864eef01a', '546f5aa864eef01a', 'desk', 'sha256:e5dcabe22db8ffb41fc2c46496ab117937a6888bc01b6041f028cb797fc8522a', NULL, NULL, NULL, NULL, '{"task":"clerk 7","chain":[],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'waiting', NULL, NULL, 4, 1, 100, 0, 10, 0, 213, 1798195529111, 1798195529325, NULL, 0);
INSERT INTO pinned_state.runs VALUES (13, '546f5aa864eef01a.1', '546f5aa864eef01a', 'clerk', 'sha256:e3eb6116b20e6eb89c7947ec0ccbb7aeaebd97936df4b66f30aac3e2f363723f', NULL, NULL, NULL, NULL, '{"task":"7","chain":["desk"],"models":["openai/test"],"forced_model":[],"default_model":["openai/test"],"output":null}', 'waiting', NULL, NULL, 4, 1, 100, 0, 10, 0, 40, 1798195529283, 1798195529323, NULL, 0);
INSERT INTO pinned_state.standing VALUES ('clerk', 'tree', 'sha256:e3eb6116b20e6eb89c7947ec0ccbb7aeaebd97936df4b66f30aac3e2f363723f');
INSERT INTO pinned_state.standing VALUES ('desk', 'tree', 'sha256:e5dcabe22db8ffb41fc2c46496ab117937a6888bc01b6041f028cb797fc8522a');
INSERT INTO pinned_state.standing VALUES ('hired.temp', 'hired', 'sha256:06315f6e114b6552311dff9da6492af9222467d2ea03ce98b62464f0e35a5b81');
INSERT INTO pinned_state.standing VALUES ('scribe', 'tree', 'sha256:c1b4669fe453011f2567d74bfd227f847541221d813196bfce03b8212e2b746d');
INSERT INTO pinned_state.steps VALUES (1, '387d487a87353b02', 1798195520752, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"How many?"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (2, '387d487a87353b02', 1798195520811, 59, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"three"},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":35}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (3, '387d487a87353b02', 1798195520831, 79, 'running', 0, 0, 0, 0, 0, '{"step":"corrected","text":"Your answer does not satisfy the output schema: it is not JSON (expected ident at line 1 column 2). Reply with the corrected JSON alone."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (4, '387d487a87353b02', 1798195520891, 139, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"{\"count\": 3}"},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":29}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (5, '387d487a87353b02', 1798195520893, 141, 'completed', 0, 0, 0, 0, 0, '{"step":"ended","status":"completed","output":{"count":3}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (6, '38ebdc5b089e00d1', 1798195521206, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"scribe a letter to Zoë","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (7, '38ebdc5b089e00d1', 1798195521269, 75, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"","calls":[{"id":"call_2","name":"delegate","arguments":{"worker":"scribe","task":"a letter to Zoë"}}]},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":42}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (8, '38ebdc5b089e00d1', 1798195521288, 94, 'running', 0, 0, 0, 0, 0, '{"step":"called","call":1,"tool":"delegate","arguments":{"worker":"scribe","task":"a letter to Zoë"}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (9, '38ebdc5b089e00d1.1', 1798195521306, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"a letter to Zoë","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (10, '38ebdc5b089e00d1.1', 1798195521349, 42, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"scribe did a letter to Zoë"},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":27}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (11, '38ebdc5b089e00d1.1', 1798195521359, 52, 'completed', 0, 0, 0, 0, 0, '{"step":"ended","status":"completed","output":"scribe did a letter to Zoë"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (12, '38ebdc5b089e00d1', 1798195521369, 175, 'running', 0, 0, 0, 0, 0, '{"step":"returned","call":1,"result":{"call_id":"call_2","name":"delegate","content":"scribe did a letter to Zoë"},"millis":90}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (13, '38ebdc5b089e00d1', 1798195521438, 243, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"desk: scribe did a letter to Zoë"},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":49}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (14, '38ebdc5b089e00d1', 1798195521446, 252, 'completed', 0, 0, 0, 0, 0, '{"step":"ended","status":"completed","output":"desk: scribe did a letter to Zoë"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (15, 'ce2a24f7a05e6085', 1798195521821, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"refuse","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (16, 'ce2a24f7a05e6085', 1798195521898, 77, 'failed', 0, 0, 0, 0, 0, '{"step":"ended","status":"failed","error":"openai/test: HTTP 400: refused"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (17, '02d5c632ccf1a459', 1798195522308, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"1","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (18, '02d5c632ccf1a459', 1798195522367, 59, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"","calls":[{"id":"call_2","name":"shell","arguments":{"command":"echo paid 1"}}]},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":16}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (19, '02d5c632ccf1a459', 1798195522380, 71, 'running', 0, 0, 0, 0, 0, '{"step":"held","call":1,"tool":"shell","arguments":{"command":"echo paid 1"}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (20, '02d5c632ccf1a459', 1798195522387, 78, 'waiting', 0, 0, 0, 0, 0, '{"step":"parked"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (21, '02d5c632ccf1a459', 1798195523693, 0, 'running', 0, 0, 0, 0, 0, '{"step":"resumed"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (22, '02d5c632ccf1a459', 1798195523693, 0, 'running', 0, 0, 0, 0, 0, '{"step":"decided","call":1,"approved":true,"reason":null}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (23, '02d5c632ccf1a459', 1798195523708, 114, 'running', 0, 0, 0, 0, 0, '{"step":"called","call":1,"tool":"shell","arguments":{"command":"echo paid 1"}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (24, '02d5c632ccf1a459', 1798195523752, 158, 'running', 0, 0, 0, 0, 0, '{"step":"returned","call":1,"result":{"call_id":"call_2","name":"shell","content":"paid 1\n"},"millis":47}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (25, '02d5c632ccf1a459', 1798195523804, 211, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"clerk: paid 1\n"},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":34}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (26, '02d5c632ccf1a459', 1798195523815, 221, 'completed', 0, 0, 0, 0, 0, '{"step":"ended","status":"completed","output":"clerk: paid 1\n"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (27, 'a9820228ba8b9661', 1798195524195, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"2","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (28, 'a9820228ba8b9661', 1798195524247, 52, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"","calls":[{"id":"call_2","name":"shell","arguments":{"command":"echo paid 2"}}]},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":32}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (29, 'a9820228ba8b9661', 1798195524268, 73, 'running', 0, 0, 0, 0, 0, '{"step":"held","call":1,"tool":"shell","arguments":{"command":"echo paid 2"}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (30, 'a9820228ba8b9661', 1798195524274, 79, 'waiting', 0, 0, 0, 0, 0, '{"step":"parked"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (31, 'a9820228ba8b9661', 1798195525377, 0, 'running', 0, 0, 0, 0, 0, '{"step":"resumed"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (32, 'a9820228ba8b9661', 1798195525377, 0, 'running', 0, 0, 0, 0, 0, '{"step":"decided","call":1,"approved":false,"reason":"Too much."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (33, 'a9820228ba8b9661', 1798195525412, 120, 'running', 0, 0, 0, 0, 0, '{"step":"returned","call":1,"result":{"call_id":"call_2","name":"shell","content":"A person denied this call: Too much.","is_error":true},"millis":2}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (34, 'a9820228ba8b9661', 1798195525455, 163, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"clerk: A person denied this call: Too much."},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":22}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (35, 'a9820228ba8b9661', 1798195525471, 179, 'completed', 0, 0, 0, 0, 0, '{"step":"ended","status":"completed","output":"clerk: A person denied this call: Too much."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (36, '9c532267b7051755', 1798195525904, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"clerk 3","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (37, '9c532267b7051755', 1798195525964, 60, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"","calls":[{"id":"call_2","name":"delegate","arguments":{"worker":"clerk","task":"3"}}]},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":26}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (38, '9c532267b7051755', 1798195525976, 72, 'running', 0, 0, 0, 0, 0, '{"step":"called","call":1,"tool":"delegate","arguments":{"worker":"clerk","task":"3"}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (39, '9c532267b7051755.1', 1798195525981, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"3","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (40, '9c532267b7051755.1', 1798195526036, 55, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"","calls":[{"id":"call_2","name":"shell","arguments":{"command":"echo paid 3"}}]},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":30}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (41, '9c532267b7051755.1', 1798195526060, 78, 'running', 0, 0, 0, 0, 0, '{"step":"held","call":1,"tool":"shell","arguments":{"command":"echo paid 3"}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (42, '9c532267b7051755.1', 1798195526070, 89, 'waiting', 0, 0, 0, 0, 0, '{"step":"parked"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (43, '9c532267b7051755', 1798195526080, 176, 'waiting', 0, 0, 0, 0, 0, '{"step":"parked"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (44, '9c532267b7051755.1', 1798195527532, 89, 'cancelled', 0, 0, 0, 0, 0, '{"step":"ended","status":"cancelled"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (45, '9c532267b7051755', 1798195527540, 176, 'cancelled', 0, 0, 0, 0, 0, '{"step":"ended","status":"cancelled"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (46, '200147d97b6e3c7d', 1798195528046, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"long note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note ","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (47, '200147d97b6e3c7d', 1798195528087, 58, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"scribe did long note note note note note note note "},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":18}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (48, '200147d97b6e3c7d', 1798195528090, 60, 'completed', 0, 0, 0, 0, 0, '{"step":"ended","status":"completed","output":"scribe did long note note note note note note note "}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (49, 'ecdbe414f75e7877', 1798195528326, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"long note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note ","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (50, 'ecdbe414f75e7877', 1798195528360, 37, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"scribe did long note note note note note note note "},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":27}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (51, 'ecdbe414f75e7877', 1798195528384, 60, 'completed', 0, 0, 0, 0, 0, '{"step":"ended","status":"completed","output":"scribe did long note note note note note note note "}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (52, 'b9a511835644d16d', 1798195528748, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"long note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note ","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (53, 'b9a511835644d16d', 1798195528836, 115, 'running', 1, 100, 0, 10, 0, '{"step":"compacted","history":[{"role":"user","text":"Summary of the conversation so far:\nNotes were written."},{"role":"assistant","text":"scribe did long note note note note note note note "},{"role":"user","text":"long note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note note ","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}],"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":36}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (54, 'b9a511835644d16d', 1798195528864, 143, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"scribe did long note note note note note note note "},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":21}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (55, 'b9a511835644d16d', 1798195528868, 147, 'completed', 0, 0, 0, 0, 0, '{"step":"ended","status":"completed","output":"scribe did long note note note note note note note "}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (56, '546f5aa864eef01a', 1798195529111, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"clerk 7","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (57, '546f5aa864eef01a', 1798195529199, 88, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"","calls":[{"id":"call_2","name":"delegate","arguments":{"worker":"clerk","task":"7"}}]},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":48}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (58, '546f5aa864eef01a', 1798195529278, 166, 'running', 0, 0, 0, 0, 0, '{"step":"called","call":1,"tool":"delegate","arguments":{"worker":"clerk","task":"7"}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (59, '546f5aa864eef01a.1', 1798195529283, 0, 'running', 0, 0, 0, 0, 0, '{"step":"asked","text":"7","note":"If this needs facts or work, make a tool call now: discover, with the request as its query."}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (60, '546f5aa864eef01a.1', 1798195529315, 31, 'running', 1, 100, 0, 10, 0, '{"step":"replied","message":{"text":"","calls":[{"id":"call_2","name":"shell","arguments":{"command":"echo paid 7"}}]},"by":{"model":"openai/test","usage":{"steps":1,"input_tokens":100,"cached_tokens":0,"output_tokens":10,"cost":0.0},"millis":17}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (61, '546f5aa864eef01a.1', 1798195529320, 36, 'running', 0, 0, 0, 0, 0, '{"step":"held","call":1,"tool":"shell","arguments":{"command":"echo paid 7"}}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (62, '546f5aa864eef01a.1', 1798195529323, 40, 'waiting', 0, 0, 0, 0, 0, '{"step":"parked"}', NULL, '1589');
INSERT INTO pinned_state.steps VALUES (63, '546f5aa864eef01a', 1798195529325, 213, 'waiting', 0, 0, 0, 0, 0, '{"step":"parked"}', NULL, '1589');
INSERT INTO pinned_state.workforce_format VALUES (1);
SELECT pg_catalog.setval('pinned_state.runs_number_seq', 13, true);
SELECT pg_catalog.setval('pinned_state.steps_position_seq', 63, true);
ALTER TABLE ONLY pinned_state.counters
    ADD CONSTRAINT counters_pkey PRIMARY KEY (name);
ALTER TABLE ONLY pinned_state.definitions
    ADD CONSTRAINT definitions_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY pinned_state.inventory
    ADD CONSTRAINT inventory_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY pinned_state.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (kind, id);
ALTER TABLE ONLY pinned_state.runs
    ADD CONSTRAINT runs_number_key UNIQUE (number);
ALTER TABLE ONLY pinned_state.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY pinned_state.standing
    ADD CONSTRAINT standing_pkey PRIMARY KEY (worker);
ALTER TABLE ONLY pinned_state.steps
    ADD CONSTRAINT steps_pkey PRIMARY KEY ("position");
CREATE UNIQUE INDEX runs_by_key ON pinned_state.runs USING btree (key) WHERE (key IS NOT NULL);
CREATE UNIQUE INDEX runs_by_turn ON pinned_state.runs USING btree (conversation, turn) WHERE (conversation IS NOT NULL);
CREATE INDEX runs_to_cancel ON pinned_state.runs USING btree (id) WHERE (cancel = 1);
CREATE INDEX runs_unfinished ON pinned_state.runs USING btree (number) WHERE (status = ANY (ARRAY['running'::text, 'waiting'::text]));
CREATE INDEX steps_by_run ON pinned_state.steps USING btree (run, "position");
CREATE INDEX steps_by_xact ON pinned_state.steps USING btree (xact);
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON pinned_state.definitions FOR EACH STATEMENT EXECUTE FUNCTION pinned_state.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON pinned_state.inventory FOR EACH STATEMENT EXECUTE FUNCTION pinned_state.refuse_change();
CREATE TRIGGER inventory_fold AFTER INSERT ON pinned_state.inventory REFERENCING NEW TABLE AS appended FOR EACH STATEMENT EXECUTE FUNCTION pinned_state.fold_inventory();
ALTER TABLE ONLY pinned_state.steps
    ADD CONSTRAINT steps_run_fkey FOREIGN KEY (run) REFERENCES pinned_state.runs(id) ON DELETE CASCADE;
