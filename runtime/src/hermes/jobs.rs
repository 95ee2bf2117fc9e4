//! Translates Hermes's background processes. It reports an exit only if the model asked to be told of it.

use intent::ToolStatus;
use serde::Deserialize;
use serde_json::Value;

use crate::external::{
    JobExit, RpcId,
    json::{deserialize_or_default, parse_or_default},
};

/// The result of a call that started a background process.
#[derive(Default, Deserialize)]
struct ProcessStart {
    session_id: RpcId,
    pid: Option<u64>,
}

#[derive(Deserialize)]
pub struct ProcessList {
    processes: Vec<Process>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
struct Process {
    session_id: RpcId,
    status: String,
    /// Negative if a signal ended the process.
    exit_code: Option<i64>,
    output_tail: Option<String>,
}

/// Returns the id of the process that a call of the tool `name` left running, if `result` names one.
pub fn find_started_process(name: &str, result: &Value) -> Option<RpcId> {
    let ProcessStart { session_id, pid } = parse_or_default(result);
    (name == "terminal" && pid.is_some()).then_some(session_id)
}

impl ProcessList {
    pub fn find_exit(&self, id: &RpcId) -> Option<JobExit> {
        let Some(process) = self.processes.iter().find(|process| process.session_id == *id) else {
            return Some(JobExit::UNFINISHED);
        };
        let status = match process.exit_code {
            _ if process.status == "running" => return None,
            Some(0) => ToolStatus::Done,
            Some(1..) => ToolStatus::Failed,
            _ => ToolStatus::Unfinished,
        };
        Some(JobExit { status, output: process.output_tail.clone() })
    }
}
