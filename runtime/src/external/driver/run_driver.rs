//! Routes effects and agent events to the run that they concern.

use std::{collections::HashMap, mem};

use intent::{
    Effect, MessageId, Outcome, RequestId, RunId, RunResult, RuntimeEvent, SteerTiming, Subagent, UserResponse, Work,
};
use uuid::Uuid;

use super::{jobs::Jobs, output::DriverOutput, run::Run, transitions::Transitions};
use crate::external::{
    prompt::{AttachmentContents, Prompt},
    turn::{AgentCommand, AgentEvent, AgentProfile, SubagentId, SubagentStart},
};

pub struct RunDriver {
    transitions: Transitions,
    /// The run that owns the main agent's current turn.
    run: Option<Run>,
    /// The user's run, while a turn that the agent started occupies `run`.
    waiting_run: Option<WaitingRun>,
    subagent_runs: Vec<Run>,
    /// The main agent's latest run, which is the parent of a subagent that starts between turns.
    last_run_id: Option<RunId>,
}

enum WaitingRun {
    /// The session waits for `Ready`.
    Preparing(RunId),
    Unsent(RunId, Prompt),
    /// The prompt was sent before the driver learned of the agent's turn.
    Unaccepted(Box<Run>),
}

impl RunDriver {
    /// `generate_id` supplies the ids of new requests, jobs and runs.
    pub fn new(profile: AgentProfile, generate_id: impl FnMut() -> Uuid + Send + 'static) -> Self {
        let transitions = Transitions {
            profile,
            generate_id: Box::new(generate_id),
            steer_timing: SteerTiming::default(),
            jobs: Jobs::default(),
            input_requests: HashMap::new(),
            deferred_notices: Vec::new(),
            output: DriverOutput::default(),
        };
        Self { transitions, run: None, waiting_run: None, subagent_runs: Vec::new(), last_run_id: None }
    }

    /// Call this before [`Effect::Prepare`], so that the capabilities that the session is given stay true.
    pub fn set_steer_timing(&mut self, timing: SteerTiming) {
        self.transitions.steer_timing = timing;
    }

    /// Lists the runs of the main agent and of its subagents.
    pub fn list_run_ids(&self) -> Vec<RunId> {
        self.run.iter().chain(&self.subagent_runs).map(|run| run.id).collect()
    }

    /// `contents` holds the attachments of the messages in `effect`.
    pub fn handle_effect(&mut self, effect: Effect, contents: &AttachmentContents) -> DriverOutput {
        let transitions = &mut self.transitions;
        match effect {
            Effect::Prepare { run } => self.waiting_run = Some(WaitingRun::Preparing(run)),
            Effect::StartTurn { run, message } => match transitions.build_turn_prompt(&message, contents) {
                Ok(prompt) => self.waiting_run = Some(WaitingRun::Unsent(run, prompt)),
                Err(error) => {
                    let result = RunResult::with_detail(Outcome::Error, format!("{error:#}"));
                    transitions.output.events.push((run, RuntimeEvent::Ended(result)));
                }
            },
            Effect::Steer { run: id, messages } => {
                if let Some(run) = self.run.as_mut().filter(|run| run.id == id) {
                    for message in &messages {
                        transitions.hold_steer(run, message, contents);
                    }
                }
            }
            Effect::Stop { run } => self.stop_run(run),
            Effect::Respond { request, response } => self.answer_request(request, response),
            Effect::EndJob { job } => transitions.jobs.terminate_job(&mut transitions.output, job),
            // An external agent starts its own calls.
            Effect::StartCall { .. } => {}
            // No external agent offers side questions, and the session performs `Kill` by dropping the runtime.
            Effect::AnswerSideQuestion { .. } | Effect::Kill => {}
            // These do not concern a run, so the event loop gives them to the adapter.
            Effect::SetMode(_) | Effect::SetOption { .. } => {}
        }
        self.advance_runs();
        self.take_output()
    }

    /// Handles the `events` that one message from the agent produced.
    pub fn handle_agent_events(&mut self, events: Vec<AgentEvent>) -> DriverOutput {
        let early_stop = self.find_unaccepted_run().filter(|run| run.is_stopping).map(|run| run.id);
        for event in events {
            self.route_event(event);
            self.advance_runs();
        }
        // Agents miss an interrupt that precedes acceptance.
        if let Some(run) = self.run.as_mut().filter(|run| early_stop == Some(run.id) && !run.is_awaiting_acceptance()) {
            run.stop_turn(&mut self.transitions.output);
        }
        self.take_output()
    }

    /// Dispatches steers only now, because a later event of the same step can show that a call has started.
    fn take_output(&mut self) -> DriverOutput {
        if let Some(run) = &mut self.run {
            self.transitions.dispatch_steers(run);
        }
        mem::take(&mut self.transitions.output)
    }

    fn answer_request(&mut self, id: RequestId, response: UserResponse) {
        match self.run.iter_mut().chain(&mut self.subagent_runs).find(|run| run.has_request(id)) {
            Some(run) => self.transitions.answer_request(run, id, response),
            None if let Some(text) = self.transitions.take_late_response(id, response) => self.return_response(text),
            None => {}
        }
    }

    fn return_response(&mut self, text: String) {
        if let Some(run) = self.last_run_id {
            let message = MessageId((self.transitions.generate_id)());
            self.transitions.output.events.push((run, RuntimeEvent::ResponseUnused { message, text }));
        }
    }

    fn find_unaccepted_run(&self) -> Option<&Run> {
        match &self.waiting_run {
            Some(WaitingRun::Unaccepted(run)) => Some(run),
            _ => self.run.as_ref().filter(|run| run.is_awaiting_acceptance()),
        }
    }

    fn stop_run(&mut self, id: RunId) {
        let mut runs = self.run.iter_mut().chain(&mut self.subagent_runs);
        match &mut self.waiting_run {
            _ if let Some(run) = runs.find(|run| run.id == id) => self.transitions.stop_run(run),
            Some(WaitingRun::Unaccepted(run)) if run.id == id => self.transitions.stop_run(run),
            Some(WaitingRun::Unsent(run, _)) if *run == id => {
                self.waiting_run = None;
                self.transitions.output.events.push((id, RuntimeEvent::Ended(Outcome::Stopped.into())));
            }
            _ => {}
        }
    }

    fn route_event(&mut self, event: AgentEvent) {
        let transitions = &mut self.transitions;
        match (event, &mut self.waiting_run) {
            (AgentEvent::AgentTurnStarted, _) => self.start_agent_run(),
            (AgentEvent::SubagentStarted(start), _) => self.start_subagent_run(start),
            (AgentEvent::Subagent(id, event), _) => self.route_subagent_event(&id, *event),
            (AgentEvent::CommandExited(result), _) => transitions.jobs.remove_job(&mut transitions.output, &result),
            (AgentEvent::AnswerRejected(text), _) => self.return_response(text),
            (AgentEvent::RequestWithdrawn(id), _) => {
                for run in self.run.iter_mut().chain(&mut self.subagent_runs) {
                    run.withdraw_requests(&mut transitions.output, |request| request.agent_id.as_ref() == Some(&id));
                }
            }
            (event @ AgentEvent::PromptFailed { .. }, Some(WaitingRun::Unaccepted(run))) => {
                transitions.apply_event(run, event);
            }
            // The prompt joined the agent's own turn, so the rest of that turn belongs to the user's run.
            (AgentEvent::TurnAccepted, Some(WaitingRun::Unaccepted(_))) => {
                if let Some(run) = self.run.take() {
                    run.emit_event(&mut transitions.output, RuntimeEvent::Ended(Outcome::Completed.into()));
                }
                self.advance_runs();
                self.route_event(AgentEvent::TurnAccepted);
            }
            (event, _) => match &mut self.run {
                Some(run) => transitions.apply_event(run, event),
                None => self.handle_event_without_run(event),
            },
        }
    }

    fn route_subagent_event(&mut self, id: &SubagentId, event: AgentEvent) {
        match (event, self.subagent_runs.iter_mut().find(|run| run.subagent.as_ref() == Some(id))) {
            (
                event @ (AgentEvent::CommandExited(_)
                | AgentEvent::RequestWithdrawn(_)
                | AgentEvent::SubagentStarted(_)),
                _,
            ) => self.route_event(event),
            (event, Some(run)) => self.transitions.apply_event(run, event),
            (event, None) => self.handle_event_without_run(event),
        }
    }

    /// A request is cancelled, so that the agent does not wait indefinitely.
    fn handle_event_without_run(&mut self, event: AgentEvent) {
        let command = match event {
            AgentEvent::Notice(kind, text) => {
                return self.transitions.deferred_notices.push(Work::new_notice(kind, text));
            }
            AgentEvent::PermissionRequested(request) => AgentCommand::Respond { request: request.id, decision: None },
            AgentEvent::QuestionsAsked(request, _) => {
                AgentCommand::AnswerQuestions { request: request.id, answers: None }
            }
            AgentEvent::PlanProposed(request, _) => AgentCommand::ReviewPlan { request: request.id, review: None },
            _ => return,
        };
        self.transitions.output.commands.push(command);
    }

    fn start_agent_run(&mut self) {
        if let Some(run) = self.run.take_if(|run| !run.is_accepted) {
            self.waiting_run = Some(WaitingRun::Unaccepted(Box::new(run)));
        }
        if self.run.is_none() {
            self.run = Some(self.transitions.start_unprompted_run(RuntimeEvent::AgentTurnStarted));
        }
    }

    fn start_subagent_run(&mut self, SubagentStart { id, parent, call, name }: SubagentStart) {
        let find_run_id =
            |id| self.subagent_runs.iter().find(|run| run.subagent.as_ref() == Some(id)).map(|run| run.id);
        if find_run_id(&id).is_none()
            && let Some(parent) = parent.as_ref().and_then(find_run_id).or(self.last_run_id)
        {
            let event = RuntimeEvent::SubagentStarted(Subagent { parent, call, name });
            self.subagent_runs.push(Run { subagent: Some(id), ..self.transitions.start_unprompted_run(event) });
        }
    }

    /// Removes the runs that have finished, and continues the waiting run if the main agent is idle.
    fn advance_runs(&mut self) {
        let transitions = &mut self.transitions;
        self.subagent_runs.retain(|run| !run.try_finish(&mut transitions.output));
        if let Some(run) = &mut self.run {
            run.start_next_turn(&mut transitions.output);
        }
        self.run.take_if(|run| run.try_finish(&mut transitions.output));
        self.waiting_run.take_if(
            |waiting| matches!(waiting, WaitingRun::Unaccepted(run) if run.try_finish(&mut transitions.output)),
        );
        match self.waiting_run.take_if(|_| self.run.is_none()) {
            Some(WaitingRun::Preparing(id)) => {
                transitions.output.events.push((id, RuntimeEvent::Ready(transitions.get_capabilities())));
            }
            Some(WaitingRun::Unsent(id, prompt)) => self.run = Some(transitions.start_run(id, prompt)),
            Some(WaitingRun::Unaccepted(run)) => self.run = Some(*run),
            None => {}
        }
        self.last_run_id = self.run.as_ref().map(|run| run.id).or(self.last_run_id);
    }
}
