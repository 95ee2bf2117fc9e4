//! [`SessionState`] and its queries.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    messages::{Combination, Deleted, MessageEdit, QueuedMessage, Returned, Steer},
    run::{BackgroundRun, LastRun, Run},
};
use crate::{
    Action, AgentInfo, Capabilities, CommandId, Grant, GrantOffer, Hold, Job, JobId, Message, MessageId, Mode,
    OpenRequest, PermissionRequest, Reason, RequestId, RunId, Seq, Steering, Usage, UsageLimit, UserRequest,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionState {
    /// The sequence number of the last event applied.
    pub seq: Seq,
    /// The foreground run.
    pub run: Option<Run>,
    /// In start order.
    pub background_runs: Vec<BackgroundRun>,
    pub last_run: Option<LastRun>,
    pub queue: Vec<QueuedMessage>,
    pub hold: Option<Hold>,
    pub returned: Vec<Returned>,
    /// Oldest first.
    pub deleted: Vec<Deleted>,
    /// Oldest first. A combination ends when its message is edited or goes to the agent.
    #[serde(default)]
    pub combinations: Vec<Combination>,
    pub edits: Vec<MessageEdit>,
    pub jobs: Vec<Job>,
    /// The mode that the user chose for this session. With `None`, the server's default applies.
    pub mode: Option<Mode>,
    /// Shared, because every decision clones the state.
    pub agent: Arc<AgentInfo>,
    pub usage_limits: Vec<UsageLimit>,
    pub grants: Vec<Grant>,
    /// `None` until a runtime has declared them, which happens in the first run.
    pub capabilities: Option<Capabilities>,
    pub resume_token: Option<String>,
    pub usage: Usage,
}

/// Where a message is before it enters the timeline.
#[derive(Clone, Copy)]
pub(crate) enum MessageLocation<'a> {
    Turn,
    Queue(usize),
    Steer(&'a Steer),
    Returned,
}

impl SessionState {
    /// Every message that is neither in the timeline nor deleted.
    pub fn iter_waiting_messages(&self) -> impl Iterator<Item = &Message> {
        self.iter_locations().map(|(message, _)| message)
    }

    /// Every open request with the id of its run, starting with those of the foreground run.
    pub fn iter_open_requests(&self) -> impl Iterator<Item = (RunId, &OpenRequest)> {
        let foreground = self.run.iter().map(|run| (run.id, &run.requests));
        let background = self.background_runs.iter().map(|run| (run.id, &run.requests));
        foreground.chain(background).flat_map(|(run, requests)| requests.iter().map(move |request| (run, request)))
    }

    /// The first open permission request, with the ids of its run and of the request.
    pub fn find_open_permission(&self) -> Option<(RunId, RequestId, &PermissionRequest)> {
        self.iter_open_requests().find_map(|(run, request)| match &request.body {
            UserRequest::Permission(permission) => Some((run, request.id, permission)),
            UserRequest::Questions(_) | UserRequest::Plan(_) => None,
        })
    }

    /// `None` unless `id` is an open permission request.
    pub(crate) fn find_grant_offer(&self, id: RequestId) -> Option<&GrantOffer> {
        let UserRequest::Permission(permission) = &self.find_request(id)?.1.body else { return None };
        Some(&permission.grant)
    }

    pub fn is_request_open(&self, id: RequestId) -> bool {
        self.find_request(id).is_some()
    }

    pub fn find_edit_id(&self, message: MessageId) -> Option<CommandId> {
        self.edits.iter().find(|edit| edit.message == message).map(|edit| edit.id)
    }

    pub fn resolve_mode(&self, default_mode: Mode) -> Mode {
        self.mode.unwrap_or(default_mode)
    }

    /// `None` until the first run, because the agent has no conversation to resume before it.
    pub fn get_resume_command(&self) -> Option<&str> {
        self.resume_token.as_ref().and(self.agent.resume_command.as_deref())
    }

    pub fn has_active_run(&self) -> bool {
        self.run.is_some() || !self.background_runs.is_empty()
    }

    /// The first run for which a stop has been stored.
    pub fn find_stopping_run(&self) -> Option<RunId> {
        let foreground = self.run.as_ref().filter(|run| run.stopping).map(|run| run.id);
        foreground.or_else(|| self.background_runs.iter().find(|run| run.stopping).map(|run| run.id))
    }

    /// Whether a server restart would change this state. Only such sessions are loaded at startup.
    pub fn is_live(&self) -> bool {
        self.has_active_run() || !self.jobs.is_empty() || self.queue.first().is_some_and(|row| !self.is_held(row))
    }

    /// Whether `action` only stops a run or a job that is active.
    pub fn is_stopped_by(&self, action: &Action) -> bool {
        match *action {
            Action::Stop { run } => self.is_run_active(run),
            Action::RestartRuntime { run } => self.is_run_stopping(run),
            Action::EndJob { job } => self.has_job(job),
            _ => false,
        }
    }

    /// Why the runtime cannot be steered, or `None` if it can.
    pub fn get_steering_restriction(&self) -> Option<Reason> {
        match &self.capabilities.as_ref()?.steering {
            Steering::Unsupported(cause) => Some(Reason::CannotSteer(cause.clone())),
            Steering::Immediate | Steering::AtNextStep => None,
        }
    }

    /// Whether `message` invokes one of the agent's commands.
    pub(crate) fn is_command(&self, message: &Message) -> bool {
        self.agent.find_command(&message.content.text).is_some()
    }

    pub(crate) fn is_held(&self, row: &QueuedMessage) -> bool {
        self.hold.is_some() && !row.has_priority
    }

    pub(crate) fn find_foreground_run(&self, id: RunId) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.id == id)
    }

    pub(crate) fn find_background_run(&self, id: RunId) -> Option<&BackgroundRun> {
        self.background_runs.iter().find(|run| run.id == id)
    }

    pub(crate) fn is_run_active(&self, id: RunId) -> bool {
        self.find_foreground_run(id).is_some() || self.find_background_run(id).is_some()
    }

    pub(crate) fn is_run_stopping(&self, id: RunId) -> bool {
        self.find_foreground_run(id).is_some_and(|run| run.stopping)
            || self.find_background_run(id).is_some_and(|run| run.stopping)
    }

    pub(crate) fn find_request(&self, id: RequestId) -> Option<(RunId, &OpenRequest)> {
        self.iter_open_requests().find(|(_, request)| request.id == id)
    }

    pub(crate) fn has_job(&self, id: JobId) -> bool {
        self.jobs.iter().any(|job| job.id == id)
    }

    pub(crate) fn locate_message(&self, id: MessageId) -> Option<MessageLocation<'_>> {
        self.iter_locations().find(|(message, _)| message.id == id).map(|(_, location)| location)
    }

    pub(crate) fn find_deleted_message(&self, id: MessageId) -> Option<&Deleted> {
        self.deleted.iter().find(|deleted| deleted.get_message().id == id)
    }

    pub(crate) fn find_combination(&self, id: MessageId) -> Option<&Combination> {
        self.combinations.iter().rfind(|combination| combination.first.id == id)
    }

    fn iter_locations(&self) -> impl Iterator<Item = (&Message, MessageLocation<'_>)> {
        let turn = self.run.iter().filter_map(Run::get_pending_turn).map(|row| (&row.message, MessageLocation::Turn));
        let steers = self.run.iter().flat_map(|run| &run.steers);
        let steers = steers.map(|steer| (&steer.message, MessageLocation::Steer(steer)));
        let queue = self.queue.iter().enumerate().map(|(index, row)| (&row.message, MessageLocation::Queue(index)));
        let returned = self.returned.iter().map(|row| (&row.message, MessageLocation::Returned));
        turn.chain(steers).chain(queue).chain(returned)
    }
}
