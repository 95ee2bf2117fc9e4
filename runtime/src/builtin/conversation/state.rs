//! The state of a conversation, and the effect of each event on it.

use std::{collections::BTreeSet, mem, sync::Arc};

use intent::{CallId, Content, Message, MessageEnd, MessageId, ToolStatus, Usage, Work};

use super::{
    event::ConversationEvent,
    file_versions::{FileVersion, FileVersions},
    item::{Call, Item, Part, Reply, UserMessage},
    record::{AgentRecord, RequestWorkaround, ToolImage},
};
use crate::Redactor;

/// An approximate mean for English and code, used only for the text added since the provider's last token count.
pub const BYTES_PER_TOKEN: usize = 4;

const UNFINISHED_CALL_NOTE: &str = "\n[The run ended before this call did. It may have done part of its work.]";
const UNAPPROVED_CALL_NOTE: &str = "Not run: the run ended while this call was waiting for the user's approval.";
/// Follows the result of a denied call, unless the user's next message is there to say what to do instead.
const DENIED_CALL_NOTE: &str = " Do not try another way.";

#[derive(Default)]
pub struct Conversation {
    items: Vec<Item>,
    /// Whether the last item is a reply that is still being streamed.
    is_reply_open: bool,
    /// Whether the running call is blocked on a request to the user.
    is_request_open: bool,
    /// The message that began the latest run.
    current_turn: Option<MessageId>,
    /// The value of `current_turn` at the latest compaction.
    last_compacted_turn: Option<MessageId>,
    model_name: String,
    workarounds: Vec<RequestWorkaround>,
    context_usage: ContextUsage,
    started_job_count: usize,
    unacknowledged_jobs: BTreeSet<usize>,
    file_versions: FileVersions,
}

/// The size of the context window, and how much of it is used.
#[derive(Clone, Copy, Default)]
pub struct ContextUsage {
    pub window: Option<u64>,
    reported_tokens: u64,
    bytes_since_report: usize,
}

impl ContextUsage {
    pub fn estimate_tokens(&self) -> u64 {
        self.reported_tokens.saturating_add((self.bytes_since_report / BYTES_PER_TOKEN) as u64)
    }

    fn apply_usage(&mut self, usage: Usage) {
        self.window = usage.context_window.or(self.window);
        if let Some(tokens) = usage.context_used {
            self.reported_tokens = tokens;
            self.bytes_since_report = 0;
        }
    }
}

impl Conversation {
    pub fn get_items(&self) -> &[Item] {
        &self.items
    }

    pub fn get_open_reply(&self) -> Option<&Reply> {
        self.items.last().filter(|_| self.is_reply_open).and_then(Item::as_reply)
    }

    /// Pairs each message with whether it belongs to the current run.
    pub fn list_user_messages(&self) -> impl Iterator<Item = (&UserMessage, bool)> {
        self.items.iter().filter_map(Item::as_user_message).scan(false, |is_current_run, message| {
            *is_current_run |= Some(message.id) == self.current_turn;
            Some((message, *is_current_run))
        })
    }

    pub fn list_tool_images(&self) -> impl Iterator<Item = &ToolImage> {
        self.items.iter().filter_map(Item::as_reply).flat_map(|reply| &reply.images)
    }

    /// Returns false directly after a compaction, and when a compaction could remove nothing.
    pub fn has_work_to_summarise(&self) -> bool {
        self.items.iter().any(|item| item.as_reply().is_some())
            || (self.last_compacted_turn != self.current_turn
                && self.list_user_messages().any(|(_, is_current_run)| !is_current_run))
    }

    pub fn has_call(&self, id: &CallId) -> bool {
        self.items.iter().filter_map(Item::as_reply).flat_map(|reply| &reply.calls).any(|call| call.id == *id)
    }

    pub fn get_model_name(&self) -> &str {
        &self.model_name
    }

    /// Returns the workarounds that apply to every later request.
    pub fn get_workarounds(&self) -> &[RequestWorkaround] {
        &self.workarounds
    }

    pub fn get_context_usage(&self) -> ContextUsage {
        self.context_usage
    }

    pub fn get_started_job_count(&self) -> usize {
        self.started_job_count
    }

    /// Returns the numbers of the jobs whose exit has not been reported to the model.
    pub fn get_unacknowledged_jobs(&self) -> &BTreeSet<usize> {
        &self.unacknowledged_jobs
    }

    /// Returns the version of the file at `path` that the model last read or wrote, since the latest compaction.
    pub fn get_file_version(&self, path: &str) -> Option<&FileVersion> {
        self.file_versions.get_version(path)
    }

    pub fn redact_items(&mut self, redactor: &Redactor) {
        for item in &mut self.items {
            item.redact_texts(redactor);
        }
    }

    pub fn apply_event(&mut self, event: ConversationEvent) {
        match event {
            ConversationEvent::Turn(message) => {
                self.current_turn = Some(message.id);
                self.push_user_message(message, false);
            }
            ConversationEvent::Steer(message) => self.push_user_message(message, true),
            ConversationEvent::Work(work) => self.apply_work(work),
            ConversationEvent::Usage(usage) => self.context_usage.apply_usage(usage),
            ConversationEvent::JobStarted => {
                self.started_job_count += 1;
                self.unacknowledged_jobs.insert(self.started_job_count);
            }
            ConversationEvent::RequestOpened => self.is_request_open = true,
            ConversationEvent::RequestAnswered => self.is_request_open = false,
            ConversationEvent::RunEnded => {
                let has_output = self.get_running_call().is_some_and(|call| !call.result.is_empty());
                let (status, note) = match mem::take(&mut self.is_request_open) && !has_output {
                    true => (ToolStatus::Skipped, UNAPPROVED_CALL_NOTE),
                    false => (ToolStatus::Unfinished, UNFINISHED_CALL_NOTE),
                };
                self.is_reply_open = false;
                self.file_versions.set_pending_version(None);
                if let Some(call) = self.get_running_call() {
                    call.status = Some(status);
                    call.result.push_str(note);
                }
            }
        }
    }

    fn push_user_message(&mut self, message: &Message, is_steer: bool) {
        if let Some(reply) = self.items.iter_mut().rev().find_map(Item::as_reply_mut) {
            for call in reply.calls.iter_mut().filter(|call| call.status == Some(ToolStatus::Denied)) {
                call.result.truncate(call.result.trim_suffix(DENIED_CALL_NOTE).len());
            }
        }
        self.push_item(Item::User(UserMessage::new(message, is_steer)));
    }

    fn push_item(&mut self, item: Item) {
        self.is_reply_open = false;
        self.context_usage.bytes_since_report += item.count_bytes();
        self.items.push(item);
    }

    fn apply_work(&mut self, work: &Work) {
        match work {
            Work::Text(text) => self.append_part(Part::Text(text.clone())),
            Work::Thinking(text) => self.append_part(Part::Thinking(text.clone())),
            Work::MessageEnded(end) => self.end_message(*end),
            Work::ToolCalled(call) => {
                self.context_usage.bytes_since_report += call.input.len();
                if let Some(reply) = self.get_last_reply() {
                    reply.calls.push(call.into());
                }
            }
            Work::ToolOutput { text, .. } => {
                if let Some(call) = self.get_running_call() {
                    call.result += text;
                }
            }
            Work::ToolEnded(result) => {
                self.file_versions.commit_pending_version();
                let mut output = result.output.clone().unwrap_or_default();
                // A result that version 0.1.0 stored already ends with the note.
                if result.status == ToolStatus::Denied && !output.ends_with(DENIED_CALL_NOTE) {
                    output += DENIED_CALL_NOTE;
                }
                self.context_usage.bytes_since_report += output.len();
                if let Some(call) = self.get_running_call() {
                    call.status = Some(result.status);
                    call.result = output;
                }
            }
            Work::RuntimeRecord(json) => {
                if let Ok(record) = serde_json::from_str(json) {
                    self.apply_record(record);
                }
            }
            Work::Plan(_) | Work::Notice(_) => {}
        }
    }

    fn append_part(&mut self, part: Part) {
        if !self.is_reply_open {
            self.push_item(Item::Reply(Reply::default()));
            self.is_reply_open = true;
        }
        self.context_usage.bytes_since_report += part.count_bytes();
        if let Some(reply) = self.get_last_reply() {
            reply.append_part(part);
        }
    }

    fn end_message(&mut self, end: MessageEnd) {
        match (mem::take(&mut self.is_reply_open), end) {
            (true, MessageEnd::Dropped) => {
                self.items.pop();
            }
            // A reply that contains only calls has no item yet.
            (false, MessageEnd::Whole) => self.push_item(Item::Reply(Reply::default())),
            _ => {}
        }
    }

    fn apply_record(&mut self, record: AgentRecord) {
        match record {
            AgentRecord::ProviderData(provider_data) => self.append_part(Part::ProviderData(provider_data)),
            AgentRecord::Model(model) => {
                self.model_name = model;
                self.context_usage.window = None;
                self.workarounds.clear();
                self.remove_provider_data();
                self.set_images_omitted(0, false);
            }
            AgentRecord::RequestWorkaround(RequestWorkaround::OmitThinking) => self.remove_provider_data(),
            AgentRecord::RequestWorkaround(RequestWorkaround::OmitImages) => self.set_images_omitted(0, true),
            AgentRecord::RequestWorkaround(RequestWorkaround::OmitNewImages) => {
                let last_reply_index = self.items.iter().rposition(|item| item.as_reply().is_some());
                self.set_images_omitted(last_reply_index.unwrap_or(0), true);
            }
            AgentRecord::RequestWorkaround(persistent) => self.workarounds.push(persistent),
            AgentRecord::JobEnded { number, note } => {
                self.unacknowledged_jobs.remove(&number);
                if let Some(note) = note {
                    self.push_item(Item::Note(note));
                }
            }
            AgentRecord::ToolImage(image) => {
                if let Some(reply) = self.get_last_reply() {
                    reply.images.push(image);
                }
            }
            AgentRecord::Note(note) => self.push_item(Item::Note(note)),
            AgentRecord::FileVersion(version) => self.file_versions.set_pending_version(Some(version)),
            AgentRecord::Summary { text, retained_messages } => {
                self.apply_summary(&text, &retained_messages.into_iter().collect())
            }
        }
    }

    /// Retains only user messages and `summary`. The current run's unanswered messages follow the summary.
    fn apply_summary(&mut self, summary: &str, retained_messages: &BTreeSet<MessageId>) {
        let unanswered =
            self.items.iter().rev().take_while(|item| item.as_reply().is_none()).filter_map(Item::as_user_message);
        let unanswered: BTreeSet<_> = unanswered.map(|message| message.id).collect();
        let mut before = Vec::new();
        let mut after = Vec::new();
        for (message, is_current_run) in self.list_user_messages() {
            let message = message.clone();
            if is_current_run {
                let items = if unanswered.contains(&message.id) { &mut after } else { &mut before };
                items.push(Item::User(message));
            } else if retained_messages.contains(&message.id) && !message.content.text.trim().is_empty() {
                before.push(Item::User(UserMessage {
                    content: Arc::new(Content::from_text(&message.content.text)),
                    ..message
                }));
            }
        }
        let note = format!(
            "The context was compacted. Above are the user's own words, and here is a summary of the work on them. \
             Go on from where it ends.\n\n{summary}"
        );
        self.items.clear();
        self.file_versions = FileVersions::default();
        self.last_compacted_turn = self.current_turn;
        self.context_usage = ContextUsage { window: self.context_usage.window, ..ContextUsage::default() };
        for item in before.into_iter().chain([Item::Note(note)]).chain(after) {
            self.push_item(item);
        }
    }

    fn remove_provider_data(&mut self) {
        for reply in self.items.iter_mut().filter_map(Item::as_reply_mut) {
            reply.remove_provider_data();
        }
    }

    fn set_images_omitted(&mut self, start_index: usize, are_omitted: bool) {
        for item in &mut self.items[start_index..] {
            item.set_images_omitted(are_omitted);
        }
    }

    fn get_last_reply(&mut self) -> Option<&mut Reply> {
        self.items.last_mut()?.as_reply_mut()
    }

    /// Calls are sequential, so only the last one can be running.
    fn get_running_call(&mut self) -> Option<&mut Call> {
        self.get_last_reply()?.calls.last_mut().filter(|call| call.status.is_none())
    }
}
