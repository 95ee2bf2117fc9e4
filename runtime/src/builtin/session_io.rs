//! All communication between the agent and its session.
//!
//! Every wait goes through [`SessionIo`], so a steer or a stop is received immediately. Every outgoing event is also
//! applied to the conversation, so the model receives exactly what the journal contains.

use std::{future::pending, mem, pin::pin};

use intent::{
    CallId, Effect, Message, Mode, NoticeKind, OpenRequest, Outcome, RequestId, RunId, RunResult, RuntimeEvent,
    SessionUpdate, SteerTiming, Usage, UserRequest, UserResponse, Work,
};
use uuid::Uuid;

use super::{
    conversation::{AgentRecord, Conversation, ConversationEvent},
    jobs::{EndedJob, JobTable},
    options::SessionOptions,
    shell_process::ShellProcess,
};
use crate::{Redactor, RuntimeChannel};

pub struct SessionIo {
    channel: RuntimeChannel,
    inbox: Inbox,
    conversation: Conversation,
    jobs: JobTable,
    mode: Mode,
    options: SessionOptions,
    steer_timing: SteerTiming,
}

pub enum SessionRequest {
    Prepare,
    StartTurn(Message),
}

/// The user stopped the run, or the session closed the channel.
pub struct Stopped;

/// The effects that have been received and not yet processed.
#[derive(Default)]
struct Inbox {
    run: Option<RunId>,
    request: Option<SessionRequest>,
    steers: Vec<Message>,
    response: Option<(RequestId, UserResponse)>,
    stored_call: Option<CallId>,
    is_stop_requested: bool,
    is_closed: bool,
}

impl SessionIo {
    pub fn new(channel: RuntimeChannel, conversation: Conversation, mode: Mode, options: SessionOptions) -> Self {
        Self {
            channel,
            inbox: Inbox::default(),
            conversation,
            jobs: JobTable::default(),
            mode,
            options,
            steer_timing: SteerTiming::default(),
        }
    }

    pub fn get_conversation(&self) -> &Conversation {
        &self.conversation
    }

    /// The journal's copy of the conversation is redacted by [`crate::RuntimeHandle`].
    pub fn redact_conversation(&mut self, redactor: &Redactor) {
        self.conversation.redact_items(redactor);
    }

    pub fn get_mode(&self) -> Mode {
        self.mode
    }

    pub async fn change_mode(&mut self, mode: Mode) {
        self.mode = mode;
        self.channel.events.send_update(SessionUpdate::Mode(mode)).await;
    }

    pub fn get_jobs(&self) -> &JobTable {
        &self.jobs
    }

    /// Returns `None` when the session has closed the channel.
    pub async fn receive_request(&mut self) -> Option<SessionRequest> {
        self.wait_unless(pending::<()>(), |inbox| inbox.request.is_some() || inbox.is_closed).await;
        self.inbox.request.take()
    }

    pub async fn wait_unless_stopped<T>(&mut self, future: impl Future<Output = T>) -> Result<T, Stopped> {
        self.wait_unless(future, Inbox::is_stopped).await.ok_or(Stopped)
    }

    /// Returns `None` if a steer is pending, or arrives before `future` completes.
    pub async fn wait_unless_steered<T>(&mut self, future: impl Future<Output = T>) -> Result<Option<T>, Stopped> {
        match self.wait_unless(future, |inbox| inbox.is_stopped() || !inbox.steers.is_empty()).await {
            None if self.inbox.is_stopped() => Err(Stopped),
            output => Ok(output),
        }
    }

    /// Like [`Self::wait_unless_steered`], but a steer interrupts `future` only with [`SteerTiming::Now`].
    pub async fn wait_unless_interrupted<T>(&mut self, future: impl Future<Output = T>) -> Result<Option<T>, Stopped> {
        match self.steer_timing {
            SteerTiming::Now => self.wait_unless_steered(future).await,
            SteerTiming::NextStep => self.wait_unless_stopped(future).await.map(Some),
        }
    }

    pub async fn has_steers(&mut self) -> bool {
        self.drain_effects().await;
        !self.inbox.steers.is_empty()
    }

    pub async fn check_not_stopped(&mut self) -> Result<(), Stopped> {
        self.wait_unless_stopped(async {}).await
    }

    /// Opens a request and waits for its response. The session responds by itself to a permission request that its mode
    /// or one of its grants allows.
    pub async fn request_user_response(&mut self, body: UserRequest) -> Result<UserResponse, Stopped> {
        let id = RequestId(Uuid::new_v4());
        self.send_event(RuntimeEvent::RequestOpened(OpenRequest { id, body })).await;
        let has_response = |inbox: &Inbox| inbox.response.as_ref().is_some_and(|(request, _)| *request == id);
        self.wait_unless(pending::<()>(), |inbox| inbox.is_stopped() || has_response(inbox)).await;
        let response = self.inbox.response.take();
        self.check_not_stopped().await?;
        response.map(|(_, response)| response).ok_or(Stopped)
    }

    /// Returns when the session has stored every event up to and including `call`, or when the run is stopped.
    pub async fn wait_until_call_stored(&mut self, call: &CallId) {
        self.send_event(RuntimeEvent::CallReady(call.clone())).await;
        self.wait_unless(pending::<()>(), |inbox| inbox.is_stopped() || inbox.stored_call.as_ref() == Some(call)).await;
    }

    pub async fn accept_turn(&mut self, message: Message, steer_timing: SteerTiming) {
        self.steer_timing = steer_timing;
        self.conversation.apply_event(ConversationEvent::Turn(&message));
        self.send_event(RuntimeEvent::Accepted).await;
    }

    pub async fn place_steers(&mut self) -> Result<(), Stopped> {
        self.check_not_stopped().await?;
        for steer in mem::take(&mut self.inbox.steers) {
            self.conversation.apply_event(ConversationEvent::Steer(&steer));
            self.send_event(RuntimeEvent::SteerPlaced(steer.id)).await;
        }
        Ok(())
    }

    /// `reason` completes the sentence "Waiting for ...".
    pub async fn defer_steers(&mut self, reason: &str) {
        self.send_event(RuntimeEvent::DeferSteers(reason.to_owned())).await;
    }

    pub async fn allow_steers(&mut self) {
        self.send_event(RuntimeEvent::AllowSteers).await;
    }

    pub async fn send_work(&mut self, work: Work) {
        self.conversation.apply_event(ConversationEvent::Work(&work));
        self.send_event(RuntimeEvent::Work(work)).await;
    }

    pub async fn send_notice(&mut self, kind: NoticeKind, text: impl Into<String>) {
        self.send_work(Work::new_notice(kind, text)).await;
    }

    pub async fn send_record(&mut self, record: &AgentRecord) {
        self.send_work(record.into()).await;
    }

    pub async fn send_usage(&mut self, usage: Usage) {
        self.conversation.apply_event(ConversationEvent::Usage(usage));
        self.send_event(RuntimeEvent::Usage(usage)).await;
    }

    /// Makes `process` a background job, and returns the number by which the model refers to it.
    pub async fn start_job(&mut self, call: CallId, command: &str, process: ShellProcess) -> Result<usize, Stopped> {
        let run = self.inbox.run.ok_or(Stopped)?;
        self.conversation.apply_event(ConversationEvent::JobStarted);
        let number = self.conversation.get_started_job_count();
        let job = self.jobs.add_job(number, run, call, command, process);
        self.send_event(RuntimeEvent::JobStarted(job)).await;
        Ok(number)
    }

    /// Adds a note to the conversation for each job that has ended. A note has the user role, so it must not contain
    /// the job's output.
    pub async fn record_ended_jobs(&mut self) {
        for number in self.conversation.get_unacknowledged_jobs().clone() {
            let detail = match self.jobs.get_process(number).map(ShellProcess::get_exit_status) {
                Some(None) => continue,
                Some(Some(status)) => format!("{status} The job tool can read its output."),
                None => "It was ended by a restart, and its output is gone.".to_owned(),
            };
            let note = Some(format!("Job {number} is over. {detail}"));
            self.send_record(&AgentRecord::JobEnded { number, note }).await;
        }
    }

    pub async fn end_run(&mut self, result: RunResult) {
        self.drain_effects().await;
        if let Some(run) = self.inbox.run
            && self.inbox.is_stop_requested
        {
            for job in self.jobs.kill_jobs_of_run(run).await {
                self.send_job_end(job).await;
            }
        }
        self.conversation.apply_event(ConversationEvent::RunEnded);
        self.send_event(RuntimeEvent::Ended(result)).await;
        self.inbox.run = None;
    }

    pub async fn send_event(&mut self, event: RuntimeEvent) {
        if let Some(run) = self.inbox.run {
            self.channel.events.send_event(run, event).await;
        }
    }

    async fn send_job_end(&mut self, job: EndedJob) {
        let run = job.run;
        for event in job.into_events() {
            self.channel.events.send_event(run, event).await;
        }
    }

    /// Processes effects and job exits while `future` is pending. Returns `None` if `should_cancel` becomes true first.
    async fn wait_unless<T>(
        &mut self,
        future: impl Future<Output = T>,
        should_cancel: impl Fn(&Inbox) -> bool,
    ) -> Option<T> {
        let mut future = pin!(future);
        loop {
            self.drain_effects().await;
            if should_cancel(&self.inbox) {
                return None;
            }
            tokio::select! {
                biased;
                effect = self.channel.effects.receive_effect() => match effect {
                    Some(effect) => self.handle_effect(effect).await,
                    None => self.inbox.is_closed = true,
                },
                Some(job) = self.jobs.wait_for_next_exit() => self.send_job_end(job).await,
                output = &mut future => return Some(output),
            }
        }
    }

    async fn drain_effects(&mut self) {
        while let Some(effect) = self.channel.effects.try_receive_effect() {
            self.handle_effect(effect).await;
        }
    }

    async fn handle_effect(&mut self, effect: Effect) {
        let is_current = |run| self.inbox.run == Some(run);
        match effect {
            Effect::Prepare { run } => {
                self.inbox = Inbox { run: Some(run), request: Some(SessionRequest::Prepare), ..Inbox::default() };
            }
            Effect::StartTurn { run, message } if is_current(run) => {
                self.inbox.request = Some(SessionRequest::StartTurn(message));
            }
            Effect::Steer { run, messages } if is_current(run) => {
                for steer in messages {
                    self.send_event(RuntimeEvent::SteerDelivered(steer.id)).await;
                    self.inbox.steers.push(steer);
                }
            }
            Effect::Stop { run } if is_current(run) => self.inbox.is_stop_requested = true,
            Effect::Respond { request, response } => self.inbox.response = Some((request, response)),
            Effect::StartCall { call } => self.inbox.stored_call = Some(call),
            Effect::EndJob { job } => self.jobs.kill_job(job),
            Effect::SetMode(mode) => self.mode = mode,
            Effect::SetOption { option, value } => self.options.set_option(&option, value),
            Effect::Kill => self.inbox.is_closed = true,
            Effect::StartTurn { .. }
            | Effect::Steer { .. }
            | Effect::Stop { .. }
            | Effect::AnswerSideQuestion { .. } => {}
        }
    }
}

impl Inbox {
    fn is_stopped(&self) -> bool {
        self.is_stop_requested || self.is_closed
    }
}

impl From<Stopped> for RunResult {
    fn from(_: Stopped) -> Self {
        Outcome::Stopped.into()
    }
}
