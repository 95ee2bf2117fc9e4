//! A [`Replica`] with fine-grained change notification. Views borrow its text, so rendering a token copies nothing.

use std::sync::Arc;

use intent::{
    Event, EventEnvelope, Replica, Row, RunEvent, RunId, Seq, SequenceGap, Snapshot, Turn, Work,
    view::{Role, Worklog},
};
use leptos::prelude::*;
use protocol::{RowPage, TurnPage};

#[derive(Clone, Copy, Default)]
pub struct Transcript {
    /// Each snapshot gets its own cell, so that views of the previous snapshot stay valid until they unmount.
    replica: RwSignal<ArcStoredValue<Replica>>,
    /// The number of snapshots loaded so far.
    generation: StoredValue<u32>,
    pub turns: RwSignal<Vec<TurnRef>>,
    /// The cursor for the page of older turns, if there are any.
    pub older_cursor: RwSignal<Option<Seq>>,
}

/// A reactive handle to one turn of one snapshot.
#[derive(Clone)]
pub struct TurnRef(Arc<TurnState>);

struct TurnState {
    replica: ArcStoredValue<Replica>,
    generation: u32,
    run: RunId,
    /// The turn is rendered inside its parent's turn.
    is_nested: bool,
    /// Each nested turn, with the number of this turn's rows that precede it.
    subagents: ArcStoredValue<Vec<(usize, TurnRef)>>,
    /// Also notified when placeholders are replaced with rows, and when a subagent is added.
    worklog: ArcRwSignal<Worklog>,
    row_triggers: ArcStoredValue<Vec<ArcTrigger>>,
}

/// A reactive handle to one row of a turn.
#[derive(Clone, Copy)]
pub struct RowRef {
    turn: StoredValue<TurnRef>,
    index: usize,
}

impl Transcript {
    pub fn load_snapshot(self, snapshot: Snapshot) {
        *self.generation.write_value() += 1;
        self.older_cursor.set(snapshot.older);
        self.replica.set(ArcStoredValue::new(Replica::new(snapshot)));
        let replica = self.replica.get_untracked();
        let turns = self.wrap_turns(&replica.read_value().get_snapshot().timeline.turns);
        self.turns.set(turns);
    }

    pub fn list_top_level_turns(self) -> Vec<TurnRef> {
        self.turns.read().iter().filter(|turn| !turn.0.is_nested).cloned().collect()
    }

    /// Tracks every change except streamed text.
    pub fn with_replica<T>(self, read: impl FnOnce(&Replica) -> T) -> T {
        read(&self.replica.get().read_value())
    }

    pub fn apply_events(self, envelopes: &[EventEnvelope]) -> Result<(), SequenceGap> {
        let result = envelopes.iter().try_for_each(|envelope| self.apply_event(envelope));
        // A Worklog is rebuilt once for a batch, because its cost is linear in the number of rows.
        let mut refreshed_runs = Vec::new();
        for envelope in envelopes {
            if let Event::Run(run, _) = envelope.event
                && !refreshed_runs.contains(&run)
                && let Some(turn) = self.find_turn(run)
            {
                turn.refresh_worklog();
                refreshed_runs.push(run);
            }
        }
        result
    }

    /// Ignores `page` if the cursor is no longer `through`.
    pub fn prepend_turns(self, through: Seq, page: TurnPage) {
        if self.older_cursor.get_untracked() == Some(through) {
            self.turns.write().splice(..0, self.wrap_turns(&page.turns));
            self.replica.get_untracked().write_value().prepend_turns(through, page.turns, page.older);
            self.older_cursor.set(page.older);
        }
    }

    fn apply_event(self, envelope: &EventEnvelope) -> Result<(), SequenceGap> {
        let replica = self.replica.get_untracked();
        let change = replica.write_value().apply_event(envelope)?;
        match &envelope.event {
            Event::Run(_, RunEvent::Started(_)) if change.appended => {
                if let Some(turn) = replica.read_value().get_snapshot().timeline.turns.last() {
                    self.push_turn(&mut self.turns.write(), turn);
                }
            }
            _ if let Some(turn) = change.run.and_then(|run| self.find_turn(run)) => turn.notify_rows(&change.rows),
            _ => {}
        }
        let is_streamed_text = matches!(
            envelope.event,
            Event::Run(_, RunEvent::Work(Work::Text(_) | Work::Thinking(_) | Work::ToolOutput { .. }))
        );
        if !is_streamed_text {
            self.replica.notify();
        }
        Ok(())
    }

    fn find_turn(self, run: RunId) -> Option<TurnRef> {
        self.turns.read_untracked().iter().rfind(|turn| turn.0.run == run).cloned()
    }

    fn wrap_turns(self, turns: &[Turn]) -> Vec<TurnRef> {
        let mut wrapped = Vec::new();
        for turn in turns {
            self.push_turn(&mut wrapped, turn);
        }
        wrapped
    }

    /// Appends `turn` to `turns`, and also to the subagents of its parent there.
    fn push_turn(self, turns: &mut Vec<TurnRef>, turn: &Turn) {
        let parent =
            turn.get_subagent().and_then(|subagent| turns.iter().rfind(|other| other.0.run == subagent.parent));
        let position = parent.zip(turn.parent_row_count);
        let wrapped = TurnRef(Arc::new(TurnState {
            is_nested: position.is_some(),
            subagents: ArcStoredValue::default(),
            replica: self.replica.get_untracked(),
            generation: self.generation.get_value(),
            run: turn.run,
            worklog: ArcRwSignal::new(turn.build_worklog()),
            row_triggers: ArcStoredValue::new(turn.rows.iter().map(|_| ArcTrigger::new()).collect()),
        }));
        if let Some((TurnRef(parent), row_count)) = position {
            parent.subagents.write_value().push((row_count, wrapped.clone()));
            parent.worklog.notify();
        }
        turns.push(wrapped);
    }
}

impl TurnRef {
    /// The key for `For`. It includes the snapshot's generation, so that a new snapshot gets new views.
    pub fn get_key(&self) -> (u32, RunId) {
        (self.0.generation, self.0.run)
    }

    pub fn get_run_id(&self) -> RunId {
        self.0.run
    }

    pub fn get_worklog(&self) -> ArcRwSignal<Worklog> {
        self.0.worklog.clone()
    }

    /// Tracks nothing.
    pub fn with_turn<T>(&self, read: impl FnOnce(&Turn) -> T) -> T {
        let replica = self.0.replica.read_value();
        let turn = replica.get_snapshot().timeline.turns.iter().rfind(|turn| turn.run == self.0.run);
        read(turn.expect("a replica never removes a turn"))
    }

    /// Each nested turn in start order, with the number of this turn's rows that precede it. Tracks nothing.
    pub fn list_subagents(&self) -> Vec<(usize, Self)> {
        self.0.subagents.get_value()
    }

    /// Whether this is the turn of `run`, or has it nested at any depth.
    pub fn contains_run(&self, run: RunId) -> bool {
        self.0.run == run || self.0.subagents.read_value().iter().any(|(_, subagent)| subagent.contains_run(run))
    }

    pub fn load_rows(&self, page: RowPage) {
        self.0.replica.write_value().load_rows(self.0.run, page.rows);
        self.refresh_worklog();
        self.0.worklog.notify();
    }

    fn notify_rows(&self, indices: &[usize]) {
        let triggers = self.0.row_triggers.read_value();
        for trigger in indices.iter().filter_map(|&index| triggers.get(index)) {
            trigger.notify();
        }
    }

    /// Notifies only the rows whose role changed.
    fn refresh_worklog(&self) {
        let new_worklog = self.with_turn(Turn::build_worklog);
        let TurnState { worklog, row_triggers, .. } = &*self.0;
        if new_worklog == *worklog.read_untracked() {
            return;
        }
        let mut triggers = row_triggers.write_value();
        triggers.resize_with(new_worklog.roles.len(), ArcTrigger::new);
        for ((old, new), trigger) in worklog.read_untracked().roles.iter().zip(&new_worklog.roles).zip(&*triggers) {
            if old != new {
                trigger.notify();
            }
        }
        worklog.set(new_worklog);
    }
}

impl RowRef {
    pub fn new(turn: StoredValue<TurnRef>, index: usize) -> Self {
        Self { turn, index }
    }

    /// Tracks only this row.
    pub fn with_row<T>(self, read: impl FnOnce(&Row) -> T) -> T {
        self.track_row().with_turn(|turn| read(&turn.rows[self.index]))
    }

    pub fn get_role(self) -> Role {
        self.track_row().0.worklog.read_untracked().roles[self.index]
    }

    fn track_row(self) -> TurnRef {
        let turn = self.turn.get_value();
        turn.0.row_triggers.read_value()[self.index].track();
        turn
    }
}
