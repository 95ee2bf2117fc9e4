-- Derived data moves to the tables of projections/schema.sql, which are built from the events after the migration.
DROP TRIGGER forget_words;
DROP TABLE words;
DROP TABLE checkpoints;
DROP TABLE runs;
DROP INDEX sessions_live;
ALTER TABLE sessions DROP COLUMN blank;
ALTER TABLE sessions DROP COLUMN live;
ALTER TABLE sessions DROP COLUMN status;

-- `arrivals` has no index, so it is emptied once here instead of being scanned for each session.
INSERT INTO stretches
SELECT session, max(seq), group_concat(entry, char(10) ORDER BY seq) FROM arrivals GROUP BY session;
DELETE FROM arrivals;

DROP VIEW unsealed;
ALTER TABLE arrivals RENAME TO event_buffer;
ALTER TABLE event_buffer RENAME COLUMN entry TO event;
ALTER TABLE stretches RENAME TO event_batches;
ALTER TABLE event_batches RENAME COLUMN entries TO events;
ALTER TABLE segments RENAME COLUMN entries TO events;
ALTER TABLE answers RENAME TO command_results;
ALTER TABLE command_results RENAME COLUMN answer TO result;
CREATE VIEW unsealed_events AS SELECT * FROM event_batches UNION ALL SELECT * FROM event_buffer;

-- What the user last chose for each runtime. `options` is a JSON object of option ids and values.
CREATE TABLE agent_preferences (runtime TEXT PRIMARY KEY, mode TEXT, options TEXT NOT NULL) STRICT;

-- What the user has allowed for every session in a workspace. `operation` is a grant, as JSON.
CREATE TABLE project_grants (workspace TEXT NOT NULL, operation TEXT NOT NULL, UNIQUE (workspace, operation)) STRICT;

-- An external agent ignored the model of its session, which could be left over from the built-in agent.
UPDATE sessions SET model = NULL WHERE runtime NOT IN ('builtin', 'demo');
