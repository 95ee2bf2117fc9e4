//! How one run is rendered. Folding the Worklog hides rows, but never reorders them.

use crate::{Action, Content, Outcome, Row, RunOrigin, Turn, timeline::Role};

const CONTINUE_TEXT: &str = "Continue.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worklog {
    /// The role of each row of the turn.
    pub roles: Vec<Role>,
    /// For example, "Worked for 42 s · 6 tools · 1 steer".
    pub summary: String,
    /// Who started the run, if the user did not: a subagent's name, or the agent.
    pub title: Option<String>,
    /// `None` while the run is active.
    pub outcome: Option<Outcome>,
    /// The action to offer if this is the latest run and it ended without a final answer.
    pub follow_up: Option<FollowUp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FollowUp {
    pub label: &'static str,
    pub action: Action,
}

impl Worklog {
    /// The Worklog is open unless its run completed. `choice`, the user's explicit setting, overrides that.
    pub fn is_open(&self, choice: Option<bool>) -> bool {
        choice.unwrap_or(self.outcome != Some(Outcome::Completed))
    }

    /// A turn with only a prompt and an answer shows no Worklog heading.
    pub fn is_empty(&self) -> bool {
        self.title.is_none() && !self.roles.iter().any(|role| matches!(role, Role::Work | Role::Steer))
    }
}

impl Turn {
    pub fn build_worklog(&self) -> Worklog {
        let outcome = self.get_result().map(|ending| ending.outcome);
        Worklog {
            roles: self.assign_roles(),
            summary: self.format_summary(),
            title: match &self.origin {
                RunOrigin::Subagent(subagent) => Some(subagent.name.clone()),
                RunOrigin::Agent => Some("Started by the agent".to_owned()),
                _ => None,
            },
            outcome,
            follow_up: self.suggest_follow_up(),
        }
    }

    fn format_summary(&self) -> String {
        let mut summary = match self.rows.last() {
            Some(Row::End { at, .. }) => format!("Worked for {}", format_duration(at.get_millis_since(self.started))),
            _ => "Working".to_owned(),
        };
        let tools = self.rows.iter().filter(|row| row.is_tool_call()).count();
        let steers = self.rows.iter().filter(|row| row.get_receipt().is_some()).count();
        for (count, noun) in [(tools, "tool"), (steers, "steer")] {
            match count {
                0 => {}
                1 => summary += &format!(" · 1 {noun}"),
                _ => summary += &format!(" · {count} {noun}s"),
            }
        }
        summary
    }

    /// The run's messages are already in the conversation, so a follow-up does not repeat them. It specifies no model,
    /// and so uses the one that the session has when the user sends it.
    fn suggest_follow_up(&self) -> Option<FollowUp> {
        let mut messages = self.rows.iter().filter_map(Row::get_message);
        let prompt = messages.next()?;
        let made_progress = self.rows.iter().any(|row| row.is_retained_text() || row.is_tool_call());
        let (label, content) = match self.get_result()?.outcome {
            Outcome::Completed | Outcome::Stopped => return None,
            // No model has read the messages, and continuing would replace them with a summary.
            Outcome::ContextExhausted if !made_progress => {
                let mut content = Content { model: None, ..Content::clone(&prompt.content) };
                for steer in messages {
                    content.append_content(&steer.content);
                }
                ("Send again", content)
            }
            Outcome::StepLimit | Outcome::ContextExhausted => ("Continue", Content::from_text(CONTINUE_TEXT)),
            Outcome::Interrupted | Outcome::NoResponse | Outcome::Error => ("Retry", Content::from_text(CONTINUE_TEXT)),
        };
        Some(FollowUp { label, action: Action::Retry { run: self.run, content } })
    }
}

impl Row {
    /// For an unconfirmed steer, the action that sends its content as a new message.
    pub fn build_resend_action(&self) -> Option<Action> {
        let Self::Unconfirmed { message, .. } = self else { return None };
        Some(Action::Send(Content { model: None, ..Content::clone(&message.content) }))
    }
}

/// Formats `millis` like "0.2 s", "42 s", "3 min 5 s", "2 h 10 min".
pub fn format_duration(millis: u64) -> String {
    let seconds = millis / 1000;
    match seconds {
        0..10 => format!("{seconds}.{} s", millis % 1000 / 100),
        10..60 => format!("{seconds} s"),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}
