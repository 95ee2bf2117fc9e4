//! Detects two mistakes that a model does not notice: a loop of failing calls, and a call written as text. The model is
//! told what to change, and the run ends if it continues.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::LazyLock,
};

use intent::{NoticeKind, Outcome, RunResult, ToolStatus};
use regex::Regex;
use serde_json::Value;

use super::{
    conversation::{AgentRecord, Item, Reply},
    model::ToolSpec,
    session_io::SessionIo,
};

const LOOP_WARNING_REPEATS: usize = 3;
const MAX_LOOP_REPEATS: usize = 10;
/// The largest number of steps in one iteration of a loop.
const MAX_LOOP_PERIOD: usize = 3;
const MAX_TEXT_CALL_NOTES: usize = 2;

/// Captures the tool's name after the call markup of Qwen, Llama, Mistral, GLM, DeepSeek, Kimi or Claude.
static TEXT_CALL_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let markup =
        r"<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]|invoke name=|tool▁sep｜>|<\|tool_call_begin\|>";
    Regex::new(&format!(r#"(?:{markup})[\s\[{{"]*(?:name"\s*:\s*"|<function=|functions\.)?([\w-]+)"#))
        .expect("the pattern is fixed")
});

/// The state since the user's last message.
#[derive(Default)]
pub struct MistakeDetector {
    steps: Vec<Step>,
    text_call_count: usize,
}

#[derive(PartialEq, Eq)]
struct Step {
    /// Covers the names and arguments of the calls, but not their results, which can contain a time.
    calls_hash: u64,
    failed_tool: Option<String>,
}

impl MistakeDetector {
    /// Examines the last reply, whose calls have been executed.
    pub async fn check_calls(&mut self, io: &mut SessionIo) -> Result<(), RunResult> {
        self.steps.extend(get_last_reply(io).map(Step::from_reply));
        let Some((tool, repeat_count)) = self.find_loop() else { return Ok(()) };
        let problem = format!("The same {tool} call has failed {repeat_count} times");
        if repeat_count >= MAX_LOOP_REPEATS {
            return Err(RunResult::with_detail(Outcome::Error, format!("{problem}, so the run was ended.")));
        }
        if repeat_count == LOOP_WARNING_REPEATS {
            let note = format!("{problem}. Read its error, then change the call, try another way, or tell the user.");
            io.send_record(&AgentRecord::Note(note)).await;
            io.send_notice(NoticeKind::Warning, format!("{problem}. The model is told to change it.")).await;
        }
        Ok(())
    }

    /// Returns whether the last reply, which has no calls, is an answer. A call in the text is never executed, because
    /// the model may only be quoting it.
    pub async fn check_answer(&mut self, io: &mut SessionIo, tools: &[&ToolSpec]) -> Result<bool, RunResult> {
        let names = get_last_reply(io).map_or_default(|reply| list_text_calls(&reply.get_text()));
        let Some(tool) = names.iter().find(|name| tools.iter().any(|tool| tool.name == **name)) else {
            return Ok(true);
        };
        let problem = format!("The model wrote a {tool} call as text, so it was not run.");
        self.text_call_count += 1;
        if self.text_call_count > MAX_TEXT_CALL_NOTES {
            let advice = "Turn on the server's tool call parser for this model, or choose another model.";
            return Err(RunResult::with_detail(Outcome::Error, format!("{problem} {advice}")));
        }
        let note = format!(
            "Your {tool} call was not run, because it was in the text of your message. Make it again as a function \
             call. If it was only an example, give your answer again with the example in backticks."
        );
        io.send_record(&AgentRecord::Note(note)).await;
        io.send_notice(NoticeKind::Warning, format!("{problem} It is asked to call again.")).await;
        Ok(false)
    }

    /// If the last step failed, returns its tool, and how often the steps that end with it have repeated.
    fn find_loop(&self) -> Option<(&str, usize)> {
        let count_repeats = |period| {
            let last_iteration = self.steps.rchunks(period).next();
            self.steps.rchunks(period).take_while(|iteration| Some(*iteration) == last_iteration).count()
        };
        Some((self.steps.last()?.failed_tool.as_deref()?, (1..=MAX_LOOP_PERIOD).map(count_repeats).max()?))
    }
}

impl Step {
    fn from_reply(reply: &Reply) -> Self {
        let mut hasher = DefaultHasher::new();
        for call in &reply.calls {
            (&call.name, call.input.get()).hash(&mut hasher);
        }
        let failed_call =
            reply.calls.iter().find(|call| matches!(call.status, Some(ToolStatus::Failed | ToolStatus::Blocked)));
        Self { calls_hash: hasher.finish(), failed_tool: failed_call.map(|call| call.name.clone()) }
    }
}

fn get_last_reply(io: &SessionIo) -> Option<&Reply> {
    io.get_conversation().get_items().last().and_then(Item::as_reply)
}

/// Lists the names in call markup outside code spans, or that of a call which is all of `text` as JSON.
fn list_text_calls(text: &str) -> Vec<String> {
    let unfenced = text.trim().trim_prefix("```").trim_prefix("json").trim_suffix("```");
    if let Ok(Value::Object(call)) = serde_json::from_str(unfenced)
        && (call.contains_key("arguments") || call.contains_key("parameters"))
    {
        return Vec::from_iter(call.get("name").and_then(Value::as_str).map(str::to_owned));
    }
    // Most answers have no markup, and then the pattern is never compiled.
    let prose = text.split('`').step_by(2).filter(|prose| prose.contains('<') || prose.contains("[TOOL_CALLS]"));
    prose.flat_map(|prose| TEXT_CALL_PATTERN.captures_iter(prose)).map(|captures| captures[1].to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn call_markup_is_recognized_outside_code_spans() {
        let calls = [
            "I will look.\n<tool_call>\n{\"name\": \"shell\", \"arguments\": {}}\n</tool_call>",
            "<tool_call>\n<function=shell>\n<parameter=command>ls</parameter>",
            "<tool_call>shell\n<arg_key>command</arg_key>",
            "<function=shell>{}</function>",
            "[TOOL_CALLS]shell[ARGS]{}",
            "[TOOL_CALLS] [{\"name\": \"shell\"}]",
            "<invoke name=\"shell\">",
            "<|tool_call_begin|>functions.shell:0",
            "```json\n{\"name\": \"shell\", \"parameters\": {}}\n```",
        ];
        for text in calls {
            assert_eq!(list_text_calls(text), ["shell"], "{text}");
        }
        for text in ["Qwen writes `<function=shell>`.", "```\n<tool_call>shell\n```", "{\"name\": \"shell\"}", "a < b"]
        {
            assert!(list_text_calls(text).is_empty(), "{text}");
        }
    }
}
