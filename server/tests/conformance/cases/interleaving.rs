//! Seeded random sequences of commands and model replies. A seed fixes both, but not how they race.

use std::{num::NonZeroU32, time::Duration};

use fastrand::Rng;
use scripted_model::{Pace, Step};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{build_error_response, read_count_variable};
use crate::{
    fixture::Fixture,
    invariants::{check_run_rules, list_rows},
};

const COMMANDS_PER_SEED: usize = 12;
const GAPS_IN_MILLISECONDS: [u64; 8] = [0, 0, 0, 2, 10, 30, 80, 200];

pub async fn random_interleavings_keep_the_rules(mut fixture: Fixture) -> Fixture {
    fixture.send_message("SAID_first").await;
    fixture.wait_until_idle().await;
    let first_seed = read_count_variable("MIDTURN_FIRST_SEED", 0);
    for seed in (first_seed..).take(read_count_variable("MIDTURN_SEED_COUNT", 3) as usize) {
        let mut rng = Rng::with_seed(seed);
        for index in 0..COMMANDS_PER_SEED {
            // A failed check prints the markers, and therefore the seed.
            let marker = format!("SAID_seed{seed}_{index:02}");
            let replies = generate_replies(&fixture, &mut rng, &marker);
            fixture.add_script(&marker, replies);
            send_random_command(&mut fixture, &mut rng, &marker).await;
            sleep(Duration::from_millis(rng.choice(GAPS_IN_MILLISECONDS).unwrap())).await;
        }
        let mut view = fixture.wait_until_idle().await;
        while view["hold"].is_string() {
            fixture.send_command(json!({"type": "resume"})).await;
            view = fixture.wait_until_idle().await;
        }
        assert!(list_rows(&view, "queue").chain(list_rows(&view, "pending")).next().is_none(), "{view:#}");
        check_run_rules(&view);
    }
    fixture
}

fn generate_replies(fixture: &Fixture, rng: &mut Rng, marker: &str) -> Vec<Vec<Step>> {
    let pace = Pace {
        per_second: NonZeroU32::new(100).unwrap(),
        chunks: Vec::new(),
        count: rng.usize(1..30),
        timestamped: false,
    };
    let text = Step::Pace(pace);
    // The file's name is in lower case, so that it is not a marker.
    let call = (fixture.agent.build_shell_call)(&format!("touch {} && sleep 0.1", marker.to_lowercase()));
    match rng.u8(..8) {
        0 => vec![vec![build_error_response()]],
        1 => vec![vec![call], vec![build_error_response()]],
        2..=4 => vec![vec![text.clone(), call], vec![text]],
        _ => vec![vec![text]],
    }
}

async fn send_random_command(fixture: &mut Fixture, rng: &mut Rng, marker: &str) {
    let (kind, allow) = (rng.u8(..12), rng.u8(..4) > 0);
    let view = fixture.get_view().await;
    let run = &view["run"]["id"];
    let last_queued = list_rows(&view, "queue").next_back().map_or(&Value::Null, |row| &row["id"]);
    let command = match kind {
        _ if run.is_null() => json!({"type": "send", "text": marker}),
        0..=6 if view["approval"].is_object() && kind % 2 == 0 => {
            json!({"type": "approve", "request": view["approval"]["id"], "allow": allow})
        }
        0..=5 => json!({"type": "steer", "run": run, "text": marker}),
        6 => json!({"type": "send", "text": marker}),
        7 | 8 => json!({"type": "stop", "run": run}),
        9 if last_queued.is_string() => {
            // The row can have been sent meanwhile, which is refused.
            let command = json!({"type": "stop_and_send", "run": run, "message": last_queued});
            let (status, body) = fixture.server.try_send_command(&fixture.session, command).await;
            return assert!([200, 409].contains(&status), "{body}");
        }
        _ => json!({"type": "queue", "text": marker}),
    };
    fixture.send_command(command).await;
}
