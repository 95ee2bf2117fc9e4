//! Operations that the user has allowed in advance, and the requests that they cover.

use serde::{Deserialize, Serialize};

/// An operation that the user has allowed until the grant is revoked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// This exact shell script.
    Command(String),
    /// Any change to the file at this path.
    FileWrite(String),
    /// Any read of the file at this path, which holds credentials.
    FileRead(String),
    /// This exact call of an MCP tool, including its arguments.
    McpCall(String),
    /// Any simple command that starts with these words.
    CommandPrefix(String),
    /// Like `CommandPrefix`, for a command that leaves the sandbox of [`Mode::Auto`](crate::Mode::Auto). It is a
    /// separate grant because in that mode the user has not reviewed the files that the command executes.
    UnsandboxedPrefix(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GrantScope {
    #[default]
    Session,
    /// Every session that has the same workspace.
    Project,
}

/// What remembering the permission of a request would do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GrantOffer {
    /// The request can only be allowed once.
    None,
    /// The runtime records the decision, with a scope that it defines. The text is its label for that choice.
    RuntimeManaged(String),
    /// The grant is added to the session's state.
    Session(Grant),
    /// The grants are added to the session or to the project.
    Script(ScriptOffer),
}

/// The grants for a shell script, which the runtime has parsed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptOffer {
    /// The script's simple commands, each with one space between its words. Empty if the script has anything but
    /// literal words and list operators, in which case no prefix covers it.
    pub commands: Vec<String>,
    pub leaves_sandbox: bool,
    pub grants: Vec<Grant>,
    /// What `grants` cover, such as "commands that start with npm test".
    pub label: String,
}

impl GrantOffer {
    pub fn list_grants(&self) -> &[Grant] {
        match self {
            Self::None | Self::RuntimeManaged(_) => &[],
            Self::Session(grant) => std::slice::from_ref(grant),
            Self::Script(offer) => &offer.grants,
        }
    }

    pub fn has_project_scope(&self) -> bool {
        matches!(self, Self::Script(_))
    }

    /// Whether `grants` cover the request that has this offer and the text `detail`.
    pub(crate) fn is_covered_by<'a>(&self, grants: impl Iterator<Item = &'a Grant> + Clone, detail: &str) -> bool {
        match self {
            Self::None | Self::RuntimeManaged(_) => false,
            Self::Session(offered) => grants.clone().any(|grant| grant == offered),
            Self::Script(ScriptOffer { commands, leaves_sandbox, .. }) => {
                let is_exact_grant = |grant: &Grant| matches!(grant, Grant::Command(script) if script == detail);
                let has_prefix_grant =
                    |command: &String| grants.clone().any(|grant| grant.covers_command(command, *leaves_sandbox));
                (!leaves_sandbox && grants.clone().any(is_exact_grant))
                    || (!commands.is_empty() && commands.iter().all(has_prefix_grant))
            }
        }
    }
}

impl Grant {
    fn covers_command(&self, command: &str, leaves_sandbox: bool) -> bool {
        match (self, leaves_sandbox) {
            (Self::CommandPrefix(prefix), false) | (Self::UnsandboxedPrefix(prefix), true) => {
                command.strip_prefix(prefix.as_str()).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(' '))
            }
            _ => false,
        }
    }
}
