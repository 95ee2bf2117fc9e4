CREATE TABLE sessions (
  key       INTEGER PRIMARY KEY AUTOINCREMENT,
  id        BLOB NOT NULL UNIQUE,
  title     TEXT,
  runtime   TEXT NOT NULL,
  workspace TEXT NOT NULL,
  model     TEXT,
  pinned    INTEGER NOT NULL DEFAULT 0,
  archived  INTEGER NOT NULL DEFAULT 0,
  unread    INTEGER NOT NULL DEFAULT 0,
  updated   INTEGER NOT NULL,
  -- Derived from the events, and written with them, so that listing and start-up read none.
  blank     INTEGER NOT NULL DEFAULT 1,
  live      INTEGER NOT NULL DEFAULT 0,
  status    TEXT NOT NULL
) STRICT;
CREATE INDEX sessions_in_order ON sessions (archived, pinned, updated);
CREATE INDEX sessions_live ON sessions (live) WHERE live;

-- Events come here first, one JSON entry a row, and go on to `stretches` in bulk. With no index to keep, a commit
-- writes a page or two however many sessions are streaming.
CREATE TABLE arrivals (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  seq     INTEGER NOT NULL,
  entry   TEXT NOT NULL
) STRICT;

-- Events that follow one another, as JSON lines. A stretch can begin with events that a segment has too.
CREATE TABLE stretches (
  session  INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  last_seq INTEGER NOT NULL,
  entries  TEXT NOT NULL,
  UNIQUE (session, last_seq)
) STRICT;

CREATE VIEW unsealed AS SELECT * FROM stretches UNION ALL SELECT * FROM arrivals;

-- All older events, as JSON in zstd. Each segment ends with the end of a run.
CREATE TABLE segments (
  key      INTEGER PRIMARY KEY,
  session  INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  last_seq INTEGER NOT NULL,
  entries  BLOB NOT NULL,
  UNIQUE (session, last_seq)
) STRICT;

-- The words of each segment, under its key.
CREATE VIRTUAL TABLE words USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 2');
CREATE TRIGGER forget_words AFTER DELETE ON segments BEGIN
  DELETE FROM words WHERE rowid = old.key;
END;

-- The control state at the end of the last segment.
CREATE TABLE checkpoints (
  session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
  control TEXT NOT NULL
) STRICT;

CREATE TABLE answers (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  command BLOB NOT NULL,
  answer  TEXT NOT NULL,
  PRIMARY KEY (session, command)
) STRICT, WITHOUT ROWID;

CREATE TABLE runs (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  id      BLOB NOT NULL,
  PRIMARY KEY (session, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE drafts (
  session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
  draft   TEXT NOT NULL
) STRICT;

CREATE TABLE attachments (
  id         BLOB NOT NULL PRIMARY KEY,
  media_type TEXT NOT NULL,
  bytes      BLOB NOT NULL
) STRICT;

-- An attachment goes with the last session that uses it.
CREATE TABLE attachment_uses (
  session    INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  attachment BLOB NOT NULL,
  PRIMARY KEY (session, attachment)
) STRICT, WITHOUT ROWID;
CREATE INDEX attachment_users ON attachment_uses (attachment);
CREATE TRIGGER forget_attachment AFTER DELETE ON attachment_uses
WHEN NOT EXISTS (SELECT 1 FROM attachment_uses WHERE attachment = old.attachment) BEGIN
  DELETE FROM attachments WHERE id = old.attachment;
END;

-- A hash of each login cookie together with the token that it was traded for.
CREATE TABLE logins (hash BLOB NOT NULL PRIMARY KEY) STRICT, WITHOUT ROWID;
