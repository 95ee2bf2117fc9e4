//! The server's configuration as the page sees it. API keys are accepted, but never returned.

use intent::{MessageMode, Mode, SteerTiming};
use serde::{Deserialize, Serialize};

/// `GET /api/setup`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    pub settings: Settings,
    pub runtimes: Vec<RuntimeInfo>,
    pub default_runtime: String,
    /// The models of the built-in agent. Empty until a model is set up.
    pub models: Vec<String>,
    pub default_model: Option<String>,
    pub default_workspace: String,
    /// The mode of a session that has none of its own.
    pub default_mode: Mode,
    pub presets: Vec<Preset>,
    #[serde(default)]
    pub providers: Vec<SavedProvider>,
    pub config_file: String,
    pub version: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub default_message_mode: MessageMode,
    pub steer_timing: SteerTiming,
}

/// `PATCH /api/settings`, answered with the new [`Setup`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SettingsChange {
    pub default_message_mode: Option<MessageMode>,
    pub steer_timing: Option<SteerTiming>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuntimeInfo {
    pub name: String,
    pub label: String,
    /// Installation instructions, if the runtime is not available.
    pub missing: Option<String>,
    /// The runtime's model is scripted, which the page must state.
    pub demo: bool,
    /// The runtime uses one of [`Setup::models`]. External agents select their own model.
    pub takes_model: bool,
    /// The runtime lists and continues the sessions that were started in a terminal.
    pub has_terminal_sessions: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// The Chat Completions API.
    #[default]
    OpenAi,
    /// The Messages API.
    Anthropic,
    /// OpenAI's Responses API.
    Responses,
}

/// A well-known provider, to fill in a [`ProviderForm`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preset {
    pub name: String,
    pub label: String,
    pub api: Api,
    pub url: String,
    /// The environment variable that usually holds the provider's key. `None` if it needs no key.
    pub key_variable: Option<String>,
    /// The server's environment defines `key_variable`.
    pub key_found: bool,
}

/// A provider in the config file. `DELETE /api/providers?name=NAME` removes it, and answers with the new [`Setup`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedProvider {
    pub name: String,
    pub api: Api,
    pub url: String,
    pub models: Vec<String>,
    pub has_key: bool,
}

/// `POST /api/providers/models` answers with the provider's model names. `POST /api/providers` asks `model` for a
/// reply, and if one comes, saves the provider, makes that model the default, and answers with the new [`Setup`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProviderForm {
    /// An empty name is derived from `url`. A name that a provider with another URL has gets a suffix, unless `replace`.
    pub name: String,
    pub api: Api,
    pub url: String,
    pub key: Option<String>,
    pub model: Option<String>,
    #[serde(default)]
    pub replace: bool,
}

/// `POST /api/pairings`: a link that logs one device in, once, for a few minutes. It does not hold the token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pairing {
    /// `GET /api/pairings/{id}` returns whether the code can still be used.
    pub id: String,
    pub url: String,
    /// Whether another device can open `url`. It cannot while the server is on loopback only.
    pub reachable: bool,
    /// A QR code of `url`: the `d` of an SVG path, on a square of `qr_size` units.
    pub qr_path: String,
    pub qr_size: usize,
}
