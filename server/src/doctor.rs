//! `midturn doctor`: checks each dependency of the server, and prints the results.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use futures::{StreamExt, future::BoxFuture, stream::BoxStream};
use intent::{AttachmentId, Effect, Event, Input, RunId, RuntimeEvent, Steering};
use runtime::settings::ModelName;
use tokio::time::timeout;
use uuid::Uuid;

use crate::{cli::ConfigArgs, config::Config, journal};

const START_TIMEOUT: Duration = Duration::from_secs(60);

pub async fn run_checks(config_args: &ConfigArgs) -> anyhow::Result<()> {
    let mut failed = BTreeSet::new();
    let mut print_result = |subject: &str, result: anyhow::Result<String>| match result {
        Ok(summary) => println!("ok      {subject}: {summary}"),
        Err(error) => {
            println!("FAILED  {subject}: {error:#}");
            failed.insert(subject.to_owned());
        }
    };

    let database = config_args.data.resolve_directory()?.get_database_path();
    match database.exists() {
        true => print_result(
            "Database",
            journal::check_database(&database).map(|()| format!("{} is sound", database.display())),
        ),
        false => println!("absent  Database: the first start makes {}", database.display()),
    }
    match config_args.load_config() {
        Err(error) => print_result("Configuration", Err(error)),
        Ok(config) => {
            print_result("Configuration", Ok(config.build_setup().config_file));
            let current = config.get_current();
            match runtime::check_sandbox(current.workspace.as_ref(), &current.runtime).await {
                Ok(description) => print_result("Sandbox", Ok(description)),
                Err(error) => println!("absent  Sandbox: {error:#}. Auto will ask before each command."),
            }
            for agent in config.build_setup().runtimes.into_iter().filter(|agent| !agent.demo) {
                match agent.missing {
                    Some(install_hint) => println!("absent  {}: {install_hint}", agent.label),
                    None if agent.takes_model => print_result("Model", check_model(&config).await),
                    None => print_result(&agent.label, check_agent(&config, &agent.name).await),
                }
            }
        }
    }
    ensure!(failed.is_empty(), "These checks failed: {}", Vec::from_iter(failed).join(", "));
    Ok(())
}

async fn check_model(config: &Config) -> anyhow::Result<String> {
    let current = config.get_current();
    let ModelName { provider, model } = current.runtime.default_model.as_ref().context("No model is set up.")?;
    runtime::probe_model(&current.runtime.providers[provider], model).await?;
    Ok(format!("{model} answers"))
}

/// Starts the agent and waits until it is ready, without starting a turn.
async fn check_agent(config: &Config, name: &str) -> anyhow::Result<String> {
    let state_directory = tempfile::tempdir()?;
    let workspace = config.get_current().workspace.clone().into();
    let settings = config.watch_runtime_settings();
    let mut agent = runtime::start_runtime(
        name,
        runtime::SessionContext {
            workspace,
            state_directory: state_directory.path().to_owned(),
            settings,
            resume_token: None,
            mode: intent::Mode::default(),
            choices: runtime::AgentChoices::default(),
            store: Arc::new(EmptyStore),
        },
    )?;
    agent.send_effects(vec![Effect::Prepare { run: RunId(Uuid::new_v4()) }]);
    let steering =
        timeout(START_TIMEOUT, wait_until_ready(&mut agent)).await.context("It did not start within a minute");
    agent.shut_down_runtime().await;
    Ok(match steering?? {
        Steering::Unsupported(reason) => format!("starts, and cannot be steered: {reason}"),
        Steering::Immediate | Steering::AtNextStep => "starts, and can be steered".to_owned(),
    })
}

async fn wait_until_ready(agent: &mut runtime::RuntimeHandle) -> anyhow::Result<Steering> {
    loop {
        for input in agent.receive_events().await {
            match input {
                Input::Runtime(_, RuntimeEvent::Ready(capabilities)) => return Ok(capabilities.steering),
                Input::Runtime(_, RuntimeEvent::Ended(result)) => {
                    bail!(result.detail.unwrap_or_else(|| result.outcome.to_string()))
                }
                Input::RuntimeDied(cause) | Input::RuntimeRefused(cause) => bail!(cause),
                _ => {}
            }
        }
    }
}

/// The store of a session with no events and no attachments.
struct EmptyStore;

impl runtime::SessionStore for EmptyStore {
    fn stream_history(&self) -> BoxStream<'_, anyhow::Result<Vec<Event>>> {
        futures::stream::empty().boxed()
    }

    fn read_attachment(&self, _: AttachmentId) -> BoxFuture<'_, anyhow::Result<Vec<u8>>> {
        Box::pin(async { bail!("This session has no attachments.") })
    }
}
