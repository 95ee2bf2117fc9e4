//! The replies of the demo's model. Its calls are fixed: user input is only quoted in its text.

use std::sync::OnceLock;

use intent::ToolStatus;
use serde_json::{Value, json};

use crate::builtin::model::{Input, NOTE_PREFIX, Prompt, RequestedCall, Turn};

const FIXTURE: &str = "def server():
    \"\"\"Starts the app for one test.\"\"\"
    port = 8080
    return start_app(port)
";
const TEST: &str = "from fixture import server

def test_login():
    with server() as app:
        assert app.login(\"ada\", retries=3).ok
";
pub const FILES: [(&str, &str); 2] = [("fixture.py", FIXTURE), ("test_login.py", TEST)];

const SLOW_COMMAND: &str = "for run in 1 2 3 4 5 6; do sleep 1; echo \"pretend test run $run of 6: ok\"; done";
const MAX_QUOTE_BYTES: usize = 120;

const FINAL_ANSWER: &str = "In this made-up project, the login test was flaky because every test shared one port. \
The fixture now asks the system for a free one:

```python
def server():
    port = free_port()
    return start_app(port)
```

That was a **demo**: the words were scripted, but the agent and its tools were real. Send another message, and while \
I work, try these:

| Control | What it does |
|---|---|
| Queue | Waits, then goes as the next turn |
| Steer | Reaches me now, in the same run |
| Stop | Ends the run and keeps your queue |

To work on your own code, set up a model in Settings.";

/// The model of one run.
#[derive(Default)]
pub struct ScriptedModel {
    /// The number of turns in the run's first prompt.
    initial_turn_count: OnceLock<usize>,
}

pub struct ScriptedReply {
    pub thinking: &'static str,
    pub text: String,
    pub call: Option<RequestedCall>,
}

impl ScriptedModel {
    /// Selects the step by the number of executed calls, so a step that a steer interrupted is repeated.
    pub fn get_next_reply(&self, prompt: &Prompt) -> ScriptedReply {
        let run_turns =
            prompt.turns.get(*self.initial_turn_count.get_or_init(|| prompt.turns.len())..).unwrap_or_default();
        let calls =
            run_turns.iter().flat_map(|turn| if let Turn::Assistant(reply) = turn { &reply.calls[..] } else { &[] });
        let completed_step_count = calls.filter(|call| call.status != Some(ToolStatus::Skipped)).count();
        let reply = build_step(completed_step_count);
        match run_turns.last().and_then(quote_steer) {
            Some(steer) => {
                let acknowledgement =
                    format!("You steered me: “{steer}”. A real model would change course here. I follow a script.");
                ScriptedReply { thinking: "", text: format!("{acknowledgement}\n\n{}", reply.text), ..reply }
            }
            None => reply,
        }
    }
}

fn build_step(index: usize) -> ScriptedReply {
    let (thinking, text, call) = match index {
        0 => (
            "Whatever was typed, I have one story to tell: a login test that fails now and then. \
             The test itself is the place to start.",
            "This is a demo with a scripted model, in a scratch folder. I will fix a flaky test, slowly, so that you \
             can type while I work. First, the test.",
            Some(("read_file", json!({"path": "test_login.py"}))),
        ),
        1 => (
            "",
            "The retries look suspicious, but they would only hide a fault and not cause one. \
             I want to see which port the server gets.",
            Some(("read_file", json!({"path": "fixture.py"}))),
        ),
        2 => (
            "A fixed port means that two tests at once would fight over it. That fits a failure that comes and goes.",
            "Every test uses the same port. I will give each one its own.",
            Some(("edit_file", json!({"path": "fixture.py", "old_text": "8080", "new_text": "free_port()"}))),
        ),
        3 => (
            "",
            "Now a slow command. Steer me while it runs, and it moves to the background so that I can answer at once.",
            Some(("shell", json!({"command": SLOW_COMMAND}))),
        ),
        _ => ("", FINAL_ANSWER, None),
    };
    let call = call.map(|(name, arguments): (&str, Value)| RequestedCall {
        name: name.to_owned(),
        arguments: arguments.to_string(),
        ..RequestedCall::default()
    });
    ScriptedReply { thinking, text: text.to_owned(), call }
}

/// If `turn` is a steer, returns the start of its text on one line.
fn quote_steer(turn: &Turn) -> Option<String> {
    let Turn::User(inputs) = turn else { return None };
    let Some(Input::Text(text)) = inputs.last() else { return Some("an image".to_owned()) };
    let start = &text[..text.floor_char_boundary(MAX_QUOTE_BYTES)];
    (!text.starts_with(NOTE_PREFIX)).then(|| start.split_whitespace().collect::<Vec<_>>().join(" "))
}
