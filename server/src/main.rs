//! The `midturn` binary: the command line, the web server, the journal, and one task per live session.
//!
//! Session rules are in `intent`, and the wire formats of agents are in `runtime`.

mod access;
mod cli;
mod clock;
mod config;
mod doctor;
mod http;
mod journal;
mod paths;
mod reserve;
#[cfg(test)]
mod sample;
mod serve;
mod sessions;
mod sync;

use std::{io, process::ExitCode};

use anyhow::Context;
use clap::{CommandFactory, Parser};
use nix::sys::signal::{Signal, kill};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use cli::{Cli, Command};
use paths::DataDirectory;
use reserve::DiskReserve;
use serve::Browser;

fn main() -> ExitCode {
    runtime::run_process_supervisor();
    run_cli()
}

#[tokio::main]
async fn run_cli() -> ExitCode {
    match run_command(Cli::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("midturn: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run_command(cli: Cli) -> anyhow::Result<()> {
    start_logging()?;
    match cli.command {
        None => serve::run_server(&cli.serve, Browser::Open).await?,
        Some(Command::Serve(options)) => serve::run_server(&options, Browser::Skip).await?,
        Some(Command::Doctor(config_args)) => doctor::run_checks(&config_args).await?,
        Some(Command::Backup { file, data }) => {
            let data = data.resolve_directory()?;
            journal::back_up_database(&data.get_database_path(), &data.get_runtimes_directory(), &file)?;
            println!("Copied the database to {}", file.display());
        }
        Some(Command::Token { rotate, data }) => println!("{}", resolve_token(&data.resolve_directory()?, rotate)?),
        Some(Command::Completions { shell }) => {
            clap_complete::generate(shell, &mut Cli::command(), "midturn", &mut io::stdout());
        }
    }
    Ok(())
}

fn resolve_token(data: &DataDirectory, rotate: bool) -> anyhow::Result<String> {
    if !rotate {
        return config::read_env_variable(config::TOKEN_VARIABLE)
            .map_or_else(|| access::load_or_create_token(&data.get_token_path()), Ok);
    }
    DiskReserve::new(&data.0).release_if_disk_is_full();
    let token = access::create_token_file(&data.get_token_path())?;
    let database = data.get_database_path();
    // The logins are deleted here too, because no server may be running to receive the signal.
    let deleted = database.exists().then(|| journal::delete_all_logins(&database));
    data.find_server_pid().map(|server| kill(server, Signal::SIGUSR1)).transpose()?;
    match deleted {
        Some(result) => result.with_context(|| format!("Cannot delete the logins in {}", database.display()))?,
        None => eprintln!(
            "No device was logged out: {} has no server's data. Pass the server's --data-dir.",
            data.0.display()
        ),
    }
    if config::read_env_variable(config::TOKEN_VARIABLE).is_some() {
        eprintln!("{} is set: change it too, or the next start will use the old token.", config::TOKEN_VARIABLE);
    }
    Ok(token)
}

/// Libraries log at most warnings, whatever `MIDTURN_LOG` is, because their debug logs can contain API keys.
fn start_logging() -> anyhow::Result<()> {
    let level = config::read_env_variable("MIDTURN_LOG").map_or(Ok(Level::INFO), |level| level.parse());
    let level = level.map_err(|_| anyhow::anyhow!("MIDTURN_LOG must be error, warn, info or debug"))?;
    let targets =
        Targets::new().with_targets([("midturn", level), ("runtime", level)]).with_default(level.min(Level::WARN));
    Ok(tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(io::stderr))
        .with(targets)
        .try_init()?)
}
