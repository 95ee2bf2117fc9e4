//! Decodes an Ollama chat stream, by converting each line to a Chat Completions chunk.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::builtin::model::{Delta, ModelError, chat::ChatDecoder, decoder::Decoder};

#[derive(Default)]
pub struct OllamaDecoder(ChatDecoder);

#[derive(Deserialize)]
struct Line {
    #[serde(default)]
    message: Message,
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    content: String,
    thinking: String,
    tool_calls: Value,
}

impl Decoder for OllamaDecoder {
    fn decode_event(&mut self, data: &str) -> Result<Vec<Delta>, ModelError> {
        // A line with an error has no `done` field.
        let line: Line = serde_json::from_str(data).map_err(|_| ModelError::from_error_event(data))?;
        let Message { content, thinking, tool_calls } = line.message;
        let chunk = json!({
            "choices": [{
                "delta": {"content": content, "reasoning": thinking, "tool_calls": tool_calls},
                "finish_reason": line.done_reason,
            }],
            "usage": {"prompt_tokens": line.prompt_eval_count, "completion_tokens": line.eval_count},
        });
        let mut deltas = self.0.decode_event(&chunk.to_string())?;
        if line.done {
            deltas.extend(self.0.decode_end()?);
        }
        Ok(deltas)
    }

    fn decode_end(&mut self) -> Result<Vec<Delta>, ModelError> {
        Err(ModelError::new_truncated_stream())
    }
}
