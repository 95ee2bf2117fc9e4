//! The permission request for each operation of a tool.

use intent::{CallId, Diff, Grant, GrantOffer, PermissionRequest};

use crate::{builtin::script_grants::build_grant_offer, sandbox::Violation};

pub enum Operation<'a> {
    /// A script that runs with no sandbox, in a mode that uses none.
    Script(&'a str),
    SandboxedScript(&'a str),
    /// A script that runs with no sandbox, in a mode that uses one.
    UnsandboxedScript(&'a str, UnsandboxedReason<'a>),
    FileWrite {
        diff: Diff,
        /// A sandboxed command could not write this file.
        is_protected: bool,
    },
    /// Reading the file at this path, which holds credentials.
    FileRead(String),
    /// The text has the tool's name and its arguments.
    McpCall(String),
}

pub enum UnsandboxedReason<'a> {
    RequestedByModel,
    Blocked(&'a Violation),
    SandboxUnavailable(&'a anyhow::Error),
}

impl Operation<'_> {
    pub fn into_request(self, call: &CallId) -> PermissionRequest {
        let build_request = |title: &str, detail: &str, grant| PermissionRequest {
            call: Some(call.clone()),
            title: title.to_owned(),
            detail: detail.to_owned(),
            diffs: Vec::new(),
            confined: false,
            grant,
        };
        match self {
            Self::Script(script) => build_request("Run this command?", script, build_grant_offer(script, false)),
            Self::SandboxedScript(script) => PermissionRequest {
                confined: true,
                ..build_request("Run this command in the sandbox?", script, GrantOffer::None)
            },
            Self::UnsandboxedScript(script, reason) => {
                build_request(&reason.format_question(), script, build_grant_offer(script, true))
            }
            Self::FileWrite { diff, is_protected } => {
                let title = match is_protected {
                    true => "Allow changes to this file? The sandbox protects it.",
                    false => "Allow changes to this file?",
                };
                let request =
                    build_request(title, &diff.path, GrantOffer::Session(Grant::FileWrite(diff.path.clone())));
                PermissionRequest { diffs: vec![diff], confined: !is_protected, ..request }
            }
            Self::FileRead(path) => {
                let grant = GrantOffer::Session(Grant::FileRead(path.clone()));
                build_request("Send this file to the model? It may hold secrets.", &path, grant)
            }
            Self::McpCall(text) => {
                build_request("Call this MCP tool?", &text, GrantOffer::Session(Grant::McpCall(text.clone())))
            }
        }
    }
}

impl UnsandboxedReason<'_> {
    fn format_question(&self) -> String {
        match self {
            Self::RequestedByModel => "Run this command outside the sandbox?".to_owned(),
            Self::Blocked(violation) => {
                format!("The sandbox blocked {}. Run this command again outside it?", violation.operation)
            }
            Self::SandboxUnavailable(error) => {
                format!("No sandbox is available: {error:#}. Run this command without one?")
            }
        }
    }
}
