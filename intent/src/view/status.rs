//! The summary of a session that the session list shows.

use serde::{Deserialize, Serialize};

use crate::{BackgroundRun, Outcome, Run, SessionState};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Starting,
    Running,
    /// Waiting for the user's response to a request.
    Blocked,
    Stopping,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// The state of the foreground run or, without one, of the oldest background run.
    pub run: Option<RunState>,
    /// A background command is running.
    #[serde(default)]
    pub has_jobs: bool,
    pub queued: usize,
    /// A request or a message cannot make progress until the user acts.
    pub needs_user: bool,
    pub last_outcome: Option<Outcome>,
}

impl Run {
    pub fn get_state(&self) -> RunState {
        if self.stopping {
            RunState::Stopping
        } else if !self.requests.is_empty() {
            RunState::Blocked
        } else if self.get_pending_turn().is_some() {
            RunState::Starting
        } else {
            RunState::Running
        }
    }
}

impl BackgroundRun {
    pub fn get_state(&self) -> RunState {
        if self.stopping {
            RunState::Stopping
        } else if self.requests.is_empty() {
            RunState::Running
        } else {
            RunState::Blocked
        }
    }
}

impl SessionState {
    pub fn get_status(&self) -> Status {
        let background_state = self.background_runs.first().map(BackgroundRun::get_state);
        let has_stalled_messages = self.run.is_none() && !(self.queue.is_empty() && self.returned.is_empty());
        Status {
            run: self.run.as_ref().map(Run::get_state).or(background_state),
            has_jobs: !self.jobs.is_empty(),
            queued: self.queue.len(),
            needs_user: has_stalled_messages || self.iter_open_requests().next().is_some(),
            last_outcome: self.last_run.map(|last| last.outcome),
        }
    }
}
