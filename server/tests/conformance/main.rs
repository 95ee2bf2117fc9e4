//! One set of cases, run through the real server against the built-in agent and each real external agent.
//!
//! Only the model is scripted, and its request log is the oracle. See `docs/runtimes.md`.

mod agents;
mod blocking_command;
mod cases;
mod codex_schema;
mod fixture;
mod invariants;
mod isolation;
mod recording;
#[path = "../support/mod.rs"]
mod support;

use std::{env, process::ExitCode, thread};

use libtest_mimic::{Arguments, Trial};

use crate::{
    agents::{AGENTS, Agent, CODEWHALE, CODEX, Requirement},
    cases::{CASES, Case},
    fixture::{Fixture, TrafficMode},
};

fn main() -> ExitCode {
    isolation::enter_network_namespace();
    let traffic_mode = if is_flag_set("MIDTURN_RECORD") { TrafficMode::Recording } else { TrafficMode::Live };
    let live = AGENTS.iter().flat_map(|agent| {
        let cases = CASES.iter().filter(|case| (case.applies_to)(agent));
        cases.map(move |case| {
            let traffic_mode =
                if agent.name == CODEWHALE.name && case.is_deterministic { traffic_mode } else { TrafficMode::Live };
            build_trial(agent.name, agent, case, traffic_mode).with_ignored_flag(is_skipped(agent))
        })
    });
    let replayed = CASES.iter().filter(|case| case.is_deterministic && (case.applies_to)(&CODEWHALE)).map(|case| {
        build_trial("replayed", &CODEWHALE, case, TrafficMode::Replay)
            .with_ignored_flag(!recording::get_recording_path(case.name).exists())
    });
    let schema = Trial::test("codex::message_types_match_the_schema", || {
        codex_schema::message_types_match_the_schema();
        Ok(())
    });
    let trials = live.chain(replayed).chain([schema.with_ignored_flag(is_skipped(&CODEX))]);
    let mut arguments = Arguments::from_args();
    // A case spends part of its time waiting, so one thread per processor would leave processors idle.
    arguments.test_threads.get_or_insert(2 * thread::available_parallelism().map_or(1, usize::from));
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}

fn build_trial(group: &str, agent: &'static Agent, case: &'static Case, traffic_mode: TrafficMode) -> Trial {
    Trial::test(format!("{group}::{}", case.name), move || {
        if traffic_mode != TrafficMode::Replay && !agent.is_installed() {
            return Err(format!("{} is not installed. See docs/runtimes.md.", agent.name).into());
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            (case.run_case)(Fixture::start_test_case(agent, case, traffic_mode).await).await.check_invariants().await
        });
        Ok(())
    })
}

fn is_skipped(agent: &Agent) -> bool {
    agent.requirement == Requirement::OptIn || !(agent.is_installed() || is_flag_set("MIDTURN_REQUIRE_AGENTS"))
}

fn is_flag_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}
