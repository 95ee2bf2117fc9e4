//! The adapter for `gemini --acp`. Gemini CLI reports a mode change, a plan and a background command only as text, so
//! this adapter converts those for the ACP adapter.

use std::{collections::HashSet, fs};

use intent::{ToolResult, ToolStatus};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    SessionContext,
    acp::{AcpAdapter, RequestTag},
    external::{
        Adapter, AdapterIo, AgentCommand, AgentProfile, IncomingMessage, JobExit, PolledJobs, RpcId, SettingChange,
        json::parse_or_default,
    },
};

const MODE_UPDATE_PREFIX: &str = "[MODE_UPDATE] ";
const BACKGROUND_PREFIX: &str = "Command moved to background (PID: ";
/// A call's id starts with the name of its tool.
const PLAN_CALL_PREFIX: &str = "exit_plan_mode__";
const PLAN_TITLE_PREFIX: &str = "Requesting plan approval for: ";

pub struct GeminiAdapter {
    acp: AcpAdapter,
    running_call_ids: HashSet<String>,
    jobs: PolledJobs,
}

#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Payload {
    AgentMessageChunk { content: TextBlock },
    ToolCall { tool_call_id: String },
    ToolCallUpdate { tool_call_id: String },
}

#[derive(Deserialize)]
struct TextBlock {
    text: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RequestedCall {
    tool_call_id: String,
    title: String,
}

type Io = AdapterIo<RequestTag>;

impl Adapter for GeminiAdapter {
    type RequestTag = RequestTag;

    const PING_METHOD: &str = AcpAdapter::PING_METHOD;

    async fn open_conversation(io: &mut Io, session: &SessionContext) -> anyhow::Result<(Self, AgentProfile)> {
        let (acp, profile) = AcpAdapter::open_conversation(io, session).await?;
        Ok((Self { acp, running_call_ids: HashSet::new(), jobs: PolledJobs::default() }, profile))
    }

    fn send_command(&mut self, io: &mut Io, command: AgentCommand) {
        match command {
            AgentCommand::TerminateCommand(job) => io.process_root.kill_descendant(parse_or_default(&job.process_id.0)),
            command => self.acp.send_command(io, command),
        }
    }

    fn change_setting(&mut self, io: &mut Io, change: SettingChange) {
        self.acp.change_setting(io, change);
    }

    fn is_changing_settings(&self) -> bool {
        self.acp.is_changing_settings()
    }

    /// Gemini CLI has no method for its background commands, so their processes are inspected. That gives no result.
    fn handle_timer(&mut self, io: &mut Io) {
        let root = io.process_root;
        if self.jobs.start_poll() {
            self.jobs.finish_poll(io, |job| {
                let has_exited = !root.has_descendant(parse_or_default(&job.process_id.0));
                has_exited.then_some(JobExit { status: ToolStatus::Backgrounded, output: None })
            });
        }
    }

    fn handle_message(&mut self, io: &mut Io, mut message: IncomingMessage<RequestTag>) -> anyhow::Result<()> {
        match &mut message {
            IncomingMessage::Notification(call) if call.params["update"].is_object() => {
                self.convert_update(&mut call.params["update"]);
            }
            IncomingMessage::Request(_, call) if call.params["toolCall"].is_object() => {
                convert_plan(&mut call.params["toolCall"]);
            }
            IncomingMessage::Response(RequestTag::Turn, _) => self.running_call_ids.clear(),
            _ => {}
        }
        self.acp.handle_message(io, message)?;
        self.jobs.start_jobs(io, find_background_process);
        Ok(())
    }
}

impl GeminiAdapter {
    fn convert_update(&mut self, update: &mut Value) {
        // Only a call or a setting changes the mode. At any other time, the text is the model's.
        let may_change_mode = self.acp.is_changing_settings() || !self.running_call_ids.is_empty();
        match Payload::deserialize(&*update) {
            Ok(Payload::AgentMessageChunk { content }) if may_change_mode => {
                if let Some(mode) = content.text.strip_prefix(MODE_UPDATE_PREFIX) {
                    *update = json!({"sessionUpdate": "current_mode_update", "currentModeId": mode});
                }
            }
            Ok(Payload::ToolCall { tool_call_id }) => _ = self.running_call_ids.insert(tool_call_id),
            Ok(Payload::ToolCallUpdate { tool_call_id }) => _ = self.running_call_ids.remove(&tool_call_id),
            _ => {}
        }
    }
}

/// A request to leave planning names only the plan's file.
fn convert_plan(call: &mut Value) {
    let RequestedCall { tool_call_id, title } = parse_or_default(call);
    if tool_call_id.starts_with(PLAN_CALL_PREFIX) {
        let plan = title.strip_prefix(PLAN_TITLE_PREFIX).and_then(|path| fs::read_to_string(path).ok());
        call["kind"] = "switch_mode".into();
        call["rawInput"] = json!({"plan": plan});
    }
}

fn find_background_process(result: &ToolResult) -> Option<RpcId> {
    let (process_id, _) = result.output.as_ref()?.strip_prefix(BACKGROUND_PREFIX)?.split_once(')')?;
    Some(RpcId(process_id.parse::<i32>().ok()?.into()))
}
