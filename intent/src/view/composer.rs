//! The composer's buttons and their actions.

use super::predicted::PredictedState;
use crate::{Action, CommandId, Content, MessageEdit, MessageId, MessageMode, Reason, RunId};

/// One way to submit what has been typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubmitMode {
    Send,
    Queue,
    Steer(RunId),
    Save { message: MessageId, edit: CommandId },
}

/// A [`SubmitMode`] needs content. While the composer is empty, `stop` is the primary button if it is present.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Composer {
    pub primary: SubmitMode,
    /// Rendered beside `primary`, so that a touch screen offers both.
    pub secondary: Option<SubmitMode>,
    /// Why Steer is not offered, if the runtime is the cause.
    pub steering_restriction: Option<Reason>,
    /// Always a plain Stop, regardless of typed or queued messages.
    pub stop: Option<Action>,
    /// Offered once the run has been stopping for [`Composer::STOP_TIMEOUT_MILLIS`].
    pub restart_runtime: Option<Action>,
}

impl Composer {
    pub const STOP_TIMEOUT_MILLIS: u64 = 5000;

    /// The buttons for a message that invokes one of the agent's commands, which is never a steer.
    pub fn without_steer(self) -> Self {
        match (self.primary, self.secondary) {
            (SubmitMode::Steer(_), _) | (_, Some(SubmitMode::Steer(_))) => {
                Self { primary: SubmitMode::Queue, secondary: None, ..self }
            }
            _ => self,
        }
    }
}

impl SubmitMode {
    pub fn get_label(self) -> &'static str {
        match self {
            Self::Send => "Send",
            Self::Queue => "Queue",
            Self::Steer(_) => "Steer",
            Self::Save { .. } => "Save",
        }
    }

    pub fn build_action(self, content: Content) -> Action {
        match self {
            Self::Send => Action::Send(content),
            Self::Queue => Action::Queue(content),
            Self::Steer(run) => Action::Steer { run, content },
            Self::Save { message, edit } => Action::SaveEdit { message, edit, content },
        }
    }
}

impl PredictedState {
    /// `editing` is the edit that this composer has open, if any.
    pub fn build_composer(&self, mode: MessageMode, editing: Option<MessageEdit>) -> Composer {
        let run = self.state.run.as_ref();
        let steering_restriction = run.and(self.state.get_steering_restriction());
        let (primary, secondary) = match (editing, run, mode) {
            (Some(edit), ..) => (SubmitMode::Save { message: edit.message, edit: edit.id }, None),
            (None, None, _) => (SubmitMode::Send, None),
            (None, Some(run), _) if run.stopping => (SubmitMode::Send, Some(SubmitMode::Queue)),
            (None, Some(_), _) if steering_restriction.is_some() => (SubmitMode::Queue, None),
            (None, Some(run), MessageMode::Queue) => (SubmitMode::Queue, Some(SubmitMode::Steer(run.id))),
            (None, Some(run), MessageMode::Steer) => (SubmitMode::Steer(run.id), Some(SubmitMode::Queue)),
        };
        let stopping_background_run = self.state.background_runs.iter().find(|run| run.stopping).map(|run| run.id);
        let stopping_run = run.filter(|run| run.stopping).map(|run| run.id).or(stopping_background_run);
        Composer {
            primary,
            secondary,
            steering_restriction,
            stop: run.map(|run| Action::Stop { run: run.id }),
            restart_runtime: stopping_run.map(|run| Action::RestartRuntime { run }),
        }
    }
}
