//! What runtimes need from the configuration. The server reads the file, the flags and the environment.

use std::{
    collections::BTreeMap,
    fmt,
    num::{NonZeroU32, NonZeroU64},
    path::PathBuf,
};

use intent::SteerTiming;
pub use protocol::Api;
use reqwest::Url;
use serde::Deserialize;
use tokio::sync::watch;

use crate::redactor::Redactor;
pub use crate::{mcp_config::McpServer, redactor::Secret};

/// The name of the provider that `--model-url` defines. Its model names have no provider prefix.
pub const FLAG_PROVIDER: &str = "--model-url";
const OPENAI_HOST: &str = "api.openai.com";

#[derive(Clone, Debug)]
pub struct Settings {
    pub steer_timing: SteerTiming,
    /// The maximum number of model requests in one run of the built-in agent.
    pub max_steps: NonZeroU32,
    pub default_model: Option<ModelName>,
    pub providers: BTreeMap<String, Provider>,
    pub mcp: BTreeMap<String, McpServer>,
    /// External agents: additional ones, and overrides for the known ones.
    pub agents: BTreeMap<String, Agent>,
    /// Midturn's data and config directories, which file tools may not access. The active data directory is first.
    pub private_directories: Vec<PathBuf>,
    /// Environment variables that hold Midturn's keys or token.
    pub secret_variables: Vec<String>,
    /// Files whose whole content is a secret, such as the access token's.
    pub secret_files: Vec<PathBuf>,
    /// Shared by all versions of the settings. [`Redactor::from_settings`] updates it.
    pub redactor: Redactor,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelName {
    pub provider: String,
    pub model: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    #[serde(default)]
    pub api: Api,
    /// The base URL, such as `http://127.0.0.1:8080/v1`.
    pub url: String,
    pub key: Option<Secret>,
    /// The environment variable that holds the key. The server copies it into `key`.
    pub key_env: Option<String>,
    /// The names that the model picker offers.
    #[serde(default)]
    pub models: Vec<String>,
    /// The context window in tokens. If it is `None`, the agent gets it from the provider where possible.
    pub context_window: Option<u64>,
    /// The maximum length of a reply, in tokens.
    pub max_tokens: Option<u64>,
    /// The idle timeout of a response stream.
    pub stall_seconds: Option<NonZeroU64>,
    /// Merged into every request body, for options such as `reasoning_effort` or `thinking`.
    #[serde(default)]
    pub body: serde_json::Map<String, serde_json::Value>,
    /// The body of the latest response of the `models` endpoint. Clones share it, so a run need not request it again.
    #[serde(skip)]
    pub cached_model_list: watch::Sender<Option<String>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    /// The program and its arguments. The program must implement ACP, unless the agent's name is a known one.
    pub command: Vec<String>,
    pub label: Option<String>,
    #[serde(default)]
    pub env: BTreeMap<String, Secret>,
}

impl Provider {
    /// OpenAI's current models accept tools only in the Responses API, and version 0.1.0 saved its preset as `openai`.
    pub fn resolve_api(&self) -> Api {
        let is_openai_host = |host: &str| host == OPENAI_HOST || host.ends_with(&format!(".{OPENAI_HOST}"));
        let is_openai = Url::parse(&self.url).is_ok_and(|url| url.host_str().is_some_and(is_openai_host));
        if self.api == Api::OpenAi && is_openai { Api::Responses } else { self.api }
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.provider.as_str() {
            FLAG_PROVIDER => f.write_str(&self.model),
            provider => write!(f, "{provider}:{}", self.model),
        }
    }
}

impl Settings {
    /// Parses `provider:model`, or a model of the default provider. Returns `None` for an unknown provider. A model name
    /// can contain a colon too, so such a name needs its provider unless the default provider lists it.
    pub fn parse_model_name(&self, name: &str) -> Option<ModelName> {
        if let Some((provider, model)) = name.split_once(':')
            && self.providers.contains_key(provider)
        {
            return Some(ModelName { provider: provider.to_owned(), model: model.to_owned() });
        }
        let default = self.default_model.as_ref()?;
        let is_listed = self.providers.get(&default.provider)?.models.iter().any(|listed| listed == name);
        (!name.contains(':') || name == default.model || is_listed)
            .then(|| ModelName { provider: default.provider.clone(), model: name.to_owned() })
    }

    /// Returns the model that `--model-url` and `--model` define.
    pub fn get_flag_model(&self) -> Option<&ModelName> {
        self.default_model.as_ref().filter(|default| default.provider == FLAG_PROVIDER)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            steer_timing: SteerTiming::default(),
            max_steps: const { NonZeroU32::new(200).unwrap() },
            default_model: None,
            providers: BTreeMap::new(),
            mcp: BTreeMap::new(),
            agents: BTreeMap::new(),
            private_directories: Vec::new(),
            secret_variables: Vec::new(),
            secret_files: Vec::new(),
            redactor: Redactor::default(),
        }
    }
}
