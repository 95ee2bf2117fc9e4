//! The configuration: read at the start, and changed through the settings page.

mod approve;
mod file;
mod key_binding;
mod presets;
mod providers;
mod resolve;

pub use approve::Approve;
pub use providers::ProviderChange;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use anyhow::ensure;
use protocol::{Preset, RuntimeInfo, SavedProvider, SettingsChange, Setup};
use runtime::{
    Redactor,
    settings::{FLAG_PROVIDER, Provider, Secret, Settings},
};

use tokio::sync::watch;
use toml_edit::DocumentMut;

pub use resolve::{Flags, ResolvedConfig, TOKEN_VARIABLE, check_runtime, check_url, read_env_variable};

use crate::sync::lock_mutex;
use file::{ConfigFile, ConfigSource, set_value};

#[derive(Clone)]
pub struct Config(Arc<Shared>);

struct Shared {
    path: PathBuf,
    flags: Flags,
    current: Mutex<Arc<ResolvedConfig>>,
    runtime: watch::Sender<Arc<Settings>>,
}

impl Config {
    pub fn from_file(path: &Path, flags: Flags) -> anyhow::Result<Self> {
        let resolved = ResolvedConfig::new(&ConfigSource::read_file(path)?, &flags, Redactor::default())?;
        let runtime = watch::Sender::new(resolved.runtime.clone());
        Ok(Self(Arc::new(Shared { path: path.to_owned(), flags, current: Mutex::new(resolved.into()), runtime })))
    }

    pub fn get_current(&self) -> Arc<ResolvedConfig> {
        lock_mutex(&self.0.current).clone()
    }

    pub fn watch_runtime_settings(&self) -> watch::Receiver<Arc<Settings>> {
        self.0.runtime.subscribe()
    }

    /// Binds the key in `MIDTURN_API_KEY` to the provider that now has it, unless it is already bound.
    pub fn store_key_binding(&self) {
        if let Some(binding) = &self.get_current().new_key_binding
            && let Some(path) = &self.0.flags.key_binding_file
            && let Err(error) = binding.write_file(path)
        {
            tracing::warn!("cannot write {}: {error}", path.display());
        }
    }

    /// Redacts `secret` from now on, also in runs that are in progress.
    pub fn add_secret(&self, secret: &str) {
        self.get_current().runtime.redactor.add_secrets([Secret::new(secret)]);
    }

    /// Builds the subset of the configuration that is sent to browsers.
    pub fn build_setup(&self) -> Setup {
        let current = self.get_current();
        let runtimes = runtime::list_runtimes(&current.runtime).into_iter().map(|listing| RuntimeInfo {
            demo: listing.name == runtime::DEMO,
            takes_model: listing.name == runtime::BUILTIN,
            has_terminal_sessions: listing.has_terminal_sessions,
            name: listing.name,
            label: listing.label,
            missing: listing.install_hint,
        });
        let presets = presets::PRESETS.iter().map(|preset| Preset {
            name: preset.name.to_owned(),
            label: preset.label.to_owned(),
            api: preset.api,
            url: preset.url.to_owned(),
            key_variable: preset.key_variable.map(str::to_owned),
            key_found: preset.key_variable.and_then(read_env_variable).is_some(),
        });
        let default_message_mode = current.default_message_mode;
        let steer_timing = current.runtime.steer_timing;
        let providers = current.runtime.providers.iter().filter(|(name, _)| *name != FLAG_PROVIDER);
        let providers = providers.map(|(name, provider)| SavedProvider {
            name: name.clone(),
            api: provider.resolve_api(),
            url: providers::remove_credentials(&provider.url),
            models: provider.models.clone(),
            has_key: provider.key.as_ref().is_some_and(|key| !key.expose_secret().is_empty()),
        });
        Setup {
            settings: protocol::Settings { default_message_mode, steer_timing },
            runtimes: runtimes.collect(),
            default_runtime: current.default_runtime.clone(),
            default_mode: current.default_mode,
            models: current.list_models(),
            default_model: current.get_default_model(),
            default_workspace: current.workspace.clone(),
            presets: presets.collect(),
            providers: providers.collect(),
            config_file: self.0.path.display().to_string(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
        }
    }

    pub fn change_settings(&self, change: &SettingsChange) -> anyhow::Result<()> {
        self.edit_file(|file, _| {
            set_value(&mut file["default_message_mode"], change.default_message_mode);
            set_value(&mut file["steer_timing"], change.steer_timing);
        })
    }

    /// Returns the provider that saving `change` would define, with its key.
    pub fn preview_provider(&self, change: &ProviderChange) -> anyhow::Result<Provider> {
        let current = self.get_current();
        let mut providers = ConfigSource::read_file(&self.0.path)?.parse_config()?.providers;
        if let Some(name) = &current.key_variable_owner
            && let Some(owner) =
                providers.get_mut(name).filter(|owner| owner.url == current.runtime.providers[name].url)
        {
            owner.key_env.get_or_insert_with(|| resolve::KEY_VARIABLE.to_owned());
        }
        let mut provider = change.build_provider(&providers);
        resolve::find_key(&mut provider, false);
        Ok(provider)
    }

    /// Saves `change`, and makes `model` the default.
    pub fn save_provider(&self, change: &ProviderChange, model: &str) -> anyhow::Result<()> {
        self.edit_file(|document, file| change.write_provider(document, file, model))
    }

    pub fn remove_provider(&self, name: &str) -> anyhow::Result<()> {
        let current = self.get_current();
        let is_default = current.runtime.default_model.as_ref().is_some_and(|default| default.provider == name);
        ensure!(!is_default || self.0.flags.model.is_none(), "--model uses \"{name}\". Restart without it first.");
        self.edit_file(|document, file| providers::remove_provider(document, file, name))
    }

    /// Rereads the file first, so that manual edits are preserved.
    fn edit_file(&self, edit: impl FnOnce(&mut DocumentMut, &ConfigFile)) -> anyhow::Result<()> {
        let mut current = lock_mutex(&self.0.current);
        let mut source = ConfigSource::read_file(&self.0.path)?;
        source.edit_document(edit)?;
        source.edit_document(|document, file| providers::preserve_key_sources(document, file, &current))?;
        let resolved = ResolvedConfig::new(&source, &self.0.flags, current.runtime.redactor.clone())?;
        source.save_file()?;
        self.0.runtime.send_replace(resolved.runtime.clone());
        *current = resolved.into();
        drop(current);
        self.store_key_binding();
        Ok(())
    }
}
