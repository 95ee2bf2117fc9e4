CREATE TABLE projection_version (version INTEGER NOT NULL) STRICT;

-- What the session list and server startup need, so that neither reads events.
CREATE TABLE summaries (
  session    INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
  blank      INTEGER NOT NULL DEFAULT 1,
  live       INTEGER NOT NULL DEFAULT 0,
  needs_user INTEGER NOT NULL DEFAULT 0,
  status     TEXT
) STRICT;
CREATE INDEX live_summaries ON summaries (live) WHERE live;
CREATE INDEX summaries_needing_user ON summaries (needs_user) WHERE needs_user;

CREATE TABLE runs (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  id      BLOB NOT NULL,
  PRIMARY KEY (session, id)
) STRICT, WITHOUT ROWID;

-- The session state at the end of the last segment.
CREATE TABLE checkpoints (
  session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
  state   TEXT NOT NULL
) STRICT;

-- The distinct words of each segment, folded for search.
CREATE TABLE search_index (
  segment INTEGER PRIMARY KEY REFERENCES segments ON DELETE CASCADE,
  words   TEXT NOT NULL
) STRICT;

-- The turns of a segment with placeholders for their unloaded rows, as JSON in zstd. A segment without unloaded rows
-- has no outline: it is as fast to fold from its events, and a copy would double its size.
CREATE TABLE timeline_outlines (
  segment INTEGER PRIMARY KEY REFERENCES segments ON DELETE CASCADE,
  turns   BLOB NOT NULL
) STRICT;

-- The rows that an outline leaves out, as JSON in zstd.
CREATE TABLE timeline_rows (
  session   INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  run       BLOB NOT NULL,
  row_index INTEGER NOT NULL,
  content   BLOB NOT NULL,
  UNIQUE (session, run, row_index)
) STRICT;

-- The final result of each call that became a job, as JSON in zstd. The call's row can be in an earlier segment.
CREATE TABLE background_results (
  session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
  call    TEXT NOT NULL,
  result  BLOB NOT NULL,
  UNIQUE (session, call)
) STRICT;
