//! Merges the config file, the flags and the environment. Flags take precedence.

use std::{collections::BTreeMap, env, path::PathBuf, sync::Arc, time::Duration};

use super::approve::Approve;
use intent::MessageMode;
use runtime::{
    Redactor,
    settings::{FLAG_PROVIDER, ModelName, Provider, Secret, Settings},
};

use super::{
    file::ConfigSource,
    key_binding::KeyBinding,
    presets::{PRESETS, find_default_key_variable},
};

pub const KEY_VARIABLE: &str = "MIDTURN_API_KEY";
pub const TOKEN_VARIABLE: &str = "MIDTURN_TOKEN";
const DEFAULT_IDLE_SECONDS: u32 = 300;

#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub model_url: Option<String>,
    pub model: Option<String>,
    pub approve: Option<Approve>,
    pub workspace: String,
    pub private_directories: Vec<PathBuf>,
    pub token_files: Vec<PathBuf>,
    pub key_binding_file: Option<PathBuf>,
}

pub struct ResolvedConfig {
    pub runtime: Arc<Settings>,
    pub default_message_mode: MessageMode,
    pub default_mode: intent::Mode,
    pub default_runtime: String,
    pub workspace: String,
    /// How long an idle session keeps its runtime.
    pub idle_timeout: Duration,
    /// The provider of the file's `model`, which a flag can override.
    pub(super) file_default_provider: Option<String>,
    /// The provider that has the key in [`KEY_VARIABLE`] without naming it in `key_env`.
    pub(super) key_variable_owner: Option<String>,
    /// Set if the key in [`KEY_VARIABLE`] has a provider and no stored binding.
    pub(super) new_key_binding: Option<KeyBinding>,
}

impl ResolvedConfig {
    pub fn new(source: &ConfigSource, flags: &Flags, redactor: Redactor) -> anyhow::Result<Self> {
        let mut file = source.parse_config()?;
        for (name, provider) in &file.providers {
            check_url(&provider.url)
                .map_err(|message| source.build_error_at_key(&["providers", name, "url"], &message))?;
        }
        let file_default = file.model.as_ref().and_then(|name| parse_model_name(name, file.providers.keys().collect()));
        let default_model = match (&flags.model_url, flags.model.as_ref().or(file.model.as_ref())) {
            (Some(url), Some(model)) => {
                file.providers.insert(FLAG_PROVIDER.to_owned(), Provider { url: url.clone(), ..Provider::default() });
                Some(ModelName { provider: FLAG_PROVIDER.to_owned(), model: model.clone() })
            }
            (None, Some(name)) => Some(parse_model_name(name, file.providers.keys().collect()).ok_or_else(|| {
                let message = format!("the model \"{name}\" must be PROVIDER:MODEL, with a [providers.PROVIDER] table");
                source.build_error_at_key(&["model"], &message)
            })?),
            (_, None) => None,
        };

        let mut secret_variables = vec![KEY_VARIABLE.to_owned(), TOKEN_VARIABLE.to_owned()];
        secret_variables.extend(PRESETS.iter().filter_map(|preset| preset.key_variable).map(str::to_owned));
        let key = read_env_variable(KEY_VARIABLE);
        let binding = key.as_ref().and_then(|key| KeyBinding::read_file(flags.key_binding_file.as_ref()?, key));
        let key_variable_owner = key
            .as_ref()
            .and(default_model.as_ref())
            .and_then(|default| find_key_variable_owner(&default.provider, &file.providers, binding.as_ref()));
        let keyed_provider = key_variable_owner.as_ref().map(|name| &file.providers[name]);
        let keyed_provider = keyed_provider.or(file.providers.values().find(|provider| claims_key_variable(provider)));
        let new_key_binding = match (key, binding, keyed_provider) {
            (Some(key), None, Some(provider)) => Some(KeyBinding::new(&key, &provider.url)),
            _ => None,
        };
        for (name, provider) in &mut file.providers {
            secret_variables.extend(provider.key_env.clone());
            find_key(provider, key_variable_owner.as_ref() == Some(name));
        }
        let runtime = Settings {
            steer_timing: file.steer_timing,
            max_steps: file.max_steps.unwrap_or(Settings::default().max_steps),
            default_model,
            providers: file.providers,
            mcp: file.mcp,
            agents: file.agents,
            private_directories: flags.private_directories.clone(),
            secret_variables,
            secret_files: flags.token_files.clone(),
            redactor,
        };
        // Runs in progress share the redactor, and must recognize a new key at once.
        Redactor::from_settings(&runtime);

        let fallback_runtime = if runtime.default_model.is_some() { runtime::BUILTIN } else { runtime::DEMO };
        let configured_runtime = file.default_runtime.filter(|_| flags.model_url.is_none());
        if let Some(Err(message)) = configured_runtime.as_deref().map(|name| check_runtime(name, &runtime)) {
            return Err(source.build_error_at_key(&["default_runtime"], &message));
        }
        Ok(Self {
            runtime: Arc::new(runtime),
            default_mode: flags.approve.unwrap_or(file.approve).into(),
            default_message_mode: file.default_message_mode,
            default_runtime: configured_runtime.unwrap_or_else(|| fallback_runtime.to_owned()),
            workspace: flags.workspace.clone(),
            idle_timeout: Duration::from_secs(file.idle_seconds.unwrap_or(DEFAULT_IDLE_SECONDS).into()),
            file_default_provider: file_default.map(|default| default.provider),
            key_variable_owner,
            new_key_binding,
        })
    }

    pub fn get_default_model(&self) -> Option<String> {
        self.runtime.default_model.as_ref().map(ModelName::to_string)
    }

    /// Adds the default provider to a `name` that has none, so that a later default does not change its meaning.
    pub fn qualify_model_name(&self, name: String) -> String {
        self.runtime.parse_model_name(&name).map_or(name, |parsed| parsed.to_string())
    }

    /// Lists the default model first.
    pub fn list_models(&self) -> Vec<String> {
        let providers = self.runtime.providers.iter();
        let listed =
            providers.flat_map(|(name, provider)| provider.models.iter().map(|model| format_model_name(name, model)));
        let default = self.get_default_model();
        default.clone().into_iter().chain(listed.filter(|model| Some(model) != default.as_ref())).collect()
    }
}

pub fn check_runtime(name: &str, settings: &Settings) -> Result<(), String> {
    let names: Vec<String> = runtime::list_runtimes(settings).into_iter().map(|listing| listing.name).collect();
    if names.iter().any(|known| known == name) {
        return Ok(());
    }
    Err(format!("There is no agent called \"{name}\". Choose one of: {}.", names.join(", ")))
}

pub fn check_url(text: &str) -> Result<String, String> {
    match url::Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(text.to_owned()),
        _ => Err("the address must be a URL such as http://127.0.0.1:8080/v1".to_owned()),
    }
}

/// Returns the provider that uses [`KEY_VARIABLE`] implicitly: one with no other key source that is at the origin of
/// `binding` or, without a binding, is the `default`. There is none if a table claims the variable.
fn find_key_variable_owner(
    default: &str,
    providers: &BTreeMap<String, Provider>,
    binding: Option<&KeyBinding>,
) -> Option<String> {
    if default == FLAG_PROVIDER {
        return Some(default.to_owned());
    }
    if providers.values().any(claims_key_variable) {
        return None;
    }
    let is_keyless = |name: &&str| providers[*name].key.is_none() && providers[*name].key_env.is_none();
    let Some(binding) = binding else { return Some(default).filter(is_keyless).map(str::to_owned) };
    if is_keyless(&default) && !binding.allows_url(&providers[default].url) {
        tracing::warn!(
            "{KEY_VARIABLE} is the key of {}, so it is not sent to the provider \"{default}\". To send it, add \
             key_env = \"{KEY_VARIABLE}\" to that provider's table.",
            binding.origin
        );
    }
    let mut candidates = [default].into_iter().chain(providers.keys().map(String::as_str)).filter(is_keyless);
    candidates.find(|name| binding.allows_url(&providers[*name].url)).map(str::to_owned)
}

fn claims_key_variable(provider: &Provider) -> bool {
    provider.key_env.as_deref() == Some(KEY_VARIABLE)
}

pub(super) fn find_key(provider: &mut Provider, owns_key_variable: bool) {
    let variables = [
        provider.key_env.as_deref(),
        owns_key_variable.then_some(KEY_VARIABLE),
        find_default_key_variable(&provider.url),
    ];
    let found = variables.into_iter().flatten().find_map(read_env_variable);
    provider.key = provider.key.take().or(found.map(Secret::new));
}

/// An empty variable counts as unset.
pub fn read_env_variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Parses `PROVIDER:MODEL`. The prefix is optional if there is only one provider.
pub(super) fn parse_model_name(name: &str, providers: Vec<&String>) -> Option<ModelName> {
    let qualified = name.split_once(':').filter(|(provider, _)| providers.iter().any(|known| known == provider));
    let (provider, model) = qualified.or(if let [only] = providers[..] { Some((only, name)) } else { None })?;
    Some(ModelName { provider: provider.to_owned(), model: model.to_owned() })
}

fn format_model_name(provider: &str, model: &str) -> String {
    ModelName { provider: provider.to_owned(), model: model.to_owned() }.to_string()
}
