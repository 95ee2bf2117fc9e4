//! Tracks the turns of the session's own thread: which prompt started each, and which steers entered it.

use std::{collections::HashMap, mem};

use intent::{MessageEnd, MessageId, Outcome, Question, Reason, RunResult, Work};

use super::{
    items::{ItemTranslator, build_command_exit, build_run_result, is_model_output, is_tool_call},
    requests::translate_async_question,
    server_messages::{Item, ServerNotification, Turn},
    usage::UsageTracker,
};
use crate::external::{AgentEvent, InputRequest, RpcId};

#[derive(Default)]
pub struct MainThread {
    pub items: ItemTranslator,
    usage: UsageTracker,
    prompt: Option<PendingPrompt>,
    turn: Option<ActiveTurn>,
    /// The questions that Codex asked without waiting. Their answer is a user message.
    open_questions: HashMap<RpcId, Vec<Question>>,
}

#[derive(Clone, Copy)]
pub enum PromptKind {
    Message(MessageId),
    /// An answer or a plan review, which continues the run of its request.
    Response(MessageId),
    /// A compaction or a review. Codex echoes no message for it.
    Command,
}

/// A prompt that was sent, and is not yet in the conversation.
struct PendingPrompt {
    kind: PromptKind,
    /// The turn that the prompt starts or joins, from the response.
    turn_id: Option<String>,
}

#[derive(Default)]
struct ActiveTurn {
    id: String,
    /// The id from `turn/started`. For a review it differs from `id`, and only it can be interrupted.
    interrupt_id: Option<String>,
    /// The driver has a run for this turn.
    has_run: bool,
    /// The steers that were sent and not echoed, in order.
    unechoed_steers: Vec<MessageId>,
    /// The last item that started is a tool call, and nothing followed it. Codex records no steer meanwhile.
    is_waiting_for_call: bool,
    /// The plan to propose when the turn completes.
    plan: Option<String>,
    /// The text of a plan that Codex has not completed.
    partial_plan: String,
}

impl MainThread {
    pub fn is_active(&self) -> bool {
        self.turn.is_some()
    }

    /// A turn is not interrupted before it has a run, because its prompt could be recorded without an echo.
    pub fn get_interruptible_turn_id(&self) -> Option<String> {
        self.turn.as_ref().filter(|turn| turn.has_run)?.interrupt_id.clone()
    }

    pub fn take_questions(&mut self, request: &RpcId) -> Option<Vec<Question>> {
        self.open_questions.remove(request)
    }

    /// Returns the id of the turn that takes `steer`, or `None` if no turn is active.
    pub fn add_steer(&mut self, steer: MessageId) -> Option<String> {
        let turn = self.turn.as_mut()?;
        turn.unechoed_steers.push(steer);
        Some(turn.id.clone())
    }

    pub fn remove_steer(&mut self, steer: MessageId) {
        if let Some(turn) = &mut self.turn {
            turn.unechoed_steers.retain(|other| *other != steer);
        }
    }

    pub fn expect_turn(&mut self, kind: PromptKind) {
        self.prompt = Some(PendingPrompt { kind, turn_id: None });
    }

    /// Handles the response to the pending prompt. The response to a compaction has no `turn_id`.
    pub fn confirm_prompt(&mut self, events: &mut Vec<AgentEvent>, turn_id: Option<String>) {
        match (&mut self.prompt, turn_id) {
            (Some(PendingPrompt { kind: PromptKind::Command, .. }), Some(turn_id)) => {
                self.accept_prompt(events, turn_id)
            }
            (Some(prompt), turn_id) => prompt.turn_id = turn_id,
            (None, Some(turn_id)) if let Some(turn) = &mut self.turn => turn.id = turn_id,
            (None, _) => {}
        }
    }

    pub fn reject_prompt(&mut self, events: &mut Vec<AgentEvent>, error: String) {
        events.push(match self.prompt.take().map(|prompt| prompt.kind) {
            Some(PromptKind::Response(_)) if self.is_active() => {
                AgentEvent::new_warning(format!("Codex refused the response: {error}"))
            }
            _ => AgentEvent::PromptFailed { error, may_be_stored: false },
        });
    }

    pub fn handle_notification(
        &mut self,
        events: &mut Vec<AgentEvent>,
        turn_id: String,
        notification: ServerNotification,
    ) {
        events.extend(build_command_exit(&notification));
        match notification {
            ServerNotification::TurnStarted { turn } => self.start_turn(events, turn.id.0),
            ServerNotification::TurnCompleted { turn } => self.complete_turn(events, turn),
            // An interrupt can drop `item/completed` of a message that is already recorded.
            ServerNotification::ItemStarted { item: Item::UserMessage { client_id, .. } } => {
                if let Ok(message) = client_id.parse() {
                    self.handle_echo(events, message, turn_id);
                }
            }
            ServerNotification::Warning { message } => events.push(AgentEvent::new_warning(message)),
            ServerNotification::TokenUsageUpdated { token_usage } => {
                events.extend(self.usage.translate_usage(&token_usage).map(AgentEvent::TokenUsage));
            }
            notification => self.handle_turn_output(events, &turn_id, notification),
        }
    }

    fn start_turn(&mut self, events: &mut Vec<AgentEvent>, id: String) {
        let turn = self.turn.get_or_insert_with(|| ActiveTurn { id: id.clone(), ..ActiveTurn::default() });
        turn.interrupt_id = Some(id.clone());
        match self.prompt.as_ref().map(|prompt| prompt.kind) {
            _ if turn.has_run => events.push(AgentEvent::ReadyForInterrupt),
            Some(PromptKind::Command) => self.accept_prompt(events, id),
            // Codex may have started this turn by itself just before the prompt. Its output would show that.
            Some(_) => {}
            None => turn.start_agent_run(events),
        }
    }

    fn accept_prompt(&mut self, events: &mut Vec<AgentEvent>, turn_id: String) {
        let turn = self.turn.get_or_insert_default();
        (turn.id, turn.has_run) = (turn_id, true);
        match self.prompt.take().map(|prompt| prompt.kind) {
            // The run can have ended or been stopped since the user responded.
            Some(PromptKind::Response(_)) => {
                events.extend([AgentEvent::AgentTurnStarted, AgentEvent::ReadyForInterrupt])
            }
            _ => events.push(AgentEvent::TurnAccepted),
        }
    }

    fn handle_echo(&mut self, events: &mut Vec<AgentEvent>, message: MessageId, turn_id: String) {
        self.items.drop_partial_message(events);
        if let Some(turn) = &mut self.turn {
            turn.is_waiting_for_call = false;
            emit_unproposed_plan(events, mem::take(&mut turn.partial_plan), MessageEnd::Dropped);
        }
        match self.prompt.as_ref().map(|prompt| prompt.kind) {
            Some(PromptKind::Message(id) | PromptKind::Response(id)) if id == message => {
                self.accept_prompt(events, turn_id)
            }
            _ => {
                self.remove_steer(message);
                events.push(AgentEvent::SteerPlaced(message));
            }
        }
    }

    fn handle_turn_output(&mut self, events: &mut Vec<AgentEvent>, turn_id: &str, notification: ServerNotification) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.id == turn_id) else { return };
        let mut questions_asked = None;
        match &notification {
            ServerNotification::ItemStarted { item } => {
                turn.is_waiting_for_call = is_tool_call(item);
                if is_model_output(item) {
                    turn.start_agent_run(events);
                }
            }
            ServerNotification::PlanDelta { delta, .. } => return turn.partial_plan.push_str(delta),
            ServerNotification::ItemCompleted { item } => {
                turn.is_waiting_for_call = false;
                match item {
                    Item::Plan { text, .. } => {
                        turn.partial_plan.clear();
                        let replaced_plan = turn.plan.replace(text.0.clone()).unwrap_or_default();
                        return emit_unproposed_plan(events, replaced_plan, MessageEnd::Whole);
                    }
                    Item::AgentMessage { id, questions, .. } if !questions.is_empty() => {
                        let questions: Vec<_> = questions.iter().map(translate_async_question).collect();
                        let request = build_lasting_request(&id.0);
                        self.open_questions.insert(request.id.clone(), questions.clone());
                        questions_asked = Some(AgentEvent::QuestionsAsked(request, questions));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        self.items.translate_notification(events, notification);
        events.extend(questions_asked);
    }

    fn complete_turn(&mut self, events: &mut Vec<AgentEvent>, completed: Turn) {
        let id = completed.id.0.clone();
        let result = build_run_result(completed);
        let turn = self.turn.take_if(|turn| turn.id == id);
        let failed_prompt = self.prompt.take_if(|prompt| prompt.turn_id.as_ref() == Some(&id));
        let has_run = turn.as_ref().is_some_and(|turn| turn.has_run);
        if let Some(turn) = turn.filter(|turn| turn.has_run) {
            self.items.drop_partial_message(events);
            let is_continued = matches!(self.prompt, Some(PendingPrompt { kind: PromptKind::Response(_), .. }));
            if !is_continued || result.outcome != Outcome::Completed {
                turn.end_run(events, result.clone());
            }
        }
        match failed_prompt.map(|prompt| prompt.kind) {
            Some(PromptKind::Response(_)) if has_run => {}
            Some(_) => events.push(AgentEvent::TurnEnded(result)),
            None => {}
        }
    }
}

impl ActiveTurn {
    fn start_agent_run(&mut self, events: &mut Vec<AgentEvent>) {
        if !mem::replace(&mut self.has_run, true) {
            events.push(AgentEvent::AgentTurnStarted);
        }
    }

    fn end_run(mut self, events: &mut Vec<AgentEvent>, result: RunResult) {
        let unproposed_plan = self.plan.take_if(|_| result.outcome != Outcome::Completed).unwrap_or_default();
        emit_unproposed_plan(events, unproposed_plan, MessageEnd::Whole);
        emit_unproposed_plan(events, self.partial_plan, MessageEnd::Dropped);
        match (result.outcome, self.plan, self.unechoed_steers.first()) {
            (Outcome::Completed, Some(plan), _) => {
                events.push(AgentEvent::PlanProposed(build_lasting_request(&self.id), plan));
            }
            // Codex records steers one at a time and then echoes each, so an interrupt can hide only the first.
            (Outcome::Stopped, _, Some(&steer)) if !self.is_waiting_for_call => {
                events.push(AgentEvent::SteerRejected(steer, Reason::Unconfirmed));
            }
            _ => {}
        }
        events.push(AgentEvent::TurnEnded(result));
    }
}

/// A plan that is proposed has its own row. Any other is shown as a message.
fn emit_unproposed_plan(events: &mut Vec<AgentEvent>, text: String, end: MessageEnd) {
    if !text.is_empty() {
        events.extend([Work::Text(text), Work::MessageEnded(end)].map(AgentEvent::Work));
    }
}

/// Codex's own requests have numeric ids, so the string `id` cannot collide with one.
fn build_lasting_request(id: &str) -> InputRequest {
    InputRequest { id: RpcId(id.into()), call: None, outlives_turn: true }
}
