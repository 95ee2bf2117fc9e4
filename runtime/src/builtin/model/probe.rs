//! Checks that a model accepts a request like that of a real turn, and replies to it.

use std::time::Duration;

use anyhow::{bail, ensure};
use futures::TryStreamExt;
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::{Delta, DeltaStream, Finish, Model, ModelError, Prompt, RemoteModel, ToolSpec, select_workaround};
use crate::settings::Provider;

const FIRST_OUTPUT_TIMEOUT: Duration = Duration::from_secs(90);
/// A reply that is still streaming this long after its first output counts as a success.
const COMPLETION_TIMEOUT: Duration = Duration::from_secs(15);

/// Sends a short prompt with a tool. Fails if the stream has an error, or ends with no output.
pub async fn probe_model(provider: &Provider, model: &str) -> anyhow::Result<()> {
    let tool = ToolSpec {
        name: "read_file".to_owned(),
        description: "Read a text file.".to_owned(),
        parameters: json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}),
    };
    let mut prompt = Prompt { tools: vec![&tool], ..Prompt::from_question("Be brief.", "Say OK.") };
    let model = RemoteModel::new(provider, model)?;
    loop {
        let Err(error) = check_reply(model.stream_reply(&prompt)).await else { return Ok(()) };
        let workaround = error.downcast_ref().and_then(|error| select_workaround(error, &prompt));
        prompt.workarounds.push(workaround.ok_or(error)?);
    }
}

async fn check_reply(mut deltas: DeltaStream) -> anyhow::Result<()> {
    let mut deadline = Instant::now() + FIRST_OUTPUT_TIMEOUT;
    let mut has_output = false;
    while let Ok(delta) = timeout_at(deadline, deltas.try_next()).await {
        match delta?.ok_or_else(ModelError::new_truncated_stream)? {
            Delta::Text(text) | Delta::Thinking(text) if !has_output && !text.trim().is_empty() => {
                has_output = true;
                deadline = Instant::now() + COMPLETION_TIMEOUT;
            }
            Delta::Finish(Finish::Complete(calls)) if !calls.is_empty() => return Ok(()),
            Delta::Finish(_) if has_output => return Ok(()),
            Delta::Finish(_) => bail!("The model's reply was empty."),
            _ => {}
        }
    }
    ensure!(has_output, "The model did not answer in time.");
    Ok(())
}
