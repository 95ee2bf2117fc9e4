//! The input of a model request, independent of the API.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;

use crate::builtin::conversation::{Reply, RequestWorkaround};

/// The prefix of a user-role message that Midturn generated.
pub const NOTE_PREFIX: &str = "[Midturn]";

#[derive(Default)]
pub struct Prompt<'a> {
    pub instructions: &'a str,
    pub tools: Vec<&'a ToolSpec>,
    pub turns: Vec<Turn<'a>>,
    /// Those that modify `turns` have already been applied.
    pub workarounds: Vec<RequestWorkaround>,
    /// `None` leaves the reasoning effort to the provider's `body` or default.
    pub effort: Option<String>,
    /// The largest `max_tokens` that the model accepts, if its provider lists it.
    pub max_output_tokens: Option<u64>,
}

pub enum Turn<'a> {
    User(Vec<Input<'a>>),
    /// A reply, including the results of its calls.
    Assistant(Cow<'a, Reply>),
}

pub enum Input<'a> {
    Text(Cow<'a, str>),
    Image(&'a Image),
}

pub struct Image {
    pub name: String,
    pub media_type: String,
    pub base64: String,
}

#[derive(Clone, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON schema of the arguments.
    pub parameters: Value,
}

impl<'a> Prompt<'a> {
    /// Builds a prompt with one user message and no tools.
    pub fn from_question(instructions: &'a str, question: &'a str) -> Self {
        let turns = vec![Turn::User(vec![Input::Text(question.into())])];
        Self { instructions, turns, ..Self::default() }
    }

    pub fn has_workaround(&self, workaround: RequestWorkaround) -> bool {
        self.workarounds.contains(&workaround)
    }

    /// Returns the turns after the last reply, which the provider has not yet accepted.
    pub fn get_new_turns(&self) -> &[Turn<'a>] {
        self.turns.rsplit(|turn| matches!(turn, Turn::Assistant(_))).next().unwrap_or_default()
    }
}

impl Image {
    pub fn to_data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

impl Turn<'_> {
    /// Whether a provider that requires alternating roles accepts a user message after this turn.
    pub fn can_precede_user_turn(&self) -> bool {
        matches!(self, Self::Assistant(reply) if reply.calls.is_empty())
    }
}

pub fn count_image_bytes(turns: &[Turn]) -> usize {
    list_inputs(turns).map(|input| if let Input::Image(image) = input { image.base64.len() } else { 0 }).sum()
}

pub fn count_text_bytes(turns: &[Turn]) -> usize {
    let input_sizes = list_inputs(turns).map(|input| if let Input::Text(text) = input { text.len() } else { 0 });
    let reply_sizes = turns.iter().map(|turn| if let Turn::Assistant(reply) = turn { reply.count_bytes() } else { 0 });
    input_sizes.chain(reply_sizes).sum()
}

fn list_inputs<'a>(turns: &'a [Turn<'a>]) -> impl Iterator<Item = &'a Input<'a>> {
    turns.iter().flat_map(|turn| if let Turn::User(inputs) = turn { &inputs[..] } else { &[] })
}
