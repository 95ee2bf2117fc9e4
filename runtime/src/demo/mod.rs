//! A runtime that needs no configured model: the built-in agent with a scripted model, in a temporary directory.

mod script;

use std::{fs, sync::Arc, time::Duration};

use anyhow::Context;
use futures::{StreamExt, stream};
use tempfile::TempDir;
use tokio::time::sleep;

use crate::{
    Runtime, RuntimeChannel, SessionContext, Settings,
    builtin::{
        Builtin, Profile,
        model::{Delta, DeltaStream, Finish, Model, Prompt},
    },
};

/// Slow enough for the user to read the text and send a steer while it streams.
const WORD_INTERVAL: Duration = Duration::from_millis(70);

pub(crate) struct Demo(pub SessionContext);

impl Runtime for Demo {
    async fn serve_session(self, channel: RuntimeChannel) -> anyhow::Result<()> {
        let directory = TempDir::with_prefix("midturn-demo-").context("The demo could not make its scratch folder")?;
        let session = SessionContext { workspace: directory.path().to_owned(), ..self.0 };
        Builtin { session, profile: DemoProfile { directory } }.serve_session(channel).await
    }
}

struct DemoProfile {
    directory: TempDir,
}

impl Profile for DemoProfile {
    /// The script's calls are fixed, and access only the temporary directory.
    const REQUIRES_PERMISSION: bool = false;

    /// Omits the user's providers and MCP servers.
    fn adjust_settings(&self, configured: Arc<Settings>) -> Arc<Settings> {
        Arc::new(Settings {
            steer_timing: configured.steer_timing,
            secret_variables: configured.secret_variables.clone(),
            redactor: configured.redactor.clone(),
            ..Settings::default()
        })
    }

    /// Also restores the sample files, because every run executes the same script.
    fn create_model(&self, _: &Settings, _: Option<&str>, _: &str) -> anyhow::Result<Box<dyn Model>> {
        for (name, text) in script::FILES {
            fs::write(self.directory.path().join(name), text).context("The demo could not write its sample files")?;
        }
        Ok(Box::new(script::ScriptedModel::default()))
    }
}

impl Model for script::ScriptedModel {
    fn get_name(&self) -> &str {
        "demo"
    }

    fn stream_reply(&self, prompt: &Prompt) -> DeltaStream {
        let script::ScriptedReply { thinking, text, call } = self.get_next_reply(prompt);
        let split_words = |text: &str| text.split_inclusive(' ').map(str::to_owned).collect::<Vec<_>>().into_iter();
        let text_deltas = split_words(thinking).map(Delta::Thinking).chain(split_words(&text).map(Delta::Text));
        let deltas = text_deltas.chain([Delta::Finish(Finish::Complete(Vec::from_iter(call)))]);
        let delayed = stream::iter(deltas).then(async |delta| {
            sleep(WORD_INTERVAL).await;
            Ok(delta)
        });
        delayed.boxed()
    }
}
