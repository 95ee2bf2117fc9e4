//! Continues a run with another turn: the driver cancels the agent's message at the first safe moment, waits for the
//! end of the turn, and sends the steers as the next prompt.

use std::mem;

use intent::{MessageEnd, MessageId, NoticeKind, Outcome, Reason, RuntimeEvent, ToolResult, ToolStatus, Work};

use super::{
    output::DriverOutput,
    run::{Run, Turn, TurnPhase},
};
use crate::external::{prompt::Prompt, turn::AgentCommand};

impl Run {
    /// Whether an interrupt would cut nothing but the model's message.
    pub fn is_safe_to_interrupt(&self) -> bool {
        self.turn.running_calls.is_empty() && self.turn.requests.is_empty() && !self.is_preemption_blocked
    }

    pub fn preempt_turn(&mut self, output: &mut DriverOutput) {
        self.turn.is_preempted = true;
        self.send_command(output, AgentCommand::Interrupt);
    }

    /// An agent takes its own steer at the end of a call, so one that arrived too late for that would wait for the
    /// whole next message. It is withdrawn before the interrupt, which could otherwise race its insertion.
    pub fn withdraw_steers(&mut self, output: &mut DriverOutput) {
        self.is_withdrawing_steers = true;
        self.send_command(output, AgentCommand::WithdrawSteers);
    }

    pub fn hold_withdrawn_steer(&mut self, id: MessageId) {
        if let Some(steer) = self.take_pending_steer(id) {
            self.held_steers.insert(0, steer);
        }
    }

    /// Sends the held feedback and steers as one prompt, if the turn has ended without a failure or a stop.
    pub fn start_next_turn(&mut self, output: &mut DriverOutput) {
        let TurnPhase::Ended(result) = &self.turn.phase else { return };
        let message_end = match result.outcome {
            _ if self.is_stopping || !self.pending_steers.is_empty() => return,
            Outcome::Completed => MessageEnd::Whole,
            Outcome::Stopped => MessageEnd::Cut,
            _ => return,
        };
        let steers: Vec<_> = self.held_steers.iter().map(|steer| steer.id).collect();
        let parts = self.held_feedback.take().into_iter().chain(self.held_steers.drain(..));
        let Some(prompt) = parts.reduce(Prompt::join_prompt) else { return };
        self.emit_work(output, Work::MessageEnded(message_end));
        for call in self.turn.running_calls.clone() {
            self.end_reported_call(
                output,
                ToolResult { call: call.id, status: ToolStatus::Unfinished, output: None, diffs: Vec::new() },
            );
        }
        for steer in &steers {
            self.emit_event(output, RuntimeEvent::SteerDelivered(*steer));
        }
        self.turn =
            Turn { phase: TurnPhase::Starting { steers, is_preemption: self.turn.is_preempted }, ..Turn::default() };
        self.send_command(output, AgentCommand::StartTurn(prompt));
    }

    pub fn place_prompted_steers(&mut self, output: &mut DriverOutput) {
        let build_event = match self.turn.phase {
            TurnPhase::Starting { is_preemption: true, .. } => RuntimeEvent::SteerPlacedByPreemption,
            _ => RuntimeEvent::SteerPlaced,
        };
        for steer in self.take_prompted_steers() {
            self.emit_event(output, build_event(steer));
        }
    }

    pub fn reject_prompted_steers(&mut self, output: &mut DriverOutput, reason: &Reason) {
        for steer in self.take_prompted_steers() {
            self.emit_event(output, RuntimeEvent::SteerRejected(steer, reason.clone()));
        }
    }

    /// Ends a call with the agent's `result`. Agents report a call that an interrupt cut as failed.
    pub fn end_reported_call(&mut self, output: &mut DriverOutput, mut result: ToolResult) {
        if self.is_interrupted() && result.status == ToolStatus::Failed {
            result.status = ToolStatus::Unfinished;
        }
        let is_cut_by_steer = self.turn.is_preempted && !self.is_stopping && result.status == ToolStatus::Unfinished;
        let notice = self.turn.find_running_call(&result.call).filter(|_| is_cut_by_steer).map(|call| {
            format!("The steer cancelled a call that was just starting, so it may have run in part: {}", call.title)
        });
        self.end_call(output, result);
        if let Some(text) = notice {
            self.emit_work(output, Work::new_notice(NoticeKind::Warning, text));
        }
    }

    fn take_prompted_steers(&mut self) -> Vec<MessageId> {
        let TurnPhase::Starting { steers, .. } = &mut self.turn.phase else { return Vec::new() };
        let steers = mem::take(steers);
        self.turn.phase = TurnPhase::Active;
        steers
    }
}
