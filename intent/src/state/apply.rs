//! How each event changes [`SessionState`]. Events are not validated here, because `decide` produced them.
//!
//! Every move of a message first removes it from its current location, so a message is never in two locations.

use std::{mem, sync::Arc};

use super::{
    messages::{Combination, Deleted, MessageEdit, QueuedMessage, Returned, Steer, SteerState, remove_first},
    run::{BackgroundRun, LastRun, Run, RunPhase},
    session::{MessageLocation, SessionState},
};
use crate::{
    Event, EventEnvelope, Message, MessageId, Outcome, PermissionDecision, Reason, RequestId, RunEvent, RunId,
    RunOrigin, Timestamp, UserResponse, limits,
};

impl SessionState {
    pub fn apply(&mut self, envelope: &EventEnvelope) {
        self.seq = envelope.seq;
        match &envelope.event {
            Event::MessageStored(message) => self.queue.push(message.clone().into()),
            Event::MessageMoved { message, index } => self.enqueue_message(*message, *index, |row| row),
            Event::MessagePrioritized { message, index } => {
                self.enqueue_message(*message, *index, |row| QueuedMessage {
                    has_priority: true,
                    ..row.message.into()
                });
            }
            Event::SteerQueued { message, index, fallback } => {
                self.enqueue_message(*message, *index, |row| QueuedMessage { fallback: Some(fallback.clone()), ..row });
            }
            Event::MessageReturned { message, reason } => {
                if let Some(row) = self.take_message(*message) {
                    self.returned.push(Returned { message: row.message, reason: reason.clone() });
                }
            }
            Event::MessageDeleted(message) => self.delete_message(*message),
            Event::MessagesCombined { into, absorbed } => self.combine_messages(into, absorbed),
            Event::MessageSplit(message) => self.split_message(*message),
            Event::EditStarted { message, edit } => self.edits.push(MessageEdit { id: *edit, message: *message }),
            Event::EditSaved(message) => {
                self.replace_message(message);
                self.end_edit(message.id);
                self.discard_combinations(message.id);
            }
            Event::EditCancelled(message) => self.end_edit(*message),
            Event::QueueHeld(hold) => {
                self.hold = Some(*hold);
                for row in &mut self.queue {
                    row.has_priority = false;
                }
            }
            Event::QueueResumed => self.hold = None,
            Event::ModeChanged(mode) => self.mode = Some(*mode),
            Event::OptionChanged { option, value } => Arc::make_mut(&mut self.agent).set_option_value(option, value),
            Event::AgentDeclared(agent) => self.agent = agent.clone(),
            Event::UsageLimitsChanged(limits) => self.usage_limits.clone_from(limits),
            Event::JobEnded(id) => self.jobs.retain(|job| job.id != *id),
            Event::GrantRevoked(grant) => self.grants.retain(|other| other != grant),
            Event::BackgroundCallEnded(_) | Event::ProjectGrantAdded(_) => {}
            Event::Run(run, event) => self.apply_run_event(*run, event, envelope.at),
        }
    }

    fn apply_run_event(&mut self, id: RunId, event: &RunEvent, at: Timestamp) {
        match event {
            RunEvent::Started(origin) => self.start_run(id, origin),
            RunEvent::Ended(result) => self.end_run(id, result.outcome),
            RunEvent::SteerAdded(message) => {
                self.discard_combinations(*message);
                if let (Some(row), Some(run)) = (self.take_message(*message), &mut self.run) {
                    run.steers.push(Steer { message: row.message, stored_at: at, state: SteerState::Deferred });
                }
            }
            RunEvent::SteerInherited { message, stored_at, delivered_at } => {
                if let (Some(row), Some(run)) = (self.take_message(*message), &mut self.run) {
                    let state = delivered_at.map_or(SteerState::Dispatched, SteerState::Delivered);
                    run.steers.push(Steer { message: row.message, stored_at: *stored_at, state });
                }
            }
            RunEvent::TurnAccepted { message, .. } => {
                let is_command = self.is_command(message);
                if let Some(run) = &mut self.run {
                    run.answer.is_optional = is_command;
                }
            }
            RunEvent::CapabilitiesDeclared(capabilities) => self.capabilities = Some(capabilities.clone()),
            RunEvent::Usage(usage) => self.usage.add_usage(*usage),
            RunEvent::ResumeTokenChanged(token) => self.resume_token = Some(token.clone()),
            RunEvent::JobStarted(job) => self.jobs.push(job.clone()),
            RunEvent::RequestClosed {
                request,
                response: Some(UserResponse::Permission(PermissionDecision::AllowForSession)),
            } => self.add_grants(*request),
            _ => {}
        }
        if let Some(run) = self.run.as_mut().filter(|run| run.id == id) {
            run.apply_event(event, at);
        } else if let Some(run) = self.background_runs.iter_mut().find(|run| run.id == id) {
            run.apply_event(event);
        }
    }

    fn start_run(&mut self, id: RunId, origin: &RunOrigin) {
        match *origin {
            RunOrigin::User { message, direct } => self.start_turn(id, message, direct),
            RunOrigin::Steer { message } => self.start_turn(id, message, false),
            RunOrigin::Agent if self.run.is_none() => {
                self.run.insert(Run::new(id, RunPhase::Accepted, false)).answer.is_optional = true;
            }
            _ => self.background_runs.push(BackgroundRun::new(id, origin)),
        }
    }

    fn start_turn(&mut self, id: RunId, message: MessageId, direct: bool) {
        self.discard_combinations(message);
        self.run = self.take_message(message).map(|row| {
            let steered_run = row.fallback.as_ref().map(|fallback| fallback.run);
            let continues = steered_run.filter(|run| self.last_run.is_some_and(|last| last.completes_run(*run)));
            Run { continues, ..Run::new(id, RunPhase::Preparing(row), direct) }
        });
    }

    fn end_run(&mut self, id: RunId, outcome: Outcome) {
        match self.run.take_if(|run| run.id == id) {
            Some(run) => self.last_run = Some(LastRun { id, outcome, stopped: run.stopping, continues: run.continues }),
            None => self.background_runs.retain(|run| run.id != id),
        }
    }

    fn add_grants(&mut self, request: RequestId) {
        for grant in self.find_grant_offer(request).map_or_default(|offer| offer.list_grants().to_vec()) {
            if !self.grants.contains(&grant) {
                self.grants.push(grant);
            }
        }
    }

    /// Removes the message from its current location.
    fn take_message(&mut self, id: MessageId) -> Option<QueuedMessage> {
        let from_run = self.run.as_mut().and_then(|run| run.take_message(id));
        from_run
            .or_else(|| remove_first(&mut self.queue, |row| row.message.id == id))
            .or_else(|| remove_first(&mut self.returned, |row| row.message.id == id).map(|row| row.message.into()))
            .or_else(|| match remove_first(&mut self.deleted, |deleted| deleted.get_message().id == id)? {
                Deleted::Queued { row, .. } => Some(row),
                Deleted::Returned(row) => Some(row.message.into()),
            })
    }

    fn enqueue_message(&mut self, id: MessageId, index: usize, update: impl FnOnce(QueuedMessage) -> QueuedMessage) {
        if let Some(row) = self.take_message(id) {
            self.queue.insert(index.min(self.queue.len()), update(QueuedMessage { has_priority: false, ..row }));
        }
    }

    fn delete_message(&mut self, id: MessageId) {
        let deleted = match self.locate_message(id) {
            Some(MessageLocation::Queue(index)) => {
                Some(Deleted::Queued { row: self.queue.remove(index), index, hold: self.hold })
            }
            Some(MessageLocation::Returned) => {
                remove_first(&mut self.returned, |row| row.message.id == id).map(Deleted::Returned)
            }
            _ => self
                .take_message(id)
                .map(|row| Deleted::Returned(Returned { message: row.message, reason: Reason::Withdrawn })),
        };
        self.deleted.extend(deleted);
        self.deleted.drain(..self.deleted.len().saturating_sub(limits::UNDO_DEPTH));
        self.end_edit(id);
    }

    fn combine_messages(&mut self, into: &Message, absorbed_ids: &[MessageId]) {
        let Some(MessageLocation::Queue(first_index)) = self.locate_message(into.id) else { return };
        let first = mem::replace(&mut self.queue[first_index].message, into.clone());
        let rows = self.queue[first_index..].iter().cloned().enumerate();
        let absorbed = rows.filter(|(_, row)| absorbed_ids.contains(&row.message.id)).collect();
        self.queue.retain(|row| !absorbed_ids.contains(&row.message.id));
        if self.combinations.len() == limits::UNDO_DEPTH {
            self.combinations.remove(0);
        }
        self.combinations.push(Combination { first, absorbed });
    }

    fn split_message(&mut self, id: MessageId) {
        let Some(MessageLocation::Queue(first_index)) = self.locate_message(id) else { return };
        let Some(index) = self.combinations.iter().rposition(|combination| combination.first.id == id) else { return };
        let Combination { first, absorbed } = self.combinations.remove(index);
        self.queue[first_index].message = first;
        for (distance, row) in absorbed {
            let index = self.queue.len().min(first_index + distance);
            self.queue.insert(index, QueuedMessage { has_priority: false, ..row });
        }
    }

    fn discard_combinations(&mut self, id: MessageId) {
        self.combinations.retain(|combination| combination.first.id != id);
    }

    fn replace_message(&mut self, replacement: &Message) {
        let steers = self.run.iter_mut().flat_map(|run| &mut run.steers).map(|steer| &mut steer.message);
        let queue = self.queue.iter_mut().map(|row| &mut row.message);
        let returned = self.returned.iter_mut().map(|row| &mut row.message);
        if let Some(message) = steers.chain(queue).chain(returned).find(|message| message.id == replacement.id) {
            message.clone_from(replacement);
        }
    }

    fn end_edit(&mut self, message: MessageId) {
        self.edits.retain(|edit| edit.message != message);
    }
}
