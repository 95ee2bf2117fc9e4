//! Presets for common model providers.

use runtime::settings::Api;

pub struct Preset {
    pub name: &'static str,
    pub label: &'static str,
    pub api: Api,
    pub url: &'static str,
    pub key_variable: Option<&'static str>,
}

const fn define_hosted_preset(
    name: &'static str,
    label: &'static str,
    url: &'static str,
    variable: &'static str,
) -> Preset {
    Preset { key_variable: Some(variable), ..define_local_preset(name, label, url) }
}

const fn define_local_preset(name: &'static str, label: &'static str, url: &'static str) -> Preset {
    Preset { name, label, api: Api::OpenAi, url, key_variable: None }
}

pub const PRESETS: &[Preset] = &[
    Preset {
        api: Api::Responses,
        ..define_hosted_preset("openai", "OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY")
    },
    Preset {
        api: Api::Anthropic,
        ..define_hosted_preset("anthropic", "Anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY")
    },
    define_hosted_preset("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    define_hosted_preset("deepseek", "DeepSeek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    define_local_preset("ollama", "Ollama", "http://127.0.0.1:11434/v1"),
    define_local_preset("llama-cpp", "llama.cpp", "http://127.0.0.1:8080/v1"),
    define_local_preset("vllm", "vLLM", "http://127.0.0.1:8000/v1"),
];

/// Matches by origin, so that a provider's key is never sent to another host.
pub fn find_default_key_variable(url: &str) -> Option<&'static str> {
    let parse_origin = |url: &str| url::Url::parse(url).ok().map(|url| url.origin());
    PRESETS.iter().find(|preset| parse_origin(preset.url) == parse_origin(url))?.key_variable
}
