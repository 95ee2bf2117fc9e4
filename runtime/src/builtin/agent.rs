//! The [`Runtime`] of the built-in agent. It restores the conversation, and sets up each run.

use std::sync::Arc;

use anyhow::Context;
use futures::TryStreamExt;
use intent::{Capabilities, Evidence, Message, NoticeKind, Outcome, RunResult, RuntimeEvent, SteerTiming, Steering};
use tokio_util::task::AbortOnDropHandle;

use super::{
    agent_loop::run_agent_loop,
    attachments::AttachmentCache,
    conversation::{AgentRecord, Conversation, ConversationEvent},
    instructions::load_instructions,
    mcp::McpServers,
    model::DetailsLookup,
    model_context::ModelContext,
    options::{SessionOptions, declare_options},
    profile::Profile,
    session_files::SessionFiles,
    session_io::{SessionIo, SessionRequest, Stopped},
    tools::{ToolEnvironment, ToolRegistry},
};
use crate::{Runtime, RuntimeChannel, SessionContext, Settings, sandbox::Sandbox};

pub struct Builtin<P> {
    pub session: SessionContext,
    pub profile: P,
}

/// Caches and connections that persist between runs, and are not stored in the journal.
struct SessionResources {
    attachments: AttachmentCache,
    mcp_servers: McpServers,
    sandbox: Sandbox,
    details_lookup: DetailsLookup,
    options: SessionOptions,
}

impl<P: Profile> Runtime for Builtin<P> {
    async fn serve_session(self, channel: RuntimeChannel) -> anyhow::Result<()> {
        let conversation = self.load_conversation().await.context("The conversation could not be read")?;
        let options = SessionOptions::new(&self.session.choices);
        let declaration = declare_options(options.clone(), self.session.settings.clone(), channel.events.clone());
        let _declaration_task = P::OFFERS_OPTIONS.then(|| AbortOnDropHandle::new(tokio::spawn(declaration)));
        let mut io = SessionIo::new(channel, conversation, self.session.mode, options.clone());
        let mut resources = SessionResources {
            attachments: AttachmentCache::new(SessionFiles::new(&self.session)),
            mcp_servers: McpServers::default(),
            sandbox: Sandbox::default(),
            details_lookup: DetailsLookup::default(),
            options,
        };
        while let Some(request) = io.receive_request().await {
            let settings = self.profile.adjust_settings(self.session.settings.borrow().clone());
            match request {
                SessionRequest::Prepare => {
                    io.send_event(RuntimeEvent::Ready(build_capabilities(settings.steer_timing))).await;
                }
                SessionRequest::StartTurn(message) => {
                    let result = self.execute_run(&mut io, &mut resources, settings, message).await;
                    io.end_run(result.err().unwrap_or(Outcome::Completed.into())).await;
                }
            }
        }
        Ok(())
    }
}

impl<P: Profile> Builtin<P> {
    async fn load_conversation(&self) -> anyhow::Result<Conversation> {
        let mut history = self.session.store.stream_history();
        let mut conversation = Conversation::default();
        while let Some(events) = history.try_next().await? {
            for event in events.iter().filter_map(ConversationEvent::from_event) {
                conversation.apply_event(event);
            }
        }
        Ok(conversation)
    }

    /// The error is the result of a run that did not complete.
    async fn execute_run(
        &self,
        io: &mut SessionIo,
        resources: &mut SessionResources,
        settings: Arc<Settings>,
        message: Message,
    ) -> Result<(), RunResult> {
        let model = self
            .profile
            .create_model(&settings, message.content.model.as_deref(), io.get_conversation().get_model_name())
            .map_err(|error| RunResult::with_detail(Outcome::Error, format!("{error:#}")))?;
        if io.get_conversation().get_model_name() != model.get_name() {
            io.send_record(&AgentRecord::Model(model.get_name().to_owned())).await;
        }
        let selected_model = message.content.model.clone();
        resources.options.adopt_model(selected_model.as_deref());
        io.record_ended_jobs().await;
        io.accept_turn(message, settings.steer_timing).await;

        let max_steps = settings.max_steps;
        let environment =
            ToolEnvironment::new(&self.session, settings, resources.sandbox.clone(), P::REQUIRES_PERMISSION);
        let instructions = load_instructions(io, &environment.workspace, &environment.redactor).await?;
        start_mcp_servers(io, &mut resources.mcp_servers, &environment).await?;
        let mut context = ModelContext {
            model,
            selected_model,
            options: &resources.options,
            instructions,
            tools: ToolRegistry::new(resources.mcp_servers.list_tools()),
            mcp_servers: &mut resources.mcp_servers,
            attachments: &mut resources.attachments,
            details_lookup: &mut resources.details_lookup,
        };
        run_agent_loop(io, &mut context, &environment, max_steps).await
    }
}

async fn start_mcp_servers(
    io: &mut SessionIo,
    servers: &mut McpServers,
    ToolEnvironment { settings, workspace, .. }: &ToolEnvironment,
) -> Result<(), Stopped> {
    if servers.is_up_to_date(settings) {
        return Ok(());
    }
    io.defer_steers("the MCP servers to start").await;
    for error in io.wait_unless_stopped(servers.update_servers(settings, workspace.get_directory())).await? {
        io.send_notice(NoticeKind::Warning, error).await;
    }
    io.allow_steers().await;
    Ok(())
}

fn build_capabilities(timing: SteerTiming) -> Capabilities {
    let steering = match timing {
        SteerTiming::Now => Steering::Immediate,
        SteerTiming::NextStep => Steering::AtNextStep,
    };
    Capabilities::new(steering, Evidence::Placement)
}
