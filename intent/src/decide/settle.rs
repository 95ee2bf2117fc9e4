//! Ending a run. Every message that the run still owns is relocated in the same commit as the outcome.

use super::decider::Decider;
use crate::{
    BackgroundRun, Event, Evidence, Hold, MessageEnd, MessageId, NoticeKind, Outcome, Reason, Run, RunEvent, RunId,
    RunPhase, RunResult, Steer, SteerState, Work,
};

/// What is known about a steer that was never placed.
enum SteerDisposition {
    /// The steer did not enter the conversation.
    Unused(Reason),
    /// The steer may have entered the conversation.
    InDoubt(Reason),
    /// The steer was delivered to a runtime that gives no evidence.
    Unconfirmed,
}

impl Decider {
    /// Ends the foreground run, and holds the queue if the run failed. If a stop was requested, it already set the hold.
    pub(super) fn end_foreground_run(&mut self, result: RunResult) {
        if self.state.run.is_none() {
            return;
        }
        self.settle_foreground_run(result);
        match self.state.last_run.filter(|last| !last.stopped).map(|last| last.outcome) {
            None | Some(Outcome::Completed) => {}
            Some(Outcome::Stopped) => self.hold_queue(Hold::Stopped),
            Some(_) => self.hold_queue(Hold::Failed),
        }
    }

    /// The outcome of a background run does not affect the queue.
    pub(super) fn end_background_run(&mut self, run: &BackgroundRun, result: RunResult) {
        self.emit_run_event(run.id, RunEvent::Ended(require_answer(result, run.answer.can_complete())));
    }

    /// Ends the foreground run, and leaves the hold to the caller.
    pub(super) fn settle_foreground_run(&mut self, result: RunResult) {
        let is_interrupted = result.outcome == Outcome::Interrupted;
        self.settle_messages_and_end_run(result, is_interrupted);
    }

    /// With `is_interrupted`, the runtime could not report what became of the messages that were dispatched to it.
    pub(super) fn settle_messages_and_end_run(&mut self, result: RunResult, is_interrupted: bool) {
        let Some(run) = self.state.run.clone() else { return };
        let result = require_answer(result, run.answer.can_complete() && run.phase == RunPhase::Accepted);
        if result.outcome == Outcome::Completed {
            for steer in run.unapplied_steers.iter().filter(|steer| steer.output_followed) {
                self.emit_run_event(run.id, RunEvent::SteerApplied(steer.message));
            }
        } else if !run.steers.is_empty() {
            // Settling the steers appends rows, which would otherwise close an unfinished message as `Whole`.
            self.emit_run_event(run.id, RunEvent::Work(Work::MessageEnded(MessageEnd::Cut)));
        }
        self.settle_steers(&run, is_interrupted);
        self.settle_turn(&run, is_interrupted);
        self.emit_run_event(run.id, RunEvent::Ended(result));
    }

    fn settle_turn(&mut self, run: &Run, is_interrupted: bool) {
        let Some(message) = run.get_pending_turn().map(|turn| turn.message.id) else { return };
        if is_interrupted && matches!(run.phase, RunPhase::Dispatched(_)) {
            self.return_message(message, Reason::MayHaveArrived);
        } else if run.stopping {
            self.return_message(message, Reason::Stopped);
        } else {
            self.emit_event(Event::MessageMoved { message, index: 0 });
        }
    }

    fn settle_steers(&mut self, run: &Run, is_interrupted: bool) {
        let mut unused_count = if run.stopping { self.return_queued_steers(run.id) } else { 0 };
        let mut in_doubt_count = 0;
        let mut unconfirmed = Vec::new();
        for steer in &run.steers {
            let message = steer.message.id;
            match self.classify_steer(steer, is_interrupted) {
                SteerDisposition::Unused(reason) => {
                    unused_count += 1;
                    if run.stopping {
                        self.return_message(message, Reason::Stopped);
                    } else {
                        self.queue_unused_steer(message, run.id, reason);
                    }
                }
                SteerDisposition::InDoubt(reason) => {
                    in_doubt_count += 1;
                    self.return_message(message, reason);
                }
                SteerDisposition::Unconfirmed => unconfirmed.push(steer),
            }
        }
        let destination = if run.stopping { "returned to you" } else { "moved to the queue" };
        self.emit_guidance_notice(run.id, unused_count, &format!("went unused: {destination}."));
        self.emit_guidance_notice(run.id, in_doubt_count, "may not have reached the agent: returned to you.");
        let may_linger = run.stopping && self.get_evidence() == Evidence::NothingAndMayLinger;
        for steer in unconfirmed {
            let times = self.get_steer_times(steer);
            self.emit_run_event(
                run.id,
                RunEvent::SteerUnconfirmed { message: steer.message.clone(), times, may_linger },
            );
        }
    }

    fn classify_steer(&self, steer: &Steer, is_interrupted: bool) -> SteerDisposition {
        let reports_placement = self.get_evidence().reports_placement();
        match &steer.state {
            SteerState::Deferred => SteerDisposition::Unused(Reason::NotTaken),
            SteerState::Rejected(reason @ (Reason::MayHaveArrived | Reason::Unconfirmed)) => {
                SteerDisposition::InDoubt(reason.clone())
            }
            SteerState::Rejected(reason) => SteerDisposition::Unused(reason.clone()),
            SteerState::Dispatched | SteerState::Delivered(_) if is_interrupted => {
                SteerDisposition::InDoubt(Reason::MayHaveArrived)
            }
            SteerState::Dispatched | SteerState::Delivered(_) if reports_placement => {
                SteerDisposition::Unused(Reason::NotTaken)
            }
            SteerState::Dispatched => SteerDisposition::InDoubt(Reason::Unconfirmed),
            SteerState::Delivered(_) => SteerDisposition::Unconfirmed,
        }
    }

    /// Returns to the user the steers of `run` that were queued because the runtime cannot steer, and counts them.
    fn return_queued_steers(&mut self, run: RunId) -> usize {
        let rows = self.state.queue.iter().filter(|row| row.fallback.as_ref().is_some_and(|from| from.run == run));
        let messages: Vec<MessageId> = rows.map(|row| row.message.id).collect();
        for &message in &messages {
            self.return_message(message, Reason::Stopped);
        }
        messages.len()
    }

    fn emit_guidance_notice(&mut self, run: RunId, steer_count: usize, predicate: &str) {
        let text = match steer_count {
            0 => return,
            1 => format!("A steer {predicate}"),
            _ => format!("{steer_count} steers {predicate}"),
        };
        self.emit_run_event(run, RunEvent::Work(Work::new_notice(NoticeKind::UnusedGuidance, text)));
    }
}

/// `Completed` promises a final answer to the user's message, so a run without one ends as `NoResponse`.
fn require_answer(result: RunResult, can_complete: bool) -> RunResult {
    match result.outcome {
        Outcome::Completed if !can_complete => RunResult { outcome: Outcome::NoResponse, ..result },
        _ => result,
    }
}
