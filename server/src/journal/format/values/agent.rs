//! What an agent reports about its session.

use intent::{AgentInfo, AgentMode, AgentOption, Mode, OptionChoice, SlashCommand, Timestamp, UsageLimit};
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::run::StoredMode;

#[derive(Serialize, Deserialize)]
#[serde(remote = "AgentInfo")]
pub struct StoredAgentInfo {
    #[serde(with = "As::<Vec<StoredAgentMode>>")]
    modes: Vec<AgentMode>,
    #[serde(with = "As::<Vec<StoredAgentOption>>")]
    options: Vec<AgentOption>,
    #[serde(with = "As::<Vec<StoredSlashCommand>>")]
    commands: Vec<SlashCommand>,
    resume_command: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "AgentMode")]
struct StoredAgentMode {
    #[serde(with = "StoredMode")]
    mode: Mode,
    label: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "AgentOption")]
struct StoredAgentOption {
    id: String,
    label: String,
    value: String,
    #[serde(with = "As::<Vec<StoredOptionChoice>>")]
    choices: Vec<OptionChoice>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "OptionChoice")]
struct StoredOptionChoice {
    value: String,
    label: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "SlashCommand")]
struct StoredSlashCommand {
    name: String,
    description: String,
    hint: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "UsageLimit")]
pub struct StoredUsageLimit {
    label: String,
    used_percent: u64,
    resets_at: Option<Timestamp>,
}

protocol::impl_serde_as! {
    StoredAgentInfo => AgentInfo,
    StoredAgentMode => AgentMode,
    StoredAgentOption => AgentOption,
    StoredOptionChoice => OptionChoice,
    StoredSlashCommand => SlashCommand,
    StoredUsageLimit => UsageLimit,
}
