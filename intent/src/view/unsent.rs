//! How an action that the server has not stored is named, and whether it can still take effect.

use crate::{Action, Message, MessageId, Outcome, PlanReview, RequestId, Row, Snapshot, Tool, UserResponse};

const EXCERPT_CHARACTERS: usize = 40;

impl Snapshot {
    /// Names `action` and its target, as in "Delete “Run the tests”". Returns `None` for a new message, whose row has
    /// its own receipt, and for an action that changes nothing that the agent receives.
    pub fn describe_action(&self, action: &Action) -> Option<String> {
        let get_message_text = |id| self.find_message(id).map(|message| message.content.text.as_str());
        let (verb, target) = match action {
            Action::Delete { message } => ("Delete", get_message_text(*message)),
            Action::Restore { message } => ("Restore", get_message_text(*message)),
            Action::Split { message } => ("Split", get_message_text(*message)),
            Action::Requeue { message } => ("Queue", get_message_text(*message)),
            Action::Move { message, .. } => ("Move", get_message_text(*message)),
            Action::SaveEdit { message, .. } => ("Save the edit of", get_message_text(*message)),
            Action::StopAndSend { message, .. } => ("Stop and send", get_message_text(*message)),
            Action::Approve { request, allow, .. } => {
                let title = self.find_requesting_tool(*request).map(|tool| tool.call.title.as_str());
                (if *allow { "Allow" } else { "Deny" }, title)
            }
            Action::EndJob { job } => {
                ("End", self.state.jobs.iter().find(|other| other.id == *job).map(|job| job.title.as_str()))
            }
            Action::AnswerQuestions { .. } => ("Answer", None),
            Action::ReviewPlan { review: PlanReview::Accept, .. } => ("Accept the plan", None),
            Action::ReviewPlan { review: PlanReview::Feedback(feedback), .. } => ("Feedback", Some(feedback.as_str())),
            Action::SetMode { mode } => {
                let declared = self.state.agent.modes.iter().find(|other| other.mode == *mode);
                ("Mode", Some(declared.map_or(mode.get_label(), |declared| &declared.label)))
            }
            Action::SetOption { option, value } => {
                let option = self.state.agent.options.iter().find(|other| other.id == *option)?;
                let choice = option.choices.iter().find(|choice| choice.value == *value);
                (option.label.as_str(), choice.map(|choice| choice.label.as_str()))
            }
            Action::Stop { .. } => ("Stop", None),
            Action::RestartRuntime { .. } => ("Restart the agent", None),
            Action::Pause => ("Pause", None),
            Action::Resume => ("Resume", None),
            Action::Combine { .. } => ("Combine", None),
            _ => return None,
        };
        Some(match target.map(str::trim).filter(|target| !target.is_empty()) {
            Some(target) => match target.char_indices().nth(EXCERPT_CHARACTERS) {
                Some((end, _)) => format!("{verb} “{}…”", &target[..end]),
                None => format!("{verb} “{target}”"),
            },
            None => verb.to_owned(),
        })
    }

    /// Returns what happened instead of `action`, if this snapshot shows that it came too late. `pending` are all the
    /// client's unacknowledged actions, whose own effects the snapshot may already contain.
    pub fn explain_late_action(&self, action: &Action, pending: &[&Action]) -> Option<&'static str> {
        const MESSAGE_SENT: &str = "That message is no longer waiting: it went to the agent.";
        const REQUEST_CLOSED: &str = "The agent was no longer asking.";
        const RUN_ENDED: &str = "The run had already ended.";
        let get_outcome = |run| Some(self.timeline.find_turn(run)?.get_result()?.outcome);
        match action {
            Action::Delete { message } => self.find_dispatched_message(*message).map(|_| MESSAGE_SENT),
            Action::SaveEdit { message, content, .. } => {
                (self.find_dispatched_message(*message)?.content.text != content.text).then_some(MESSAGE_SENT)
            }
            Action::Stop { run } | Action::StopAndSend { run, .. } => match get_outcome(*run)? {
                Outcome::Stopped => None,
                Outcome::Interrupted if pending.contains(&&Action::RestartRuntime { run: *run }) => None,
                _ => Some(RUN_ENDED),
            },
            Action::RestartRuntime { run } => (get_outcome(*run)? != Outcome::Interrupted).then_some(RUN_ENDED),
            Action::Approve { request, allow, .. } => {
                let tool = self.find_requesting_tool(*request)?;
                match tool.approval?.is_allowed {
                    None => tool.status.map(|_| REQUEST_CLOSED),
                    Some(is_allowed) if is_allowed == *allow => None,
                    Some(true) => Some("It had already been allowed."),
                    Some(false) => Some("It had already been denied."),
                }
            }
            // A late response that has text is refused, and its error explains that.
            Action::ReviewPlan { request: id, review: PlanReview::Accept } if !self.state.is_request_open(*id) => {
                self.iter_rows().find_map(|row| match row {
                    Row::Request { request, response } if request.id == *id => {
                        (!matches!(response, Some(UserResponse::Plan(PlanReview::Accept)))).then_some(REQUEST_CLOSED)
                    }
                    _ => None,
                })
            }
            _ => None,
        }
    }

    fn iter_rows(&self) -> impl Iterator<Item = &Row> {
        self.timeline.turns.iter().rev().flat_map(|turn| turn.rows.iter().rev())
    }

    fn find_message(&self, id: MessageId) -> Option<&Message> {
        let waiting = self.state.iter_waiting_messages().find(|message| message.id == id);
        waiting
            .or_else(|| Some(self.state.find_deleted_message(id)?.get_message()))
            .or_else(|| self.find_dispatched_message(id))
    }

    fn find_dispatched_message(&self, id: MessageId) -> Option<&Message> {
        let run = self.state.run.as_ref();
        let turn = run.and_then(|run| run.get_pending_turn()).map(|row| &row.message);
        let steer = run.and_then(|run| run.find_steer(id)).filter(|steer| steer.is_dispatched());
        let placed = self.iter_rows().filter_map(Row::get_message);
        turn.into_iter().chain(steer.map(|steer| &steer.message)).chain(placed).find(|message| message.id == id)
    }

    fn find_requesting_tool(&self, request: RequestId) -> Option<&Tool> {
        self.iter_rows().find_map(|row| match row {
            Row::Tool(tool) if tool.approval.is_some_and(|approval| approval.request == request) => Some(tool),
            _ => None,
        })
    }
}
