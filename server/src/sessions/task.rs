//! The task of one session: decide, store, publish, then perform effects.

use std::{sync::Arc, time::Duration};

use intent::{
    Action, Command, CommandId, CommandResult, DecisionContext, Effect, Event, EventEnvelope, Input, RunId,
    RuntimeEvent, SessionId, SessionState, SessionUpdate, decide, limits, view::RunState,
};
use protocol::{ServerFrame, SessionChange, SessionInfo};
use tokio::time::{Instant, sleep, sleep_until};
use uuid::Uuid;

use super::{
    context::TaskContext,
    inbox::{Inbox, Request, send_reply},
    launch::start_runtime,
    model::assign_model,
};
use crate::clock::get_current_time;
use crate::journal::{Commit, Error, Result, SessionKey, Summary};

/// The interval between attempts to store `pending_failure`.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

struct SessionTask {
    context: TaskContext,
    id: SessionId,
    key: SessionKey,
    /// Always equal to the state that the stored events produce.
    state: SessionState,
    runtime: Option<runtime::RuntimeHandle>,
    /// The last runtime exited by itself. It is not prewarmed again, because every saved draft would restart it.
    has_runtime_exited: bool,
    /// A runtime failure that is not yet stored. It must be committed before any other input is decided.
    pending_failure: Option<Input>,
    /// A run that is stopping, and when its stop times out.
    stop_deadline: Option<(RunId, Instant)>,
}

/// Decisions that go into one commit.
struct Batch {
    state: SessionState,
    events: Vec<EventEnvelope>,
    effects: Vec<Effect>,
    command_result: Option<(CommandId, CommandResult)>,
    /// Whether the commit may use the disk reserve.
    uses_reserve: bool,
}

pub(super) async fn run_session_task(context: TaskContext, id: SessionId, mut inbox: Inbox) {
    let failure = match SessionTask::load_session(context.clone(), id).await {
        Ok(task) => task.serve_requests(&mut inbox).await.err(),
        Err(error) => Some(error),
    };
    if let Some(error) = failure {
        while !context.inboxes.remove_if_empty(id, &inbox) {
            match inbox.try_recv() {
                // A session whose state cannot be loaded can still be deleted.
                Ok(Request::Delete(reply)) => send_reply(reply, delete_session(&context, id, &mut None).await),
                Ok(request) => request.reply_with_error(error.clone()),
                Err(_) => {}
            }
        }
    }
}

async fn delete_session(
    context: &TaskContext,
    id: SessionId,
    runtime: &mut Option<runtime::RuntimeHandle>,
) -> Result<()> {
    context.journal.delete_session(context.journal.find_session_key(id).await?).await?;
    context.feeds.close_channel(id);
    context.broadcast_frame(ServerFrame::SessionDeleted(id));
    if let Some(runtime) = runtime.take() {
        runtime.shut_down_runtime().await;
    }
    // Most runtimes never create a state directory.
    let _ = tokio::fs::remove_dir_all(context.data.get_state_directory(id)).await;
    Ok(())
}

impl SessionTask {
    async fn load_session(context: TaskContext, id: SessionId) -> Result<Self> {
        let key = context.journal.find_session_key(id).await?;
        let state = context.journal.read_state(key).await?;
        // A task never exits while its session is live, so a live stored state means that the previous server died.
        let pending_failure = state.is_live().then_some(Input::ServerRestarted);
        Ok(Self {
            context,
            id,
            key,
            state,
            runtime: None,
            has_runtime_exited: false,
            pending_failure,
            stop_deadline: None,
        })
    }

    /// The caller fails the requests that remain in `inbox` with the returned error.
    async fn serve_requests(mut self, inbox: &mut Inbox) -> Result<()> {
        let shutdown = self.context.shutdown.clone();
        loop {
            let idle_timeout = self.get_idle_timeout();
            tokio::select! {
                // Commands take priority over buffered runtime events.
                biased;
                () = shutdown.cancelled() => break,
                Some(request) = inbox.recv() => self.handle_request(request).await?,
                run = wait_for_stop_timeout(self.stop_deadline), if self.pending_failure.is_none() => {
                    self.handle_runtime_events(vec![Input::StopTimedOut(run)]).await;
                }
                inputs = receive_runtime_events(&mut self.runtime) => self.handle_runtime_events(inputs).await,
                () = sleep(RETRY_INTERVAL), if self.pending_failure.is_some() => {
                    let _ = self.commit_pending_failure().await;
                }
                () = sleep(idle_timeout), if !self.state.is_live() => {
                    self.shut_down_runtime().await;
                    if self.context.inboxes.remove_if_empty(self.id, inbox) {
                        return Ok(());
                    }
                }
            }
        }
        self.pending_failure = Some(Input::ServerRestarted);
        // If this commit fails, the next server start records the restart instead.
        let _ = self.commit_pending_failure().await;
        self.shut_down_runtime().await;
        Ok(())
    }

    /// The timeout is zero if no runtime was started, because only a runtime is expensive to start again.
    fn get_idle_timeout(&self) -> Duration {
        if self.runtime.is_some() || self.has_runtime_exited {
            self.context.config.get_current().idle_timeout
        } else {
            Duration::ZERO
        }
    }

    async fn handle_request(&mut self, request: Request) -> Result<()> {
        match request {
            Request::Command(command, reply) => send_reply(reply, self.execute_command(command).await),
            Request::Recover(reply) => send_reply(reply, self.commit_pending_failure().await),
            Request::Prewarm(reply) => send_reply(reply, self.prewarm_runtime().await),
            Request::Change(change, reply) => send_reply(reply, self.change_session(change).await),
            Request::Release(reply) => {
                let is_idle = !self.state.is_live();
                if is_idle {
                    self.shut_down_runtime().await;
                }
                send_reply(reply, Ok(is_idle));
            }
            Request::Delete(reply) => {
                let deleted = delete_session(&self.context, self.id, &mut self.runtime).await;
                send_reply(reply, deleted.clone());
                return deleted.map_or(Ok(()), |()| Err(Error::UnknownSession));
            }
        }
        Ok(())
    }

    /// If a command that stops active work cannot be stored, the runtime is killed instead.
    async fn execute_command(&mut self, command: Command) -> Result<CommandResult> {
        let stops_work = self.state.is_stopped_by(&command.action);
        let result = self.handle_command(command).await;
        let (Err(error), true) = (&result, stops_work) else { return result };
        self.runtime = None;
        self.pending_failure.get_or_insert(Input::RuntimeDied(error.to_string()));
        Err(Error::StopNotStored)
    }

    async fn handle_command(&mut self, mut command: Command) -> Result<CommandResult> {
        let lookup = self.context.journal.look_up_command(self.key, &command).await?;
        if lookup.previous_result.is_none() {
            self.commit_pending_failure().await?;
        }
        let enforces_all_modes = lookup.info.runtime == runtime::BUILTIN;
        assign_model(&self.context, self.key, lookup.info, &mut command).await?;
        // The agent reports which other options depend on the one that is set.
        if matches!(command.action, Action::SetOption { .. }) {
            self.prewarm_runtime().await?;
        }
        let id = command.id;
        let mut batch = self.start_batch();
        batch.uses_reserve =
            self.state.is_stopped_by(&command.action) || matches!(command.action, Action::Delete { .. });
        let context = DecisionContext {
            enforces_all_modes,
            previous_result: lookup.previous_result,
            run_exists: lookup.run_exists,
            attachments_exist: lookup.attachments_exist,
            ..self.build_context()
        };
        let command_result =
            batch.decide_input(Input::Command(command), &context).expect("a command always has a result");
        batch.command_result = lookup.previous_result.is_none().then_some((id, command_result));
        self.commit_batch(batch).await?;
        Ok(command_result)
    }

    /// Skips the demo in a session with no runs, because it has neither a history to load nor options to declare.
    async fn prewarm_runtime(&mut self) -> Result<()> {
        if self.runtime.is_none() && self.pending_failure.is_none() && !self.has_runtime_exited {
            let info = self.context.journal.read_session_info(self.key).await?;
            if self.state.last_run.is_some() || info.runtime != runtime::DEMO {
                self.start_runtime(&info).await;
            }
        }
        Ok(())
    }

    async fn change_session(&mut self, change: SessionChange) -> Result<Option<SessionInfo>> {
        let journal = self.context.journal.clone();
        let previous = journal.read_session_info(self.key).await?;
        let model = change.model.clone();
        let Some(info) = journal.change_session(self.key, change).await? else { return Ok(None) };
        if (&info.runtime, &info.workspace) != (&previous.runtime, &previous.workspace) {
            self.discard_agent().await?;
        }
        if info.runtime != runtime::DEMO {
            self.prewarm_runtime().await?;
            if let (Some(runtime), Some(value)) = (&self.runtime, model) {
                runtime.send_effects(vec![Effect::SetOption { option: runtime::MODEL_OPTION.to_owned(), value }]);
            }
        }
        Ok(Some(info))
    }

    /// Terminates the agent of a session with no messages, and resets what it reported.
    async fn discard_agent(&mut self) -> Result<()> {
        (self.runtime, self.has_runtime_exited) = (None, false);
        let context = self.build_context();
        let mut batch = self.start_batch();
        let updates = [
            SessionUpdate::Agent(Arc::default()),
            SessionUpdate::UsageLimits(Vec::new()),
            SessionUpdate::Mode(context.default_mode),
        ];
        for update in updates {
            batch.decide_input(Input::Session(update), &context);
        }
        self.commit_batch(batch).await
    }

    async fn handle_runtime_events(&mut self, inputs: Vec<Input>) {
        let mut batch = self.start_batch();
        for input in merge_deltas(inputs) {
            if let Input::RuntimeDied(_) | Input::RuntimeRefused(_) = input {
                (self.runtime, self.has_runtime_exited) = (None, true);
                batch.effects.clear();
            }
            let mut context = self.build_context();
            if let Input::Runtime(_, RuntimeEvent::RequestOpened(_)) = input {
                // If the grants cannot be read, the user is asked.
                context.project_grants = self.context.journal.list_project_grants(self.key).await.unwrap_or_default();
            }
            batch.decide_input(input, &context);
        }
        if let Err(error) = self.commit_batch(batch).await {
            // The runtime is killed, because it must not continue from events that were not stored.
            self.runtime = None;
            self.pending_failure = Some(Input::RuntimeDied(error.to_string()));
        }
    }

    async fn commit_pending_failure(&mut self) -> Result<()> {
        let Some(failure) = self.pending_failure.clone() else { return Ok(()) };
        let mut batch = self.start_batch();
        batch.uses_reserve = true;
        batch.decide_input(failure, &self.build_context());
        self.commit_batch(batch).await?;
        self.pending_failure = None;
        Ok(())
    }

    fn build_context(&self) -> DecisionContext {
        let default_mode = self.context.config.get_current().default_mode;
        DecisionContext { default_mode, ..DecisionContext::new(get_current_time(), RunId(Uuid::new_v4())) }
    }

    fn start_batch(&self) -> Batch {
        Batch {
            state: self.state.clone(),
            events: Vec::new(),
            effects: Vec::new(),
            command_result: None,
            uses_reserve: false,
        }
    }

    async fn commit_batch(
        &mut self,
        Batch { state, events, effects, command_result, uses_reserve }: Batch,
    ) -> Result<()> {
        let events: Arc<[EventEnvelope]> = events.into();
        let run_ended = events.iter().any(|envelope| envelope.event.is_run_end());
        let mut info = None;
        if !events.is_empty() || command_result.is_some() {
            // An option can be the session's model, which browsers get with the summary.
            let changes_info =
                run_ended || events.iter().any(|envelope| matches!(envelope.event, Event::OptionChanged { .. }));
            let summary = Some(Summary::from(&state)).filter(|new| changes_info || *new != Summary::from(&self.state));
            let commit = Commit { session: self.key, events: events.clone(), command_result, summary };
            let is_stopping = self.state.get_status().run == Some(RunState::Stopping);
            info = if uses_reserve || is_stopping || run_ended {
                self.context.journal.store_commit_with_reserve(commit).await?
            } else {
                self.context.journal.store_commit(commit).await?
            };
        }
        self.state = state;
        self.stop_deadline = self.state.find_stopping_run().map(|run| {
            let current = self.stop_deadline.filter(|(stopping_run, _)| *stopping_run == run);
            current.unwrap_or_else(|| (run, Instant::now() + limits::STOP_TIMEOUT))
        });
        self.context.feeds.publish_events(self.id, events);
        self.perform_effects(effects, info.as_ref()).await;
        if let Some(info) = info {
            self.context.broadcast_frame(ServerFrame::SessionChanged(info));
        }
        if run_ended {
            let journal = self.context.journal.clone();
            let key = self.key;
            // If sealing fails, it is retried when the next run ends.
            self.context.tasks.spawn(async move { journal.seal_events(key).await });
        }
        Ok(())
    }

    async fn perform_effects(&mut self, mut effects: Vec<Effect>, info: Option<&SessionInfo>) {
        if let Some(kill) = effects.iter().rposition(|effect| *effect == Effect::Kill) {
            self.runtime = None;
            effects.drain(..=kill);
        }
        // The start of a run always changes the summary, so `info` is set then.
        if let (None, Some(info), true) = (&self.runtime, info, self.state.has_active_run()) {
            self.start_runtime(info).await;
        }
        if let Some(runtime) = self.runtime.as_ref().filter(|_| !effects.is_empty()) {
            runtime.send_effects(effects);
        }
    }

    async fn start_runtime(&mut self, info: &SessionInfo) {
        self.runtime = Some(start_runtime(&self.context, self.key, info, &self.state).await);
        self.has_runtime_exited = false;
    }

    async fn shut_down_runtime(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shut_down_runtime().await;
        }
    }
}

impl Batch {
    fn decide_input(&mut self, input: Input, context: &DecisionContext) -> Option<CommandResult> {
        let mut decision = decide(&self.state, input, context);
        for envelope in &decision.events {
            self.state.apply(envelope);
        }
        self.events.append(&mut decision.events);
        self.effects.append(&mut decision.effects);
        decision.result
    }
}

async fn receive_runtime_events(runtime: &mut Option<runtime::RuntimeHandle>) -> Vec<Input> {
    match runtime {
        Some(runtime) => runtime.receive_events().await,
        None => std::future::pending().await,
    }
}

async fn wait_for_stop_timeout(stop_deadline: Option<(RunId, Instant)>) -> RunId {
    let Some((run, deadline)) = stop_deadline else { return std::future::pending().await };
    sleep_until(deadline).await;
    run
}

/// Merges consecutive deltas that arrived during a commit, to reduce the work per token under load.
fn merge_deltas(mut inputs: Vec<Input>) -> Vec<Input> {
    inputs.dedup_by(|next, previous| match (previous, next) {
        (Input::Runtime(run, RuntimeEvent::Work(previous)), Input::Runtime(next_run, RuntimeEvent::Work(next))) => {
            run == next_run && previous.merge_delta(next)
        }
        _ => false,
    });
    inputs
}
