//! Steers, stops and restarts at random points of random replies. The provider must accept every request, and the
//! last one must hold exactly what the timeline shows.
//!
//! A seed determines the replies and the actions. How much of a reply precedes an action depends on scheduling.

use fastrand::Rng;
use intent::{MessageEnd, Row, SteerTiming};
use runtime::settings::Api;
use scripted_model::{Role, Script, Step};
use serde_json::json;

use crate::harness::{TestSession, build_read_call, build_shell_call, build_text_reply};

const SEED_COUNT: u64 = 25;
const MESSAGE_COUNT: usize = 12;

#[tokio::test]
async fn chat_completions_accepts_every_history() {
    for seed in 0..SEED_COUNT {
        run_random_session(Api::OpenAi, seed).await;
    }
}

#[tokio::test]
async fn responses_accepts_every_history() {
    for seed in 0..SEED_COUNT {
        run_random_session(Api::Responses, seed).await;
    }
}

#[tokio::test]
async fn anthropic_accepts_every_history() {
    for seed in 0..SEED_COUNT {
        run_random_session(Api::Anthropic, seed).await;
    }
}

async fn run_random_session(api: Api, seed: u64) {
    println!("seed {seed}");
    let mut session = TestSession::with_api(api).await;
    let mut rng = Rng::with_seed(seed);
    let timing = if seed.is_multiple_of(5) { SteerTiming::NextStep } else { SteerTiming::Now };
    session.update_settings(|settings| settings.steer_timing = timing);
    session.write_file("a", "A");
    let model = session.model.clone();
    for number in 0..MESSAGE_COUNT {
        let text = format!("<{number}>");
        model.add_script(Script {
            marker: text.clone(),
            replies: generate_replies(&mut rng, &text),
            repeat: true,
            ..Script::default()
        });
        match (session.state.run.is_some(), rng.u8(..8)) {
            (true, 0..5) => session.send_steer(&text),
            (is_running, choice) => {
                if choice == 7 {
                    session.restart_server();
                } else if is_running {
                    session.stop_run();
                }
                session.wait_until_idle().await;
                session.send_message(&text);
            }
        }
        // A steer that waits for the next step needs the message before it to end.
        for earlier in 0..number {
            model.open_gate(&format!("<{earlier}>"));
        }
        // The next action occurs at the gate, or after a random number of events before it.
        let target_seq = if rng.bool() { u64::MAX } else { session.state.seq.0 + rng.u64(..25) };
        session
            .drive_future_until(model.wait_for_gate(&text), |session| {
                session.state.run.is_none() || session.state.seq.0 >= target_seq
            })
            .await;
    }
    model.open_gate(&format!("<{}>", MESSAGE_COUNT - 1));
    session.wait_until_idle().await;
    session.send_message("The end");
    session.wait_until_idle().await;

    let last = model.wait_for_request(|request| request.contains_text("The end")).await;
    let sent = last.messages.iter().filter_map(|message| match message.role {
        Role::User if message.text.starts_with("[Midturn]") => None,
        Role::User | Role::Assistant | Role::Tool => Some(message.text.as_str()),
        _ => None,
    });
    assert_eq!(
        split_words(sent),
        split_words(list_retained_texts(&session).iter().map(String::as_str)),
        "{:#?}",
        session.get_transcript()
    );
}

/// Generates up to two replies with calls, one that contains `gate` at a random index, and a final text reply.
fn generate_replies(rng: &mut Rng, gate: &str) -> Vec<Vec<Step>> {
    let mut replies: Vec<_> =
        (0..rng.u8(..3)).map(|_| [generate_steps(rng), vec![build_read_call("a")]].concat()).collect();
    let mut gated = generate_steps(rng);
    if rng.u8(..4) == 0 {
        gated.push(Step::new_partial_call("shell", r#"{"command": "ec"#));
    }
    gated.insert(rng.usize(..=gated.len()), Step::new_gate(gate));
    replies.extend([gated, build_text_reply("Done. ")]);
    replies
}

fn generate_steps(rng: &mut Rng) -> Vec<Step> {
    let generate_step = |rng: &mut Rng| match rng.u8(..12) {
        0..3 => Step::new_thinking(format!("t{} ", rng.u16(..))),
        3..7 => Step::new_text(format!("w{} ", rng.u16(..))),
        7 => Step::new_text("\n"),
        8 => Step::new_call("unheard_of", json!({})),
        9 => build_shell_call("echo ran"),
        _ => build_read_call("a"),
    };
    (0..rng.u8(..6)).map(|_| generate_step(rng)).collect()
}

/// Lists the timeline's messages, results and texts that were not dropped, up to the last user message.
fn list_retained_texts(session: &TestSession) -> Vec<String> {
    let rows = session.timeline.turns.iter().flat_map(|turn| &turn.rows);
    let texts = rows.filter_map(|row| match row {
        Row::Text(block) if block.end != Some(MessageEnd::Dropped) => Some(block.text.clone()),
        Row::Tool(tool) => Some(tool.output.clone()),
        _ => row.get_message().map(|message| message.content.text.clone()),
    });
    let mut texts: Vec<_> = texts.collect();
    texts.truncate(texts.iter().position(|text| text == "The end").unwrap() + 1);
    texts
}

/// The APIs split and join text differently. A call that a restart ended is sent with one more line than is shown.
fn split_words<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let lines = texts.flat_map(str::lines).filter(|line| !line.starts_with("[The run ended before this call did."));
    lines.flat_map(str::split_whitespace).collect()
}
