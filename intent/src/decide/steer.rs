//! Moving a steer from the queue into the conversation, as the runtime's evidence arrives.

use super::decider::{Decider, RuleResult};
use crate::{
    CommandError, Content, Effect, Event, Evidence, Fallback, Message, MessageId, Reason, Run, RunEvent, RunId,
    RunPhase, Steer, SteerState, SteerTimes, Work,
};

impl Decider {
    /// A command stays in the queue, because an agent acts on a command only as a turn of its own.
    pub(super) fn store_steer(&mut self, message: MessageId, content: Content, run: RunId) -> RuleResult {
        let is_command = self.state.agent.find_command(&content.text).is_some();
        self.store_message(message, content)?;
        if is_command { Ok(()) } else { self.promote_message(message, run) }
    }

    pub(super) fn promote_message(&mut self, message: MessageId, run: RunId) -> RuleResult {
        let index = self.find_queue_index(message)?;
        self.ensure_not_editing(message)?;
        (!self.state.is_command(&self.state.queue[index].message)).ok_or(CommandError::CommandCannotSteer)?;
        let last_run = self.state.last_run;
        match &self.state.run {
            Some(active) if active.id == run && !active.stopping => {
                self.emit_run_event(run, RunEvent::SteerAdded(message));
            }
            Some(active) if active.id == run => self.return_message(message, Reason::Stopped),
            // An earlier late steer of `run` has started a run, and this one follows it.
            Some(active) if active.continues == Some(run) && !active.stopping => {
                self.queue_unused_steer(message, run, Reason::TooLate);
            }
            None if last_run.is_some_and(|last| last.completes_run(run)) => {
                self.queue_unused_steer(message, run, Reason::TooLate);
            }
            None if last_run.is_some_and(|last| last.id == run && last.stopped) => {
                self.return_message(message, Reason::Stopped);
            }
            _ => self.return_message(message, Reason::TooLate),
        }
        Ok(())
    }

    /// Dispatches the deferred steers together and in order, as soon as the runtime can take them.
    pub(super) fn dispatch_steers(&mut self) {
        let Some(run) = self.state.run.as_ref().filter(|run| accepts_steers(run)) else { return };
        let deferred = run.steers.iter().filter(|steer| steer.state == SteerState::Deferred);
        let ready = deferred.take_while(|steer| self.state.find_edit_id(steer.message.id).is_none());
        let mut messages: Vec<Message> = ready.map(|steer| steer.message.clone()).collect();
        let run = run.id;
        // A steer becomes a command if it is edited, or if the agent declares its commands later.
        while let Some(index) = messages.iter().position(|message| self.state.is_command(message)) {
            self.emit_event(Event::MessageMoved { message: messages.remove(index).id, index: self.state.queue.len() });
        }
        if let Some(reason) = self.state.get_steering_restriction() {
            for message in &messages {
                self.queue_unused_steer(message.id, run, reason.clone());
            }
        } else if !messages.is_empty() {
            for message in &messages {
                self.emit_run_event(run, RunEvent::SteerDispatched(message.id));
            }
            self.emit_effect(Effect::Steer { run, messages });
        }
    }

    pub(super) fn mark_steer_delivered(&mut self, run: &Run, message: MessageId) {
        if run.find_steer(message).is_some_and(|steer| steer.state == SteerState::Dispatched) {
            self.emit_run_event(run.id, RunEvent::SteerDelivered(message));
        }
    }

    pub(super) fn mark_steer_placed(&mut self, run: &Run, message: MessageId, preempted: bool) {
        if let Some(steer) = find_dispatched_steer(run, message) {
            let times = self.get_steer_times(steer);
            self.emit_run_event(run.id, RunEvent::SteerPlaced { message: steer.message.clone(), times, preempted });
        }
    }

    pub(super) fn mark_steer_rejected(&mut self, run: &Run, message: MessageId, reason: Reason) {
        if find_dispatched_steer(run, message).is_some() {
            self.emit_run_event(run.id, RunEvent::SteerRejected { message, reason });
        }
    }

    /// Marks the placed steers as applied if `work` proves that a model replied after them.
    pub(super) fn confirm_placed_steers(&mut self, run: &Run, work: &Work) {
        let is_proof = match work {
            // A repeated call id only updates a call that the model made earlier.
            Work::ToolCalled(call) => !run.running_tools.contains(&call.id),
            _ => work.is_model_output() && self.get_evidence() == Evidence::Placement,
        };
        if is_proof {
            for steer in &run.unapplied_steers {
                self.emit_run_event(run.id, RunEvent::SteerApplied(steer.message));
            }
        }
    }

    /// Moves the steer to the head of the queue, behind priority rows and earlier unused steers.
    pub(super) fn queue_unused_steer(&mut self, message: MessageId, run: RunId, reason: Reason) {
        let index = self.count_leading_rows(Some(message), |row| row.has_priority || row.fallback.is_some());
        self.emit_event(Event::SteerQueued { message, index, fallback: Fallback { run, reason } });
    }

    pub(super) fn return_message(&mut self, message: MessageId, reason: Reason) {
        self.emit_event(Event::MessageReturned { message, reason });
    }

    pub(super) fn get_evidence(&self) -> Evidence {
        self.state.capabilities.as_ref().map_or(Evidence::Nothing, |capabilities| capabilities.evidence)
    }

    pub(super) fn get_steer_times(&self, steer: &Steer) -> SteerTimes {
        let delivered = if let SteerState::Delivered(at) = steer.state { at } else { self.context.now };
        SteerTimes { stored: steer.stored_at, delivered }
    }
}

/// A runtime's evidence is accepted only for a steer that was dispatched to it.
pub(super) fn find_dispatched_steer(run: &Run, message: MessageId) -> Option<&Steer> {
    run.find_steer(message).filter(|steer| steer.is_dispatched())
}

fn accepts_steers(run: &Run) -> bool {
    run.phase == RunPhase::Accepted && !run.stopping && run.requests.is_empty() && run.steer_deferral.is_none()
}
