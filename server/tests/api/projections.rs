//! Projections are derived from events, so rebuilding them changes no response.

use std::collections::BTreeMap;

use nix::sys::signal::SIGTERM;
use serde_json::{Value, json};

use crate::{
    samples::{create_home_with_database, create_release_home, fetch_response, open_database, resolve_sample_path},
    socket_client::fetch_snapshot,
    support::{Server, Session, TestHome},
};

const SCHEMA: &str = include_str!("../../src/journal/projections/schema.sql");

/// Requests everything that is read from a projection.
async fn collect_responses(server: &Server) -> BTreeMap<String, Value> {
    let mut responses = BTreeMap::new();
    let mut paths = ["retries", "granted", "stored", "file"].map(|query| format!("/api/search?q={query}")).to_vec();
    for list_path in ["/api/sessions", "/api/sessions?archived=true"] {
        paths.push(list_path.to_owned());
        for info in server.get_json(list_path).await["sessions"].as_array().unwrap() {
            let session = Session(info["id"].as_str().unwrap().to_owned());
            let snapshot = fetch_snapshot(server, &session).await;
            paths.extend(["", "/turns?through=1000000"].map(|suffix| session.build_path(suffix)));
            for turn in &snapshot.timeline.turns {
                if let Some(before) = turn.find_unloaded_end() {
                    paths.push(session.build_path(&format!("/rows?run={}&before={before}", turn.run)));
                }
            }
            responses.insert(format!("snapshot of {}", session.0), json!(snapshot));
        }
    }
    assert!(paths.iter().any(|path| path.contains("/rows")), "the sample has no paged run");
    for path in paths {
        responses.insert(path.clone(), fetch_response(server, &path).await);
    }
    assert_ne!(responses["/api/search?q=retries"], json!([]));
    responses
}

async fn assert_responses_survive_sql(home: TestHome, sql: &str) {
    // The first start ends the sample's interrupted run, and its shutdown waits until that run is sealed.
    let server = home.start_server().await.stop_with_signal(SIGTERM).await.0.start_server().await;
    let expected = collect_responses(&server).await;
    let (home, _) = server.stop_with_signal(SIGTERM).await;
    open_database(&home).execute_batch(sql).unwrap();
    let actual = collect_responses(&home.start_server().await).await;
    for (request, response) in &expected {
        assert_eq!(actual.get(request), Some(response), "{request}");
    }
}

fn build_drop_statements() -> String {
    let definitions = SCHEMA.lines().filter(|line| line.starts_with("CREATE"));
    let tables = definitions.filter_map(|line| line.split_once(" TABLE ")?.1.split(' ').next());
    tables.map(|table| format!("DROP TABLE {table};")).collect()
}

#[tokio::test]
async fn deleted_projections_are_rebuilt_with_the_same_responses() {
    assert_responses_survive_sql(create_release_home(), &build_drop_statements()).await;
}

/// If this fails after a change to a projected type, increment `PROJECTION_VERSION`.
#[tokio::test]
async fn stored_projections_of_format_2_equal_rebuilt_projections() {
    let home = create_home_with_database(&resolve_sample_path("2.db"));
    assert_responses_survive_sql(home, &build_drop_statements()).await;
}

#[tokio::test]
async fn projections_of_another_version_are_rebuilt() {
    let sql = "UPDATE projection_version SET version = version + 1;
               UPDATE summaries SET blank = 1, status = 'invalid';
               UPDATE checkpoints SET state = 'invalid';
               UPDATE timeline_outlines SET turns = x'00';
               UPDATE timeline_rows SET content = x'00';
               DELETE FROM search_index;";
    assert_responses_survive_sql(create_release_home(), sql).await;
}
