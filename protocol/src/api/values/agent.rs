//! What an agent reports about its session.

use intent::{AgentInfo, AgentMode, AgentOption, Mode, SlashCommand, Timestamp, UsageLimit};
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::run::ApiMode;

#[derive(Serialize)]
pub struct ApiAgentInfo<'a> {
    #[serde(with = "As::<&[ApiAgentMode]>")]
    modes: &'a [AgentMode],
    options: Vec<ApiAgentOption<'a>>,
    #[serde(with = "As::<&[ApiSlashCommand]>")]
    commands: &'a [SlashCommand],
    resume_command: Option<&'a str>,
}

#[derive(Serialize)]
struct ApiAgentOption<'a> {
    id: &'a str,
    label: &'a str,
    value: &'a str,
    /// The values that `set_option` accepts.
    choices: Vec<&'a str>,
    /// In the order of `choices`.
    choice_labels: Vec<&'a str>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "AgentMode")]
struct ApiAgentMode {
    #[serde(with = "ApiMode")]
    mode: Mode,
    label: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "SlashCommand")]
struct ApiSlashCommand {
    name: String,
    description: String,
    hint: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "UsageLimit")]
pub struct ApiUsageLimit {
    label: String,
    used_percent: u64,
    resets_at: Option<Timestamp>,
}

crate::impl_serde_as! {
    ApiAgentMode => AgentMode,
    ApiSlashCommand => SlashCommand,
    ApiUsageLimit => UsageLimit,
}

impl<'a> ApiAgentInfo<'a> {
    pub fn new(agent: &'a AgentInfo, resume_command: Option<&'a str>) -> Self {
        let options = agent.options.iter().map(ApiAgentOption::from).collect();
        Self { modes: &agent.modes, options, commands: &agent.commands, resume_command }
    }
}

impl<'a> From<&'a AgentOption> for ApiAgentOption<'a> {
    fn from(AgentOption { id, label, value, choices }: &'a AgentOption) -> Self {
        let (choices, choice_labels) = choices.iter().map(|choice| (&*choice.value, &*choice.label)).unzip();
        Self { id, label, value, choices, choice_labels }
    }
}
