//! Paging by row within one long run.

use std::fs;

use intent::{PAGE_ROWS, Row};
use nix::sys::signal::SIGTERM;
use protocol::{RowPage, api::SessionView};
use scripted_model::{Server as Model, Step};
use serde_json::json;

use crate::{
    build_command,
    socket_client::fetch_snapshot,
    start_with_model,
    support::{Server, Session},
};

/// More than three pages, so that the last page is partial.
const CALL_COUNT: usize = 3 * PAGE_ROWS + 20;

/// The run blocks at the gate `end` after its tool calls.
async fn start_long_run() -> (Model, Server, Session) {
    let (model, server) = start_with_model().await;
    let mut calls = Vec::new();
    for index in 0..CALL_COUNT {
        let path = format!("{index}.txt");
        fs::write(server.home.resolve_path("workspace").join(&path), &path).unwrap();
        calls.push(Step::new_call("read_file", json!({"path": path})));
    }
    let last_reply = vec![Step::new_text("Done."), Step::new_gate("end")];
    model.add_replies("Read", calls.chunks(50).map(<[Step]>::to_vec).chain([last_reply]));
    let session = server.create_session().await;
    server.send_command(&session, build_command("send", "Read")).await;
    server.wait_for_view(&session, |view| view["timeline"][CALL_COUNT + 1]["text"] == "Done.").await;
    (model, server, session)
}

async fn assert_pages_complete_the_turn(server: &Server, session: &Session) {
    let mut snapshot = fetch_snapshot(server, session).await;
    let turn = &mut snapshot.timeline.turns[0];
    assert_eq!(turn.rows.iter().filter(|row| matches!(row, Row::Tool(_))).count(), PAGE_ROWS);

    let mut page_sizes = Vec::new();
    while let Some(before) = turn.find_unloaded_end() {
        let path = session.build_path(&format!("/rows?run={}&before={before}", turn.run));
        let page: RowPage = serde_json::from_value(server.get_json(&path).await).unwrap();
        page_sizes.push(page.rows.len());
        assert!(!turn.load_rows(page.rows).is_empty(), "{path} loaded no row");
    }
    assert_eq!(page_sizes, [PAGE_ROWS, PAGE_ROWS, 20]);
    assert_eq!(
        json!(SessionView::new(&snapshot.state, &snapshot.timeline, intent::Mode::Ask)),
        server.get_view(session).await
    );
}

#[tokio::test]
async fn snapshot_of_a_live_run_is_bounded_and_row_pages_complete_it() {
    let (_model, server, session) = start_long_run().await;
    assert_pages_complete_the_turn(&server, &session).await;
}

#[tokio::test]
async fn snapshot_of_a_sealed_run_is_bounded_and_row_pages_complete_it() {
    let (model, server, session) = start_long_run().await;
    model.open_gate("end");
    server.wait_until_idle(&session).await;
    // A clean shutdown waits for sealing.
    let server = server.stop_with_signal(SIGTERM).await.0.start_server().await;
    assert_pages_complete_the_turn(&server, &session).await;
}
