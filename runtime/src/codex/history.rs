//! Lists the threads of a directory, and reads one without loading it.

use std::path::Path;

use intent::{Content, Timestamp};
use protocol::TerminalSession;

use super::{
    client_messages::{ClientRequest, ItemsView, SortDirection, SortKey, SourceKind},
    items::{ItemTranslator, build_run_result},
    server_messages::{Item, ServerNotification},
    server_responses::{StoredTurn, ThreadList, TurnList},
};
use crate::external::{HistoryTurn, RpcConnection};

const THREAD_LIST_LIMIT: u32 = 100;

pub async fn list_threads<Tag>(
    connection: &mut RpcConnection<Tag>,
    workspace: &Path,
) -> anyhow::Result<Vec<TerminalSession>> {
    let request = ClientRequest::ListThreads {
        cwd: workspace.to_string_lossy().into_owned(),
        source_kinds: vec![SourceKind::Cli, SourceKind::Exec],
        sort_key: SortKey::UpdatedAt,
        limit: THREAD_LIST_LIMIT,
    };
    let ThreadList { data } = connection.call_method(request).await?;
    let sessions = data.into_iter().map(|thread| TerminalSession {
        id: thread.id,
        title: Content::from_text(thread.name.unwrap_or(thread.preview)).derive_title(),
        updated: convert_seconds(thread.updated_at),
    });
    Ok(sessions.collect())
}

pub async fn read_turns<Tag>(connection: &mut RpcConnection<Tag>, thread_id: &str) -> anyhow::Result<Vec<HistoryTurn>> {
    let mut turns = Vec::new();
    let mut cursor = None;
    loop {
        let request = ClientRequest::ListTurns {
            thread_id: thread_id.to_owned(),
            cursor,
            sort_direction: SortDirection::Asc,
            items_view: ItemsView::Full,
        };
        let TurnList { data, next_cursor } = connection.call_method(request).await?;
        turns.extend(data.into_iter().flat_map(translate_turn));
        cursor = next_cursor;
        if cursor.is_none() {
            return Ok(turns);
        }
    }
}

/// Each user message starts a turn of the history, including one that was a steer.
fn translate_turn(StoredTurn { turn, items, started_at, completed_at }: StoredTurn) -> Vec<HistoryTurn> {
    let mut translator = ItemTranslator::default();
    let mut turns: Vec<HistoryTurn> = Vec::new();
    for item in items {
        if let Item::UserMessage { content, .. } = item {
            let parts = content.into_iter().map(|part| part.text.unwrap_or_else(|| "[attachment]".to_owned()));
            turns.push(HistoryTurn::new(Some(parts.collect::<Vec<_>>().join("\n"))));
            continue;
        }
        let mut events = Vec::new();
        translator.translate_notification(&mut events, ServerNotification::ItemCompleted { item });
        HistoryTurn::append_events(&mut turns, events);
    }
    for turn in &mut turns {
        turn.started_at = started_at.map(convert_seconds);
    }
    if let Some(last) = turns.last_mut() {
        last.ended_at = completed_at.map(convert_seconds);
        last.result = build_run_result(turn);
    }
    turns
}

fn convert_seconds(unix_seconds: u64) -> Timestamp {
    Timestamp(unix_seconds.saturating_mul(1000))
}
