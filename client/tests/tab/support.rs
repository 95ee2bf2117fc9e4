//! A driver that records a client's outputs.

use std::{
    iter,
    sync::atomic::{AtomicU64, Ordering},
};

use client::{Client, MemoryStorage, Output, StorageFull};
use intent::{
    Action, Command, CommandId, Content, Draft, DraftChange, DraftKind, DraftRecord, SessionId, Snapshot, TabId,
    Timestamp,
};
use protocol::{ApiError, ClientFrame, Epoch, ServerFrame};
use uuid::Uuid;

pub const SESSION: SessionId = SessionId(Uuid::nil());
pub const OTHER_SESSION: SessionId = SessionId(Uuid::max());

pub struct Tab {
    pub client: Client<MemoryStorage>,
    pub now: Timestamp,
    /// The text in the composer.
    pub draft_text: String,
    outputs: Vec<Output>,
}

fn generate_uuid() -> Uuid {
    static COUNTER: AtomicU64 = AtomicU64::new(1);
    Uuid::from_u64_pair(0, COUNTER.fetch_add(1, Ordering::Relaxed))
}

impl Tab {
    /// A page of `SESSION` whose socket has not yet received `Hello`.
    pub fn new_offline(storage: &MemoryStorage, server_draft: &Draft) -> Self {
        let client = Client::new(TabId(generate_uuid()), Epoch::default(), storage.clone(), MemoryStorage::default());
        let mut tab = Self { client, now: Timestamp(0), draft_text: String::new(), outputs: Vec::new() };
        tab.client.open_session(SESSION, Some((&Snapshot::default(), server_draft.clone())), tab.now);
        tab.client.start_connection(tab.now);
        tab.collect_outputs();
        tab
    }

    pub fn new_online(storage: &MemoryStorage, server_draft: &Draft) -> Self {
        let mut tab = Self::new_offline(storage, server_draft);
        tab.receive_hello();
        tab
    }

    pub fn receive_hello(&mut self) {
        let (epoch, assets, sessions, setup) = Default::default();
        self.receive_frame(ServerFrame::Hello { epoch, assets, sessions, setup });
    }

    pub fn receive_frame(&mut self, frame: ServerFrame) {
        self.client.handle_frame(frame, self.now);
        self.collect_outputs();
    }

    pub fn receive_error(&mut self, command: CommandId, code: &str) {
        let error = ApiError { code: code.to_owned(), message: "Refused.".to_owned() };
        self.receive_frame(ServerFrame::CommandResult { command, result: Err(error) });
    }

    pub fn reopen_socket(&mut self) {
        self.client.handle_socket_closed();
        self.client.reconnect_now(self.now);
        self.receive_hello();
    }

    pub fn send_action(&mut self, session: SessionId, action: Action) -> Result<CommandId, StorageFull> {
        let id = CommandId(generate_uuid());
        self.client.send_command(session, Command { id, action }, self.now).map(|()| id)
    }

    pub fn queue_text(&mut self, text: &str) -> Result<CommandId, StorageFull> {
        self.send_action(SESSION, Action::Queue(Content::from_text(text)))
    }

    pub fn type_text(&mut self, text: &str) {
        text.clone_into(&mut self.draft_text);
        self.client.change_draft(SESSION, DraftKind::Typed, Content::from_text(text));
    }

    /// Removes and returns the recorded outputs that `select` maps to a value.
    pub fn take_outputs<T>(&mut self, select: impl Fn(&Output) -> Option<T>) -> Vec<T> {
        self.collect_outputs();
        let selected = self.outputs.iter().filter_map(&select).collect();
        self.outputs.retain(|output| select(output).is_none());
        selected
    }

    pub fn take_sent_commands(&mut self) -> Vec<Command> {
        self.take_outputs(|output| match output {
            Output::SendFrame(ClientFrame::Command { command, .. }) => Some(command.clone().into()),
            _ => None,
        })
    }

    pub fn take_sent_texts(&mut self) -> Vec<String> {
        self.take_sent_commands()
            .iter()
            .filter_map(|command| Some(command.action.get_content()?.text.clone()))
            .collect()
    }

    pub fn take_draft_changes(&mut self) -> Vec<DraftChange> {
        self.client.flush_drafts();
        self.take_outputs(|output| match output {
            Output::SendFrame(ClientFrame::Draft { change, .. }) => Some(change.clone()),
            _ => None,
        })
    }

    /// Applies the unsaved changes to `record`, and acknowledges each.
    pub fn save_draft(&mut self, record: &mut DraftRecord) {
        for change in self.take_draft_changes() {
            record.apply_change(&change);
            self.receive_frame(ServerFrame::DraftSaved { session: SESSION, draft: Ok(record.draft.clone()) });
        }
    }

    fn collect_outputs(&mut self) {
        for output in iter::from_fn(|| self.client.poll_output()) {
            if let Output::ShowDraft { content, .. } = &output {
                self.draft_text.clone_from(&content.text);
            }
            self.outputs.push(output);
        }
    }
}
