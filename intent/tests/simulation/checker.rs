//! Checks the rules from outside: against the commands that the server accepted, and what the agent really did.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    iter,
};

use client::Storage;
use intent::{view::*, *};
use protocol::ServerFrame;
use uuid::Uuid;

use crate::{
    coverage::Case,
    ground_truth::{GroundTruth, Item},
    server::Server,
    tab::Tab,
    user::list_offered_actions,
    words::{WordLedger, iter_words},
};

#[derive(Default)]
pub struct Checker {
    /// Every accepted message that the user has not deleted, with the text that it must have.
    expected_messages: BTreeMap<MessageId, String>,
    deleted_messages: BTreeMap<MessageId, String>,
    /// For each combined message, the original messages of each of its combinations.
    combined_messages: HashMap<MessageId, Vec<Vec<(MessageId, String)>>>,
    /// For each steer, the run that it targeted and the runs that inherited that run's steers.
    steer_targets: HashMap<MessageId, Vec<RunId>>,
    /// Messages that the user queued again although they may have arrived.
    resent_messages: Vec<MessageId>,
    results: HashMap<CommandId, CommandResult>,
    /// The items of each turn after the previous step.
    placed_items: HashMap<RunId, Vec<Item>>,
    subagent_parents: HashMap<RunId, RunId>,
    /// The mode and the grants that follow from the user's accepted commands.
    mode: Mode,
    grants: Vec<Grant>,
    /// Commands whose text was not typed in a composer, as a program sends them.
    pub direct_commands: BTreeSet<CommandId>,
    pub words: WordLedger,
    pub upload_count: usize,
    pub covered: BTreeSet<Case>,
}

impl Checker {
    pub fn check_step(
        &mut self,
        before: &SessionState,
        input: &Input,
        decision: &Decision,
        after: &Snapshot,
        truth: &GroundTruth,
    ) {
        match input {
            Input::Command(command) => self.record_command(before, command, decision),
            Input::Runtime(run, event) => self.check_runtime_event(before, *run, event, decision, after),
            Input::Session(_) => {}
            _ => assert!(
                after.state.background_runs.is_empty(),
                "rule 6: a background run outlived its runtime: {:?}",
                after.state.background_runs
            ),
        }
        for effect in &decision.effects {
            self.check_effect(input, effect, truth);
        }
        if !decision.events.is_empty() {
            self.check_messages(after);
            self.check_order(&after.timeline, truth);
            self.check_receipts(after, truth);
            check_run_ends(after);
            check_queue_is_actionable(&after.state);
            check_failure_does_not_drain(before, decision, &after.state);
        }
    }

    pub fn check_tab(&self, tab: &Tab, server: &Server) {
        let Some(page) = tab.page.as_ref().filter(|page| page.is_loaded) else { return };
        let snapshot = page.replica.get_snapshot();
        // Until a reconnected tab has received its snapshot, its sequence number can be from before a power loss.
        if let Some(socket) = tab.socket.as_ref().filter(|socket| socket.is_subscribed)
            && !socket.to_client.iter().any(|frame| matches!(frame, ServerFrame::Snapshot { .. }))
            && (socket.to_client.is_empty() || snapshot.state.seq == server.snapshot.state.seq)
        {
            assert_eq!(*snapshot, server.snapshot, "rule 2: a tab's session differs from the server's");
        }
        let predicted = page.predict_state();
        let messages = predicted.state.iter_waiting_messages().chain(iter_placed_messages(&snapshot.timeline));
        let mut ids: Vec<_> = messages.map(|message| message.id).collect();
        ids.sort();
        assert!(ids.windows(2).all(|pair| pair[0] != pair[1]), "rule 1: a tab shows a message twice");
    }

    pub fn check_final_state(&self, server: &Server, tabs: &[Tab], truth: &GroundTruth) {
        for tab in tabs {
            let page = tab.get_page();
            assert_eq!(page.pending.commands, [], "a command never got a result");
            assert_eq!(tab.storage.list_keys(""), [""; 0], "a command or a draft was left in a browser's storage");
            assert_eq!(*page.replica.get_snapshot(), server.snapshot, "rule 2: a tab never caught up");
            assert_eq!(page.draft, server.draft_record.draft.content, "a tab's draft differs from the server's");
        }
        let Snapshot { state, timeline, .. } = &server.snapshot;
        let messages = state.iter_waiting_messages().chain(iter_placed_messages(timeline));
        let contents: Vec<_> = messages.map(|message| &*message.content).collect();
        self.words.check_locations(&server.draft_record.draft.content, &contents);
        for row in state.queue.iter().filter(|row| truth.contains_message(row.message.id)) {
            assert!(
                self.resent_messages.contains(&row.message.id),
                "rule 5: the agent has a message that is still queued"
            );
        }
        assert!(timeline.turns.iter().all(|turn| turn.get_result().is_some()), "rule 6: a run never ended");
        let predicted = PredictedState::from(state.clone());
        for action in list_offered_actions(&predicted) {
            let command = Command { id: CommandId(Uuid::nil()), action };
            assert_eq!(predicted.validate_command(&command), Ok(()), "the page offers {command:?}, which is refused");
        }
    }

    pub fn discard_unsynced_tokens(&mut self) {
        self.covered.insert(Case::PowerLoss);
        for items in self.placed_items.values_mut() {
            while items.pop_if(|item| matches!(item, Item::Token(_))).is_some() {}
        }
    }

    pub fn record_case(&mut self, case: Case, is_covered: bool) {
        self.covered.extend(is_covered.then_some(case));
    }

    fn record_command(&mut self, before: &SessionState, command: &Command, decision: &Decision) {
        let result = decision.result.expect("every command has a result");
        let is_no_op = decision.events.is_empty() && decision.effects.is_empty();
        if let Some(previous) = self.results.insert(command.id, result) {
            self.covered.insert(Case::DuplicateCommand);
            return assert!(previous == result && is_no_op, "rule 5: a duplicate command had an effect");
        }
        if result.is_err() {
            self.covered.insert(Case::RefusedCommand);
            self.record_case(Case::ChangedMessageEdit, result == Err(CommandError::MessageChanged));
            self.record_case(Case::WithdrawnCommand, command.action == Action::Send(Content::default()));
            return assert!(is_no_op, "rule 1: a refused command had an effect");
        }
        if let Action::Delete { message } | Action::SaveEdit { message, .. } = &command.action
            && self.direct_commands.contains(&command.id)
            && let Some(replaced) = before.iter_waiting_messages().find(|waiting| waiting.id == *message)
        {
            self.words.record_deletion(iter_words(&replaced.content));
        }
        let text = command.action.get_content().map(|content| content.text.clone());
        self.expected_messages.extend(command.get_new_message_id().zip(text));
        match &command.action {
            Action::Steer { run, .. } => self.steer_targets.extend([(command.id.into(), vec![*run])]),
            Action::Promote { message, run } => self.steer_targets.extend([(*message, vec![*run])]),
            Action::AskSideQuestion(_) => self.covered.extend([Case::SideQuestion]),
            Action::Delete { message } => self.deleted_messages.extend(self.expected_messages.remove_entry(message)),
            Action::Restore { message } => self.expected_messages.extend(self.deleted_messages.remove_entry(message)),
            Action::SaveEdit { message, content, .. } => {
                self.covered.insert(Case::EditedMessage);
                self.expected_messages.insert(*message, content.text.clone());
            }
            Action::Combine { messages } => {
                let ids = before.queue.iter().map(|row| row.message.id).filter(|id| messages.contains(id));
                let parts: Vec<_> = ids.map(|id| (id, self.expected_messages.remove(&id).unwrap())).collect();
                let texts: Vec<_> =
                    parts.iter().map(|(_, text)| text.as_str()).filter(|text| !text.is_empty()).collect();
                self.expected_messages.insert(parts[0].0, texts.join("\n\n"));
                self.combined_messages.entry(parts[0].0).or_default().push(parts);
            }
            Action::Split { message } if !is_no_op => {
                let parts = self.combined_messages.get_mut(message).and_then(Vec::pop);
                self.expected_messages.extend(parts.expect("rule 1: a message was split that was not combined"));
            }
            Action::Requeue { message } => {
                let is_in_doubt = |row: &&Returned| row.message.id == *message && row.reason == Reason::MayHaveArrived;
                self.resent_messages.extend(before.returned.iter().find(is_in_doubt).map(|row| row.message.id));
            }
            Action::SetMode { mode } => self.mode = *mode,
            Action::Approve { request, allow: true, remember: true, .. } => {
                if let Some((_, open)) = before.iter_open_requests().find(|(_, open)| open.id == *request)
                    && let UserRequest::Permission(PermissionRequest { grant: GrantOffer::Session(grant), .. }) =
                        &open.body
                {
                    self.grants.push(grant.clone());
                }
            }
            Action::AnswerQuestions { .. } => assert!(!is_no_op, "rule 1: a late answer was accepted and dropped"),
            _ => {}
        }
    }

    /// Rule 8: every run and every request that the runtime reports is either visible or covered by the user's settings.
    fn check_runtime_event(
        &mut self,
        before: &SessionState,
        run: RunId,
        event: &RuntimeEvent,
        decision: &Decision,
        after: &Snapshot,
    ) {
        let is_foreground = after.state.run.as_ref().is_some_and(|foreground| foreground.id == run);
        let background = after.state.background_runs.iter().find(|background| background.id == run);
        match event {
            RuntimeEvent::Continued { run: next, .. } => {
                self.covered.insert(Case::RunFromSteer);
                for runs in self.steer_targets.values_mut().filter(|runs| runs.contains(&run)) {
                    runs.push(*next);
                }
            }
            RuntimeEvent::AgentTurnStarted => {
                assert!(is_foreground || background.is_some(), "rule 8: the agent's own turn is not a run");
                self.covered.insert(if is_foreground {
                    Case::AgentTurnInForeground
                } else {
                    Case::AgentTurnInBackground
                });
            }
            RuntimeEvent::SubagentStarted(subagent) => {
                assert!(background.is_some(), "rule 8: a subagent is not a background run");
                self.subagent_parents.insert(run, subagent.parent);
            }
            RuntimeEvent::RequestOpened(request) => {
                let is_stopping = background.is_some_and(|background| background.stopping)
                    || after.state.run.as_ref().is_some_and(|foreground| is_foreground && foreground.stopping);
                let is_shown = after.state.iter_open_requests().any(|open| open == (run, request));
                if (is_foreground || background.is_some()) && !is_stopping {
                    assert_eq!(is_shown, !self.is_preapproved(request), "rule 8: {request:?} in {:?} mode", self.mode);
                    assert_eq!(is_shown, decision.effects.is_empty(), "rule 8: a request was dropped");
                }
                self.record_case(Case::SubagentRequest, is_shown && self.subagent_parents.contains_key(&run));
            }
            RuntimeEvent::Ended(_) => {
                let has_subagent = after.state.background_runs.iter().any(|child| child.parent == Some(run));
                self.record_case(Case::SubagentOutlivedParent, has_subagent);
                if before.background_runs.iter().any(|background| background.id == run) {
                    let get_queue_state = |state: &SessionState| (state.queue.clone(), state.hold, state.run.clone());
                    assert_eq!(
                        get_queue_state(before),
                        get_queue_state(&after.state),
                        "a background run changed the queue"
                    );
                }
            }
            _ => {}
        }
        let status = after.state.get_status();
        assert_eq!(status.run.is_some(), after.state.has_active_run(), "rule 8: a working session looks idle");
        assert!(status.needs_user || after.state.iter_open_requests().next().is_none(), "rule 8: a request is hidden");
    }

    fn is_preapproved(&self, request: &OpenRequest) -> bool {
        let UserRequest::Permission(permission) = &request.body else { return false };
        let is_granted = self.grants.iter().any(|grant| permission.grant == GrantOffer::Session(grant.clone()));
        self.mode == Mode::Full
            || (self.mode == Mode::Auto && permission.confined)
            || (self.mode != Mode::Plan && is_granted)
    }

    fn check_effect(&mut self, input: &Input, effect: &Effect, truth: &GroundTruth) {
        let action = if let Input::Command(command) = input { Some(&command.action) } else { None };
        match effect {
            Effect::StartTurn { message, .. } | Effect::AnswerSideQuestion { message, .. } => {
                self.check_dispatch(message, truth);
            }
            Effect::Steer { run, messages } => {
                for message in messages {
                    assert!(self.steer_targets[&message.id].contains(run), "rule 6: a steer went to another run");
                    self.check_dispatch(message, truth);
                }
            }
            Effect::Stop { run } if let Some(action) = action => {
                let mut ancestors = iter::successors(Some(*run), |run| self.subagent_parents.get(run).copied());
                assert!(ancestors.any(|run| Some(run) == action.get_run_id()), "rule 6: a stop affected another run");
                self.record_case(Case::StopCascadedToSubagent, Some(*run) != action.get_run_id());
            }
            Effect::Respond { request, response } => self.check_response(input, *request, response),
            _ => {}
        }
    }

    fn check_dispatch(&self, message: &Message, truth: &GroundTruth) {
        let is_duplicate = truth.contains_message(message.id) && !self.resent_messages.contains(&message.id);
        assert!(!is_duplicate, "rule 5: the agent was sent a message that it already has");
        let expected_text = self.expected_messages.get(&message.id);
        assert_eq!(Some(&message.content.text), expected_text, "rule 1: the agent was sent other text");
    }

    /// Only a command that refers to `request` responds to it, or the mode or a grant allows it when it opens.
    fn check_response(&mut self, input: &Input, request: RequestId, response: &UserResponse) {
        let is_authorized = match (input, response) {
            (
                Input::Runtime(_, RuntimeEvent::RequestOpened(open)),
                UserResponse::Permission(PermissionDecision::Allow),
            ) => {
                self.covered.insert(if self.mode == Mode::Ask { Case::GrantApplied } else { Case::ModeApplied });
                open.id == request && self.is_preapproved(open)
            }
            (Input::Command(Command { action, .. }), UserResponse::Permission(decision)) => {
                matches!(action, Action::Approve { request: id, allow, .. }
                    if *id == request && *allow == (*decision != PermissionDecision::Deny))
            }
            (Input::Command(Command { action, .. }), UserResponse::Answers(answers)) => {
                self.covered.insert(Case::AnsweredQuestion);
                *action == Action::AnswerQuestions { request, answers: answers.clone(), secret_indices: Vec::new() }
            }
            (Input::Command(Command { action, .. }), UserResponse::Plan(review)) => {
                self.covered.insert(Case::ReviewedPlan);
                *action == Action::ReviewPlan { request, review: review.clone() }
            }
            _ => false,
        };
        assert!(is_authorized, "rule 7: {input:?} caused the response {response:?}");
    }

    fn check_messages(&mut self, Snapshot { state, timeline, .. }: &Snapshot) {
        let messages = state.iter_waiting_messages().chain(iter_placed_messages(timeline));
        let mut actual: Vec<_> = messages.map(|message| (&message.id, &message.content.text)).collect();
        actual.sort();
        let expected = &self.expected_messages;
        assert!(actual.iter().copied().eq(expected), "rule 1: the session has {actual:?}, expected {expected:?}");
        self.record_case(Case::MessageInDoubt, state.returned.iter().any(|row| row.reason == Reason::MayHaveArrived));
        self.record_case(Case::QueuedSteer, state.queue.iter().any(|row| row.fallback.is_some()));
    }

    /// The turns of the user's messages are ordered among themselves. Any other turn can overlap them.
    fn check_order(&mut self, timeline: &Timeline, truth: &GroundTruth) {
        let mut user_turn_items = Vec::new();
        for turn in &timeline.turns {
            let items = list_items(turn);
            let previous = self.placed_items.entry(turn.run).or_default();
            assert!(items.starts_with(previous), "rule 2: a placed row moved");
            let tagged_items = items.iter().map(|item| (turn.run, *item));
            match turn.origin {
                RunOrigin::User { .. } | RunOrigin::Steer { .. } => user_turn_items.extend(tagged_items),
                // A side question is in its turn before the runtime has it.
                RunOrigin::SideQuestion(_) => check_subsequence(&tagged_items.skip(1).collect::<Vec<_>>(), truth),
                RunOrigin::Agent | RunOrigin::Subagent(_) => {
                    check_subsequence(&tagged_items.collect::<Vec<_>>(), truth)
                }
            }
            *previous = items;
        }
        assert_eq!(self.placed_items.len(), timeline.turns.len(), "rule 2: a turn was removed or duplicated");
        check_subsequence(&user_turn_items, truth);
    }

    fn check_receipts(&mut self, Snapshot { state, timeline, .. }: &Snapshot, truth: &GroundTruth) {
        let rows = timeline.turns.iter().flat_map(|turn| &turn.rows);
        let placed = rows.filter_map(|row| Some((row.get_message()?.id, row.get_receipt()?)));
        let pending = PredictedState::from(state.clone()).build_pending_rows();
        for (steer, receipt) in placed.chain(pending.iter().map(|row| (row.message.id, row.receipt))) {
            let is_true = match receipt {
                Receipt::NotSentYet => false,
                Receipt::Sending => true,
                Receipt::Delivered | Receipt::Unconfirmed => truth.received_steers.contains(&steer),
                Receipt::Applied => truth.applied_steers.contains(&steer),
            };
            assert!(is_true, "rule 4: {steer} is not {receipt:?}");
            self.record_case(Case::AppliedSteer, receipt == Receipt::Applied);
            self.record_case(Case::UnconfirmedSteer, receipt == Receipt::Unconfirmed);
        }
    }
}

fn iter_placed_messages(timeline: &Timeline) -> impl Iterator<Item = &Message> {
    timeline.turns.iter().flat_map(|turn| &turn.rows).filter_map(Row::get_message)
}

fn list_items(turn: &Turn) -> Vec<Item> {
    let mut items = Vec::new();
    for row in &turn.rows {
        match row {
            Row::User { message, .. } | Row::Steer(PlacedSteer { message, .. }) => {
                items.push(Item::UserMessage(message.id));
            }
            Row::Text(block) => {
                items.extend(block.text.split_whitespace().map(|token| Item::Token(token.parse().unwrap())))
            }
            _ => {}
        }
    }
    items
}

/// The agent can have more items than the timeline, if a crash lost its events or if it gives no evidence.
fn check_subsequence(items: &[(RunId, Item)], truth: &GroundTruth) {
    let mut conversation = truth.conversation.iter();
    let is_subsequence = items.iter().all(|item| conversation.any(|actual| actual == item));
    assert!(is_subsequence, "rules 2, 3 and 6: the timeline has {items:?}, and the agent has {:?}", truth.conversation);
}

fn check_run_ends(Snapshot { state, timeline, .. }: &Snapshot) {
    for turn in &timeline.turns {
        let is_active = state
            .run
            .iter()
            .map(|run| run.id)
            .chain(state.background_runs.iter().map(|run| run.id))
            .any(|id| id == turn.run);
        let end_count = turn.rows.iter().filter(|row| matches!(row, Row::End { .. })).count();
        assert!(end_count == usize::from(!is_active) && turn.get_result().is_some() != is_active, "rule 6: {turn:?}");
        let is_completed = turn.get_result().is_some_and(|result| result.outcome == Outcome::Completed);
        if !matches!(turn.origin, RunOrigin::Agent | RunOrigin::Subagent(_)) {
            assert_eq!(is_completed, turn.find_answer_index().is_some(), "a completed run has no final answer");
        }
    }
}

fn check_queue_is_actionable(state: &SessionState) {
    assert!(state.hold.is_none() || !state.queue.is_empty(), "an empty queue is held");
    if state.run.is_none() && !state.queue.is_empty() {
        let strip = PredictedState::from(state.clone()).build_strip();
        assert!(strip.wait_reason.is_some(), "a row waits with no reason on the strip");
        assert!(strip.rows.iter().all(|row| row.controls.delete.is_some()), "a waiting row cannot be deleted");
    }
}

fn check_failure_does_not_drain(before: &SessionState, decision: &Decision, after: &SessionState) {
    let has_failed = after.last_run != before.last_run
        && after.last_run.is_some_and(|last| last.outcome != Outcome::Completed && !last.stopped);
    let has_started_run = decision.effects.iter().any(|effect| matches!(effect, Effect::Prepare { .. }));
    assert!(!(has_failed && has_started_run), "the queue drained after a failure");
}
