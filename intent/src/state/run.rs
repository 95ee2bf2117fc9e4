//! The state of one active run, and how the run's events change it.

use std::mem;

use serde::{Deserialize, Serialize};

use super::messages::{QueuedMessage, Steer, SteerState, UnappliedSteer, remove_first};
use crate::{CallId, MessageEnd, MessageId, OpenRequest, Outcome, RunEvent, RunId, RunOrigin, Timestamp, Work};

/// The foreground run. It occupies the agent's conversation, takes steers, and blocks the queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub phase: RunPhase,
    /// The run's message never waited in the queue.
    pub direct: bool,
    /// A stop request has been stored.
    pub stopping: bool,
    pub requests: Vec<OpenRequest>,
    /// Steers that are not placed, in typed order.
    pub steers: Vec<Steer>,
    pub unapplied_steers: Vec<UnappliedSteer>,
    /// What steers wait for, while the runtime defers them.
    pub steer_deferral: Option<String>,
    pub running_tools: Vec<CallId>,
    /// The completed run that this run's message was meant to steer.
    pub continues: Option<RunId>,
    pub(crate) answer: AnswerProgress,
}

/// A run that takes no steers and does not block the queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BackgroundRun {
    pub id: RunId,
    /// The run that started this one, if it is a subagent.
    pub parent: Option<RunId>,
    /// The subagent's name, if it is one.
    pub name: Option<String>,
    /// A stop request has been stored.
    pub stopping: bool,
    pub requests: Vec<OpenRequest>,
    pub(crate) answer: AnswerProgress,
}

/// The run owns its turn's message until the runtime accepts it, so that no command can edit, delete or promote it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunPhase {
    Preparing(QueuedMessage),
    Dispatched(QueuedMessage),
    Accepted,
}

/// The foreground run that ended most recently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastRun {
    pub id: RunId,
    pub outcome: Outcome,
    /// A stop request was stored. The run may still have completed before the runtime received it.
    pub stopped: bool,
    /// The completed run that this run's message was meant to steer.
    pub continues: Option<RunId>,
}

impl LastRun {
    /// Whether this run completed with no stop request, and either is `run` or started from a steer of `run`.
    pub(crate) fn completes_run(self, run: RunId) -> bool {
        self.outcome == Outcome::Completed && !self.stopped && (self.id == run || self.continues == Some(run))
    }
}

/// Whether the agent has produced text since the last user message. A run without such text has no final answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AnswerProgress {
    has_closed_text: bool,
    /// The runtime can still drop open text.
    has_open_text: bool,
    /// The run can complete without text, because it began with a command or with no message.
    pub is_optional: bool,
}

impl AnswerProgress {
    pub fn can_complete(self) -> bool {
        self.is_optional || self.has_closed_text || self.has_open_text
    }

    fn apply_work(&mut self, work: &Work) {
        match work {
            Work::MessageEnded(MessageEnd::Dropped) => self.has_open_text = false,
            Work::MessageEnded(_) | Work::ToolCalled(_) | Work::Notice(_) => {
                self.has_closed_text |= mem::take(&mut self.has_open_text);
            }
            _ => self.has_open_text |= work.is_answer(),
        }
    }
}

impl Run {
    pub(super) fn new(id: RunId, phase: RunPhase, direct: bool) -> Self {
        Self {
            id,
            phase,
            direct,
            stopping: false,
            requests: Vec::new(),
            steers: Vec::new(),
            unapplied_steers: Vec::new(),
            steer_deferral: None,
            running_tools: Vec::new(),
            continues: None,
            answer: AnswerProgress::default(),
        }
    }

    /// The turn's message, until the runtime accepts it.
    pub fn get_pending_turn(&self) -> Option<&QueuedMessage> {
        match &self.phase {
            RunPhase::Preparing(row) | RunPhase::Dispatched(row) => Some(row),
            RunPhase::Accepted => None,
        }
    }

    pub(crate) fn find_steer(&self, id: MessageId) -> Option<&Steer> {
        self.steers.iter().find(|steer| steer.message.id == id)
    }

    pub(super) fn apply_event(&mut self, event: &RunEvent, at: Timestamp) {
        update_requests(&mut self.requests, event);
        match event {
            RunEvent::TurnDispatched if let Some(turn) = self.get_pending_turn() => {
                self.phase = RunPhase::Dispatched(turn.clone());
            }
            RunEvent::TurnAccepted { .. } => self.phase = RunPhase::Accepted,
            RunEvent::Work(work) => self.apply_work(work),
            RunEvent::StopRequested => self.stopping = true,
            RunEvent::SteersDeferred(cause) => self.steer_deferral = Some(cause.clone()),
            RunEvent::SteersAllowed => self.steer_deferral = None,
            RunEvent::SteerDispatched(message) => self.set_steer_state(*message, SteerState::Dispatched),
            RunEvent::SteerDelivered(message) => self.set_steer_state(*message, SteerState::Delivered(at)),
            RunEvent::SteerRejected { message, reason } => {
                self.set_steer_state(*message, SteerState::Rejected(reason.clone()));
            }
            RunEvent::SteerPlaced { message, .. } => {
                self.take_message(message.id);
                self.unapplied_steers.push(UnappliedSteer { message: message.id, output_followed: false });
                self.answer = AnswerProgress::default();
            }
            RunEvent::SteerApplied(message) => self.unapplied_steers.retain(|steer| steer.message != *message),
            RunEvent::SteerUnconfirmed { message, .. } => {
                self.take_message(message.id);
            }
            _ => {}
        }
    }

    /// Taking the turn's message leaves the phase `Accepted`. No reader sees that, because the same commit ends the run.
    pub(super) fn take_message(&mut self, id: MessageId) -> Option<QueuedMessage> {
        match mem::replace(&mut self.phase, RunPhase::Accepted) {
            RunPhase::Preparing(turn) | RunPhase::Dispatched(turn) if turn.message.id == id => return Some(turn),
            phase => self.phase = phase,
        }
        remove_first(&mut self.steers, |steer| steer.message.id == id).map(|steer| steer.message.into())
    }

    fn apply_work(&mut self, work: &Work) {
        self.answer.apply_work(work);
        for steer in &mut self.unapplied_steers {
            steer.output_followed |= work.is_model_output();
        }
        match work {
            Work::ToolCalled(call) if !self.running_tools.contains(&call.id) => {
                self.running_tools.push(call.id.clone());
            }
            Work::ToolEnded(result) => self.running_tools.retain(|call| *call != result.call),
            _ => {}
        }
    }

    fn set_steer_state(&mut self, id: MessageId, state: SteerState) {
        if let Some(steer) = self.steers.iter_mut().find(|steer| steer.message.id == id) {
            steer.state = state;
        }
    }
}

impl BackgroundRun {
    pub(super) fn new(id: RunId, origin: &RunOrigin) -> Self {
        let subagent = if let RunOrigin::Subagent(subagent) = origin { Some(subagent) } else { None };
        let (parent, name) = subagent.map(|subagent| (subagent.parent, subagent.name.clone())).unzip();
        let is_optional = !matches!(origin, RunOrigin::SideQuestion(_));
        let answer = AnswerProgress { is_optional, ..AnswerProgress::default() };
        Self { id, parent, name, stopping: false, requests: Vec::new(), answer }
    }

    pub(super) fn apply_event(&mut self, event: &RunEvent) {
        update_requests(&mut self.requests, event);
        match event {
            RunEvent::Work(work) => self.answer.apply_work(work),
            RunEvent::StopRequested => self.stopping = true,
            _ => {}
        }
    }
}

fn update_requests(requests: &mut Vec<OpenRequest>, event: &RunEvent) {
    match event {
        RunEvent::RequestOpened(request) => requests.push(request.clone()),
        RunEvent::RequestClosed { request, .. } => requests.retain(|open| open.id != *request),
        RunEvent::StopRequested => requests.clear(),
        _ => {}
    }
}
