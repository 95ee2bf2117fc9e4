//! Stores the history of a terminal session as the first runs of a new session.

use std::sync::Arc;

use intent::{Content, Event, EventEnvelope, Message, MessageId, RunEvent, RunId, RunOrigin, SessionState, Timestamp};
use protocol::TerminalSession;
use runtime::HistoryTurn;
use uuid::Uuid;

use crate::journal::{Commit, Journal, Result, SessionKey, Summary};

/// A page of the timeline is read from whole segments, so each has few turns.
const TURNS_PER_SEGMENT: usize = 10;

/// The session must have no events and no task. A turn with no time gets that of the last change to `source`.
pub async fn import_history(
    journal: &Journal,
    session: SessionKey,
    source: &TerminalSession,
    turns: &[HistoryTurn],
) -> Result<()> {
    let mut state = SessionState::default();
    for chunk in turns.chunks(TURNS_PER_SEGMENT) {
        let events = chunk.iter().flat_map(|turn| build_run_events(turn, source));
        let envelopes = events.map(|(at, event)| {
            let envelope = EventEnvelope { seq: state.seq.get_next(), at, event };
            state.apply(&envelope);
            envelope
        });
        let events: Arc<[_]> = envelopes.collect();
        journal
            .store_commit(Commit { session, events, command_result: None, summary: Some(Summary::from(&state)) })
            .await?;
        journal.seal_events(session).await?;
    }
    Ok(())
}

fn build_run_events(turn: &HistoryTurn, source: &TerminalSession) -> Vec<(Timestamp, Event)> {
    let id = Uuid::new_v4();
    let message =
        turn.text.as_ref().map(|text| Message { id: MessageId(id), content: Content::from_text(text).into() });
    let mut run_events = match message.clone() {
        Some(message) => vec![
            RunEvent::Started(RunOrigin::User { message: message.id, direct: true }),
            RunEvent::TurnDispatched,
            RunEvent::TurnAccepted { message, fallback: None },
        ],
        None => vec![RunEvent::Started(RunOrigin::Agent)],
    };
    run_events.push(RunEvent::ResumeTokenChanged(source.id.clone()));
    run_events.extend(turn.work.iter().cloned().map(RunEvent::Work));
    let run_events = run_events.into_iter().map(|event| Event::Run(RunId(id), event));
    let started_at = turn.started_at.unwrap_or(source.updated);
    let events = message.map(Event::MessageStored).into_iter().chain(run_events).map(|event| (started_at, event));
    let end = Event::Run(RunId(id), RunEvent::Ended(turn.result.clone()));
    events.chain([(turn.ended_at.unwrap_or(started_at), end)]).collect()
}
