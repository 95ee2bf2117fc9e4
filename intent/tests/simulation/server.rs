//! An in-memory journal with the real one's durability: a decision is one commit, and only streamed work is not synced.

use std::{collections::HashMap, mem};

use intent::*;
use protocol::{Epoch, Resume, ServerFrame, SessionInfo};
use uuid::Uuid;

pub const SESSION: SessionId = SessionId(Uuid::nil());

#[derive(Default)]
pub struct Server {
    pub snapshot: Snapshot,
    pub draft_record: DraftRecord,
    journal: Vec<EventEnvelope>,
    /// How many events would survive a power loss.
    synced_count: usize,
    results: HashMap<CommandId, CommandResult>,
    restart_count: u32,
}

impl Server {
    pub fn get_epoch(&self) -> Epoch {
        Epoch(self.restart_count.to_string())
    }

    pub fn commit_input(&mut self, input: Input, mut context: DecisionContext) -> Decision {
        let mut command_id = None;
        if let Input::Command(Command { id, action }) = &input {
            command_id = Some(*id);
            context.previous_result = self.results.get(id).copied();
            context.run_exists = action.get_run_id().and_then(|run| self.snapshot.timeline.find_turn(run)).is_some();
        }
        let decision = decide(&self.snapshot.state, input, &context);
        for envelope in &decision.events {
            self.append_event(envelope.clone());
        }
        self.results.extend(command_id.zip(decision.result));
        if command_id.is_some() || !decision.events.iter().all(|envelope| envelope.event.is_streamed()) {
            self.synced_count = self.journal.len();
        }
        decision
    }

    /// Discards the state, and replays the journal. Returns whether any events were lost.
    pub fn simulate_crash(&mut self, is_power_loss: bool) -> bool {
        let mut journal = mem::take(&mut self.journal);
        let has_lost_events = is_power_loss && self.synced_count < journal.len();
        if has_lost_events {
            journal.truncate(self.synced_count);
        }
        let before = mem::take(&mut self.snapshot);
        for envelope in journal {
            self.append_event(envelope);
        }
        assert!(has_lost_events || self.snapshot == before, "rule 2: the replayed session differs from the live one");
        self.restart_count += 1;
        has_lost_events
    }

    pub fn build_hello(&self) -> ServerFrame {
        let (assets, sessions, setup) = Default::default();
        ServerFrame::Hello { epoch: self.get_epoch(), assets, sessions, setup }
    }

    /// The missed events if `resume` is from this epoch, and otherwise a snapshot.
    pub fn build_resync_frame(&self, resume: Option<Resume>) -> ServerFrame {
        match resume.filter(|resume| resume.epoch == self.get_epoch()) {
            Some(Resume { after, .. }) => {
                ServerFrame::Events { session: SESSION, events: self.journal[after.0 as usize..].to_vec() }
            }
            None => ServerFrame::Snapshot {
                session: SessionInfo::new_blank(SESSION, String::new(), String::new(), Timestamp(0)).into(),
                snapshot: self.snapshot.clone().into(),
            },
        }
    }

    fn append_event(&mut self, envelope: EventEnvelope) {
        self.snapshot.state.apply(&envelope);
        self.snapshot.timeline.apply(&envelope);
        self.journal.push(envelope);
    }
}
