//! Measures the latency that Midturn adds to each external agent, in both directions, for a preemption and for a
//! first turn. `./x bench-agents` runs it. Its arguments select tables and agents by name.

#[expect(dead_code, reason = "only the agents' configuration is used here")]
#[path = "../../tests/conformance/agents.rs"]
mod agents;
mod bare_agent;
mod first_turn;
#[path = "../../tests/conformance/isolation.rs"]
mod isolation;
mod preemption;
mod proxy;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::{env, io, num::NonZeroU32};

use eventsource_stream::Eventsource;
use futures::StreamExt;
use nix::sys::signal::Signal;
use reqwest::Method;
use scripted_model::{Pace, Script, Step, get_unix_micros};
use serde_json::{Value, json};

use crate::{
    agents::{AGENTS, Agent, CODEWHALE},
    support::{Server, Session},
};

const TURN_COUNT: usize = 9;
const WORD_COUNT: usize = 100;
const TABLES: [&str; 3] = ["relay", "preemption", "first-turn"];
const WORDS_PER_SECOND: NonZeroU32 = NonZeroU32::new(50).unwrap();

/// Each agent's name, its executable relative to the directory of pinned executables, and its arguments.
const COMMANDS: [(&str, &str, &[&str]); 6] = [
    ("codex", "codex", &["app-server"]),
    ("claude", "claude-agent-acp", &[]),
    ("opencode", "opencode", &["acp"]),
    ("hermes", "../hermes/bin/python", &["-P", "-m", "tui_gateway.entry"]),
    ("qwen", "qwen", &["--acp"]),
    ("codewhale", "codewhale", &["serve", "--http", "--host", "127.0.0.1", "--port", "0"]),
];

/// Latency samples, in microseconds.
#[derive(Default)]
struct Latencies {
    to_agent: Vec<u64>,
    to_model: Vec<u64>,
    to_listener: Vec<u64>,
}

fn main() -> io::Result<()> {
    if let [first, command @ ..] = &env::args().skip(1).collect::<Vec<_>>()[..]
        && first == "proxy"
    {
        return proxy::run_proxy(command);
    }
    isolation::enter_network_namespace();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let commands = COMMANDS.into_iter().filter(|(name, ..)| is_selected(name, &COMMANDS.map(|(name, ..)| name)));
    let agents: Vec<_> = commands.filter_map(find_installed_agent).collect();
    if is_selected("relay", &TABLES) {
        println!("| Agent | Send until the agent has it | Until its model has it | Agent's token to listener | p99 |");
        println!("|---|--:|--:|--:|--:|");
        // The proxy forwards only standard streams.
        for (agent, command_line) in agents.iter().filter(|(agent, _)| agent.name != CODEWHALE.name) {
            let mut command = vec![json!(env::current_exe()?), json!("proxy")];
            command.extend(command_line.iter().map(|argument| json!(argument)));
            let Latencies { to_agent, to_model, to_listener } =
                runtime.block_on(measure_latencies(agent, command.into()));
            print_row(agent, &[(&to_agent, 50), (&to_model, 50), (&to_listener, 50), (&to_listener, 99)]);
        }
        println!();
    }
    if is_selected("preemption", &TABLES) {
        println!("| Agent | Steer during text until the model has it | A bare cancel and prompt |");
        println!("|---|--:|--:|");
        for (agent, command_line) in agents.iter().filter(|(agent, _)| agent.is_preemptible) {
            let [through_midturn, bare] = runtime.block_on(preemption::measure_preemption(agent, command_line));
            print_row(agent, &[(&through_midturn, 50), (&bare, 50)]);
        }
        println!();
    }
    if is_selected("first-turn", &TABLES) {
        println!("| Agent | First Enter, after 3 s of typing, until the model has it | Second Enter |");
        println!("|---|--:|--:|");
        for (agent, _) in &agents {
            let [first, second] = runtime.block_on(first_turn::measure_first_turn(agent));
            print_row(agent, &[(&first, 50), (&second, 50)]);
        }
    }
    Ok(())
}

/// Whether the arguments include `name`, or none of `alternatives`.
fn is_selected(name: &str, alternatives: &[&str]) -> bool {
    env::args().any(|argument| argument == name) || !env::args().any(|argument| alternatives.contains(&&*argument))
}

fn find_installed_agent((name, program, arguments): (&str, &str, &[&str])) -> Option<(&'static Agent, Vec<String>)> {
    let agent = AGENTS.iter().find(|agent| agent.name == name && agent.is_installed())?;
    let program = agents::get_program_directory().join(program).display().to_string();
    Some((agent, [program].into_iter().chain(arguments.iter().map(|argument| (*argument).to_owned())).collect()))
}

/// Each column is a set of latencies, and the percentile to print.
fn print_row(agent: &Agent, columns: &[(&[u64], usize)]) {
    let cells: Vec<_> = columns.iter().map(|(latencies, percent)| format_percentile(latencies, *percent)).collect();
    println!("| {} | {} |", agent.name, cells.join(" | "));
}

async fn measure_latencies(agent: &Agent, command: Value) -> Latencies {
    let model = scripted_model::Server::start_on_loopback().await.unwrap();
    let home = agent.create_home(model.get_url());
    let server = home.with_config(format!("agents.{}.command = {command}", agent.runtime)).start_server().await;
    let session = server.create_session_with_options(json!({"runtime": agent.runtime})).await;
    // This turn starts the agent's process, and is not measured.
    server.send_command(&session, json!({"type": "send", "text": "Hello"})).await;
    let mut latencies = Latencies::default();
    for turn in 0..TURN_COUNT {
        measure_turn(&model, &server, &session, &format!("Question{turn}"), &mut latencies).await;
    }
    server.stop_with_signal(Signal::SIGTERM).await;
    latencies
}

async fn measure_turn(
    model: &scripted_model::Server,
    server: &Server,
    session: &Session,
    marker: &str,
    latencies: &mut Latencies,
) {
    let markers =
        Step::Pace(Pace { per_second: WORDS_PER_SECOND, chunks: Vec::new(), count: WORD_COUNT, timestamped: true });
    model.add_script(Script {
        marker: marker.to_owned(),
        replies: vec![vec![markers]],
        repeat: true,
        needs_tools: true,
    });
    let events = session.build_path(&format!("/events?after={}", server.wait_until_idle(session).await["seq"]));
    let mut events = server.build_request(Method::GET, &events).send().await.unwrap().bytes_stream().eventsource();

    let sent_at = get_unix_micros();
    server.send_command(session, json!({"type": "send", "text": format!("{marker}@{sent_at}")})).await;
    let initial_count = latencies.to_listener.len();
    while let Some(event) = events.next().await {
        let received_at = get_unix_micros();
        let entry: Value = serde_json::from_str(&event.unwrap().data).unwrap();
        if entry["event"]["run_ended"].is_object() {
            break;
        }
        let text = entry["event"]["work"]["text"].as_str().unwrap_or_default();
        latencies.to_listener.extend(proxy::find_timestamps(text).map(|(_, forwarded_at)| received_at - forwarded_at));
    }
    assert_eq!(latencies.to_listener.len() - initial_count, WORD_COUNT);

    let request = model.wait_for_request(|request| request.contains_text(marker)).await;
    let find_timestamp =
        |message: &scripted_model::Message| proxy::find_timestamps(message.text.split_once(marker)?.1).next();
    latencies.to_agent.push(request.messages.iter().find_map(find_timestamp).unwrap().1 - sent_at);
    latencies.to_model.push(request.arrived_at - sent_at);
}

fn format_percentile(micros: &[u64], percent: usize) -> String {
    let mut sorted = micros.to_vec();
    sorted.sort_unstable();
    format!("{:.1} ms", sorted[sorted.len() * percent / 100] as f64 / 1000.0)
}
