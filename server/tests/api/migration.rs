//! The migration from format 1 under SIGKILL, a full disk and corrupt data. `COPIES` scales the database, `KILLS` sets
//! the number of kills, and `SEED` selects their delays.

use std::{collections::BTreeMap, fs, process::Stdio, time::Instant};

use fastrand::Rng;
use nix::sys::signal::SIGTERM;
use reqwest::Method;
use rusqlite::{Connection, types::Value as SqlValue};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Child,
    time::sleep,
};
use uuid::Uuid;

use crate::{
    read_env_number,
    samples::{
        ReleaseSample, assert_contains_json, assert_responses_match, create_home_with_database, create_release_home,
        open_database,
    },
    support::{Session, TestHome, read_response},
};

/// The rows of every table, including the schema.
type Dump = BTreeMap<String, Vec<Vec<SqlValue>>>;

/// Copies the sessions of the release sample. The live one is removed, because its recovery depends on the time.
fn create_large_home() -> TestHome {
    let home = create_release_home();
    let copy_count = read_env_number("COPIES", 40);
    let sql = format!(
        "PRAGMA foreign_keys = ON;
         BEGIN;
         DELETE FROM sessions WHERE live;
         CREATE TEMP TABLE copies AS
           WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {copy_count})
           SELECT n * 100 AS base FROM numbers;
         INSERT INTO sessions SELECT base + key, CAST(printf('%016d', base + key) AS BLOB), title, runtime, workspace,
           model, pinned, archived, unread, updated, blank, live, status FROM copies, sessions;
         INSERT INTO segments SELECT base + key, base + session, last_seq, entries FROM copies, segments;
         INSERT INTO stretches SELECT base + session, last_seq, entries FROM copies, stretches;
         INSERT INTO arrivals SELECT base + session, seq, entry FROM copies, arrivals;
         INSERT INTO checkpoints SELECT base + session, control FROM copies, checkpoints;
         INSERT INTO answers SELECT base + session, command, answer FROM copies, answers;
         INSERT INTO runs SELECT base + session, id FROM copies, runs;
         COMMIT;"
    );
    open_database(&home).execute_batch(&sql).unwrap();
    home
}

fn select_rows(db: &Connection, sql: &str) -> Vec<Vec<SqlValue>> {
    let mut query = db.prepare(sql).unwrap();
    let column_count = query.column_count();
    let rows = query.query_map([], |row| (0..column_count).map(|index| row.get(index)).collect());
    rows.unwrap().collect::<Result<_, _>>().unwrap()
}

/// Reads a copy, so that the next server finds the WAL as the previous one left it.
fn dump_database(home: &TestHome) -> Dump {
    let copy = create_home_with_database(&home.resolve_path("data/midturn.db"));
    let wal = "data/midturn.db-wal";
    if home.resolve_path(wal).exists() {
        fs::copy(home.resolve_path(wal), copy.resolve_path(wal)).unwrap();
    }
    let db = open_database(&copy);
    assert_eq!(select_rows(&db, "PRAGMA integrity_check"), [[SqlValue::Text("ok".to_owned())]]);
    let mut query = db.prepare("SELECT name FROM sqlite_schema WHERE rootpage > 0 AND type = 'table'").unwrap();
    let tables = query.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap);
    let tables = tables.chain(["sqlite_schema", "pragma_user_version"].map(str::to_owned));
    // The vacuum that follows a migration changes the order and the root pages in `sqlite_schema`.
    let build_query = |table: &str| match table {
        "sqlite_schema" => "SELECT type, name, tbl_name, sql FROM sqlite_schema ORDER BY name".to_owned(),
        table => format!("SELECT * FROM {table}"),
    };
    tables.map(|table| (table.clone(), select_rows(&db, &build_query(&table)))).collect()
}

/// Returns when the server logs the start of the migration.
async fn spawn_migrating_server(home: &TestHome) -> Child {
    let mut child = home.build_serve_command().stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stderr.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
    assert!(line.contains("upgrading the database from format 1"), "{line}");
    child
}

/// Starts and stops a server, and checks the views of the original sessions.
async fn assert_sessions_open(home: TestHome) -> TestHome {
    let sample = ReleaseSample::new();
    let server = home.start_server().await;
    for name in sample.0["sessions"].as_object().unwrap().keys().filter(|name| *name != "killed") {
        let path = sample.get_session(name).build_path("");
        assert_contains_json(&server.get_json(&path).await, &sample.0["responses"][&path], name);
    }
    let first_copy = Session(Uuid::from_bytes(*b"0000000000000101").to_string());
    assert_ne!(server.get_view(&first_copy).await["seq"], 0);
    server.stop_with_signal(SIGTERM).await.0
}

#[tokio::test]
async fn sigkill_during_migration_leaves_exactly_the_old_or_the_new_database() {
    let template = create_large_home();
    let database = template.resolve_path("data/midturn.db");
    let old_dump = dump_database(&template);

    let home = create_home_with_database(&database);
    let mut child = spawn_migrating_server(&home).await;
    let started_at = Instant::now();
    BufReader::new(child.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
    let mut duration = started_at.elapsed();
    child.kill().await.unwrap();
    let new_dump = dump_database(&home);
    let byte_count = fs::metadata(&database).unwrap().len();
    println!("migrated {} sessions, {byte_count} bytes, in {duration:?}", old_dump["sessions"].len());

    let mut rng = Rng::with_seed(read_env_number("SEED", 1));
    let kill_count = read_env_number("KILLS", 12);
    let mut rollback_count = 0;
    for _ in 0..kill_count {
        let delay = duration.mul_f64(1.1 * rng.f64());
        let home = create_home_with_database(&database);
        let mut child = spawn_migrating_server(&home).await;
        sleep(delay).await;
        child.kill().await.unwrap();

        let dump = dump_database(&home);
        assert!(dump == old_dump || dump == new_dump, "a kill after {delay:?} left a partial migration");
        if dump == old_dump {
            rollback_count += 1;
        } else {
            // The measured duration can be too long if the machine's load has dropped since.
            duration = delay;
        }
        assert!(dump_database(&assert_sessions_open(home).await) == new_dump, "data differs after a kill at {delay:?}");
    }
    println!("{rollback_count} of {kill_count} kills rolled the migration back");
    assert!(rollback_count > 0, "no kill interrupted the migration");
}

#[tokio::test]
async fn full_disk_during_migration_is_reported_and_leaves_format_1_intact() {
    // Files are limited to 256 blocks of 512 bytes, which is less than the migration writes to the WAL.
    let home = create_large_home().with_shell_prelude("trap '' XFSZ; ulimit -f 256");
    let old_dump = dump_database(&home);
    let stderr = home.expect_startup_error().await;
    assert!(stderr.contains("free disk space") && stderr.contains("Nothing was changed"), "{stderr}");
    assert!(dump_database(&home) == old_dump);
    assert_sessions_open(home.with_shell_prelude("")).await;
}

#[tokio::test]
async fn undecodable_session_keeps_its_bytes_and_does_not_block_other_sessions() {
    let sample = ReleaseSample::new();
    let home = create_release_home();
    let corrupt = sample.get_session("steer");
    let filter = format!("session = (SELECT key FROM sessions WHERE id = x'{}')", corrupt.0.replace('-', ""));
    let select_segments = |home: &TestHome| {
        select_rows(&open_database(home), &format!("SELECT * FROM segments WHERE {filter} ORDER BY last_seq"))
    };
    // The first segment stays decodable, so its conversion must be rolled back.
    let truncate_last_segment = format!(
        "UPDATE segments SET entries = substr(entries, 1, 40)
         WHERE key = (SELECT max(key) FROM segments WHERE {filter})"
    );
    open_database(&home).execute_batch(&truncate_last_segment).unwrap();
    let segments = select_segments(&home);
    assert_eq!(segments.len(), 2);

    let server = home.start_server().await;
    let mut expected = sample.0["responses"].clone();
    expected.as_object_mut().unwrap().retain(|path, response| !format!("{path}{response}").contains(&corrupt.0));
    assert_responses_match(&server, &expected).await;
    let (status, body) = read_response(server.build_request(Method::GET, &corrupt.build_path(""))).await;
    assert!(status == 503 && body["error"]["message"].as_str().unwrap().contains("damaged"), "{body}");
    assert_eq!(server.get_json("/api/sessions?archived=true").await["sessions"][0]["id"], corrupt.0);
    assert!(server.home.read_log().contains(&corrupt.0));
    assert_eq!(select_segments(&server.stop_with_signal(SIGTERM).await.0), segments);
}
