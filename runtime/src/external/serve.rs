//! The I/O loop that connects a session's channel, the run driver, an adapter and the agent's process.

use std::{collections::VecDeque, marker::PhantomData, mem, slice, time::Duration};

use anyhow::Context;
use futures::future::OptionFuture;
use intent::{Effect, RunId, RuntimeEvent};
use tokio::{
    process::Command,
    time::{sleep_until, timeout},
};
use uuid::Uuid;

use super::{
    adapter::{Adapter, AdapterIo, SettingChange},
    driver::{DriverOutput, RunDriver},
    prompt::AttachmentContents,
    rpc::{IncomingMessage, RpcConnection, Transport},
};
use crate::{MODEL_OPTION, Runtime, RuntimeChannel, SessionContext, handle::LoginRequired, process::TreeRoot};

/// The timeout is long because a launcher such as `npx` may first download the agent.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(180);

/// Builds the agent's command. It is called in the runtime's task, because it searches the file system.
pub type CommandBuilder = Box<dyn FnOnce(&SessionContext) -> anyhow::Result<Command> + Send>;

/// The runtime that spawns an agent and communicates with it through `A`.
pub struct ExternalRuntime<A> {
    pub label: String,
    pub build_command: CommandBuilder,
    pub session: SessionContext,
    pub adapter: PhantomData<A>,
}

impl<A: Adapter> Runtime for ExternalRuntime<A> {
    async fn serve_session(self, channel: RuntimeChannel) -> anyhow::Result<()> {
        let Self { label, build_command, session, .. } = self;
        let spawned = build_command(&session).and_then(|mut command| {
            let spawned = A::spawn_process(&mut command, &session);
            session.settings.borrow().redactor.add_command_secrets(&command);
            spawned
        });
        let (process, transport) = spawned.with_context(|| format!("{label} could not be started"))?;
        let conversation = async {
            let event_loop = EventLoop::<A>::connect_agent(transport, process.get_root(), session).await?;
            event_loop.run_until_closed(channel).await
        };
        // When the agent exits, its descendants are killed. That closes stdout, so `conversation` fails.
        match conversation.await {
            Ok(()) => {
                process.terminate_gracefully().await;
                Ok(())
            }
            Err(error) if error.is::<LoginRequired>() => Err(error.context(format!("{label} is not logged in"))),
            Err(error) => Err(process.into_error(&label, &error).await),
        }
    }
}

struct EventLoop<A: Adapter> {
    driver: RunDriver,
    adapter: A,
    io: AdapterIo<A::RequestTag>,
    session: SessionContext,
    unsent_events: Vec<(RunId, RuntimeEvent)>,
    /// A turn waits here while a setting changes, and later effects wait behind it.
    waiting_effects: VecDeque<Effect>,
}

impl<A: Adapter> EventLoop<A> {
    async fn connect_agent(
        transport: Transport,
        process_root: TreeRoot,
        session: SessionContext,
    ) -> anyhow::Result<Self> {
        let mut io = AdapterIo {
            connection: RpcConnection::new(transport, A::PING_METHOD),
            events: Vec::new(),
            updates: Vec::new(),
            process_root,
            timer_deadline: None,
        };
        let handshake = timeout(HANDSHAKE_TIMEOUT, A::open_conversation(&mut io, &session));
        let (adapter, profile) = handshake.await.ok().context("it never got ready")??;
        let driver = RunDriver::new(profile, Uuid::new_v4);
        let mut event_loop =
            Self { driver, adapter, io, session, unsent_events: Vec::new(), waiting_effects: VecDeque::new() };
        event_loop.forward_agent_events();
        Ok(event_loop)
    }

    async fn run_until_closed(mut self, mut channel: RuntimeChannel) -> anyhow::Result<()> {
        loop {
            while let Some(effect) = self.take_ready_effect() {
                self.handle_effect(effect).await;
            }
            for update in mem::take(&mut self.io.updates) {
                channel.events.send_update(update).await;
            }
            for (run, event) in mem::take(&mut self.unsent_events) {
                channel.events.send_event(run, event).await;
            }
            tokio::select! {
                biased;
                effect = channel.effects.receive_effect() => match effect {
                    Some(effect) => self.queue_effect(effect),
                    None => return self.stop_active_runs().await,
                },
                Some(()) = OptionFuture::from(self.io.timer_deadline.map(sleep_until)) => self.handle_timer(),
                message = self.io.connection.receive_message() => self.handle_message(message?)?,
            }
        }
    }

    fn queue_effect(&mut self, effect: Effect) {
        if let Effect::StartTurn { message, .. } = &effect
            && let Some(value) = message.content.model.clone()
        {
            self.waiting_effects.push_back(Effect::SetOption { option: MODEL_OPTION.to_owned(), value });
        }
        self.waiting_effects.push_back(effect);
    }

    fn take_ready_effect(&mut self) -> Option<Effect> {
        let is_changing = self.adapter.is_changing_settings();
        self.waiting_effects.pop_front_if(|effect| !(is_changing && matches!(effect, Effect::StartTurn { .. })))
    }

    async fn handle_effect(&mut self, effect: Effect) {
        match effect {
            Effect::SetMode(mode) => self.adapter.change_setting(&mut self.io, SettingChange::Mode(mode)),
            Effect::SetOption { option: id, value } => {
                self.adapter.change_setting(&mut self.io, SettingChange::Option { id, value })
            }
            effect => self.handle_run_effect(effect).await,
        }
        self.forward_agent_events();
    }

    async fn handle_run_effect(&mut self, effect: Effect) {
        if let Effect::Prepare { .. } = effect {
            self.driver.set_steer_timing(self.session.settings.borrow().steer_timing);
        }
        let messages = match &effect {
            Effect::StartTurn { message, .. } => slice::from_ref(message),
            Effect::Steer { messages, .. } => messages,
            _ => &[],
        };
        let mut contents = AttachmentContents::new();
        for message in messages {
            for attachment in &message.content.attachments {
                let bytes = self.session.store.read_attachment(attachment.id).await;
                contents.insert(attachment.id, bytes.map_err(|error| format!("{error:#}")));
            }
        }
        let output = self.driver.handle_effect(effect, &contents);
        self.dispatch_output(output);
    }

    fn handle_message(&mut self, message: IncomingMessage<A::RequestTag>) -> anyhow::Result<()> {
        self.adapter.handle_message(&mut self.io, message)?;
        self.forward_agent_events();
        Ok(())
    }

    fn handle_timer(&mut self) {
        self.io.timer_deadline = None;
        self.adapter.handle_timer(&mut self.io);
        self.forward_agent_events();
    }

    /// Repeats until the adapter has no more events, because sending a command can produce some.
    fn forward_agent_events(&mut self) {
        while !self.io.events.is_empty() {
            let output = self.driver.handle_agent_events(mem::take(&mut self.io.events));
            self.dispatch_output(output);
        }
    }

    fn dispatch_output(&mut self, output: DriverOutput) {
        self.unsent_events.extend(output.events);
        for command in output.commands {
            self.adapter.send_command(&mut self.io, command);
        }
    }

    /// Agents run shell commands in separate process groups, so only the agent's own interrupt terminates them.
    async fn stop_active_runs(mut self) -> anyhow::Result<()> {
        for run in self.driver.list_run_ids() {
            self.handle_effect(Effect::Stop { run }).await;
        }
        while !self.driver.list_run_ids().is_empty() {
            let message = self.io.connection.receive_message().await?;
            self.handle_message(message)?;
        }
        Ok(())
    }
}
