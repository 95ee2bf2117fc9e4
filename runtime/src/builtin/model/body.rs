//! Assembles a request body. The provider's `body` overrides the API's options, and the session's effort overrides both.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Prompt, anthropic, chat, responses};
use crate::settings::{Api, Provider};

/// `conversation` borrows its text, which can be large, instead of copying it into `options`.
#[derive(Serialize)]
struct Body<T> {
    #[serde(flatten)]
    options: Value,
    #[serde(flatten)]
    conversation: T,
}

pub fn encode_body(api: Api, provider: &Provider, model: &str, prompt: &Prompt) -> Vec<u8> {
    let mut options = json!({"model": model, "stream": true});
    match api {
        Api::OpenAi => chat::add_options(&mut options, provider),
        Api::Responses => responses::add_options(&mut options, provider, prompt),
        Api::Anthropic => anthropic::add_options(&mut options, provider, model, prompt),
    }
    for (name, value) in &provider.body {
        let path = if api == Api::Responses { responses::find_option_path(name) } else { None };
        set_option(&mut options, path.unwrap_or(&[name]), value.clone());
    }
    if let Some(effort) = prompt.effort.as_deref() {
        let path: &[&str] = match api {
            // OpenRouter rejects a request with conflicting values in its two fields.
            Api::OpenAi if options["reasoning"].is_object() => &["reasoning", "effort"],
            Api::OpenAi => &["reasoning_effort"],
            Api::Responses => &["reasoning", "effort"],
            Api::Anthropic => &["output_config", "effort"],
        };
        set_option(&mut options, path, effort.into());
    }
    let json = match api {
        Api::OpenAi => serde_json::to_vec(&Body { options, conversation: chat::encode_prompt(prompt, model) }),
        Api::Responses => serde_json::to_vec(&Body { options, conversation: responses::encode_prompt(prompt) }),
        Api::Anthropic => serde_json::to_vec(&Body { options, conversation: anthropic::encode_prompt(prompt) }),
    };
    json.expect("every map in the body has string keys")
}

/// Replaces any value on `path` that is not an object.
fn set_option(mut options: &mut Value, path: &[&str], value: Value) {
    for name in path {
        if !options.is_object() {
            *options = json!({});
        }
        options = &mut options[name];
    }
    *options = value;
}
