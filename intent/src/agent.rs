//! What an agent reports about its session as a whole. It can arrive at any time, even before the first run.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Mode, Timestamp};

/// The id of the option that selects an agent's model.
pub const MODEL_OPTION: &str = "model";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionUpdate {
    /// Replaces the previous declaration.
    Agent(Arc<AgentInfo>),
    /// The agent changed its mode by itself, or cannot enforce the mode that it was started with.
    Mode(Mode),
    /// Replaces the previous limits.
    UsageLimits(Vec<UsageLimit>),
}

/// What the user can choose or invoke in a session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentInfo {
    /// Only the modes that the agent enforces.
    pub modes: Vec<AgentMode>,
    pub options: Vec<AgentOption>,
    pub commands: Vec<SlashCommand>,
    /// The shell command that continues this conversation in a terminal.
    pub resume_command: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentMode {
    pub mode: Mode,
    /// The agent's own name for its nearest equivalent of `mode`.
    pub label: String,
}

/// A setting that an agent offers, such as its model or reasoning effort.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentOption {
    pub id: String,
    pub label: String,
    /// The `value` of the selected choice.
    pub value: String,
    pub choices: Vec<OptionChoice>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OptionChoice {
    pub value: String,
    pub label: String,
}

/// A command or skill, which a message invokes by starting with `/name`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlashCommand {
    /// Without the slash.
    pub name: String,
    pub description: String,
    /// Describes the arguments. Empty if the agent gives no hint.
    pub hint: String,
}

/// A quota of the account that the agent uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsageLimit {
    /// Such as "5 hours" or "Weekly".
    pub label: String,
    pub used_percent: u64,
    pub resets_at: Option<Timestamp>,
}

impl AgentInfo {
    pub fn has_mode(&self, mode: Mode) -> bool {
        self.modes.iter().any(|offered| offered.mode == mode)
    }

    /// The command that a message with `text` invokes. Other text that starts with a slash, such as a path, is none.
    pub fn find_command(&self, text: &str) -> Option<&SlashCommand> {
        let name = text.strip_prefix('/')?.split(char::is_whitespace).next()?;
        self.commands.iter().find(|command| command.name == name)
    }

    pub fn set_option_value(&mut self, id: &str, value: &str) {
        if let Some(option) = self.options.iter_mut().find(|option| option.id == id) {
            value.clone_into(&mut option.value);
        }
    }
}

impl AgentOption {
    pub fn has_choice(&self, value: &str) -> bool {
        self.choices.iter().any(|choice| choice.value == value)
    }
}
