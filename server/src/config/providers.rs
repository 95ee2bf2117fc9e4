//! Edits of the `[providers]` tables. An edit changes only the values that the user submitted.

use std::collections::BTreeMap;

use runtime::settings::{Api, ModelName, Provider, Secret};
use toml_edit::{DocumentMut, InlineTable, Item, Table, value};
use url::Url;

use super::{
    file::{ConfigFile, set_value},
    presets::find_default_key_variable,
    resolve::{KEY_VARIABLE, ResolvedConfig, parse_model_name, read_env_variable},
};

/// A provider as the settings page submits it.
pub struct ProviderChange {
    pub name: String,
    pub api: Api,
    pub url: String,
    /// `None` retains the stored key, unless `url` has another origin.
    pub key: Option<Secret>,
    /// Whether the provider called `name` is changed even if it has another URL.
    pub replace: bool,
}

impl ProviderChange {
    /// Returns the name of the table to write. A name that a provider with another URL has gets a numeric suffix.
    fn select_name(&self, providers: &BTreeMap<String, Provider>) -> String {
        let is_taken = |name: &String| providers.get(name).is_some_and(|stored| !self.has_url_of(stored));
        let mut name = self.name.clone();
        let mut suffix = 1;
        while !self.replace && is_taken(&name) {
            suffix += 1;
            name = format!("{}-{suffix}", self.name);
        }
        name
    }

    /// The page knows a stored URL only without its credentials.
    fn has_url_of(&self, stored: &Provider) -> bool {
        let url = self.url.trim_end_matches('/');
        [stored.url.clone(), remove_credentials(&stored.url)].iter().any(|stored| stored.trim_end_matches('/') == url)
    }

    /// Returns the provider that results from applying the change to `providers`.
    pub(super) fn build_provider(&self, providers: &BTreeMap<String, Provider>) -> Provider {
        let mut provider = providers.get(&self.select_name(providers)).cloned().unwrap_or_default();
        if !has_same_origin(&provider.url, &self.url) {
            provider.key = None;
            provider.key_env = None;
        }
        if !self.has_url_of(&provider) {
            provider.url.clone_from(&self.url);
        }
        let key = self.key.clone().or(provider.key);
        Provider { api: self.api, key, cached_model_list: Default::default(), ..provider }
    }

    /// Writes the change to `document`, whose content is `file`, and makes `model` the default.
    pub(super) fn write_provider(&self, document: &mut DocumentMut, file: &ConfigFile, model: &str) {
        let name = self.select_name(&file.providers);
        let mut provider = self.build_provider(&file.providers);
        // The default model need not be listed, and must remain selectable when another one replaces it.
        if let Some(default) = find_default_model(file) {
            let mut models = file.providers[&default.provider].models.clone();
            if !models.contains(&default.model) {
                models.push(default.model);
                if default.provider == name {
                    provider.models.clone_from(&models);
                }
                set_value(&mut document["providers"][&default.provider]["models"], Some(models));
            }
        }
        if !provider.models.iter().any(|listed| listed == model) {
            provider.models.push(model.to_owned());
        }
        set_value(&mut document["model"], Some(format!("{name}:{model}")));
        let mut implicit_table = Table::new();
        implicit_table.set_implicit(true);
        let providers = document["providers"].or_insert(Item::Table(implicit_table));
        let empty_table = if providers.is_table() { toml_edit::table() } else { value(InlineTable::new()) };
        let table = providers[&name].or_insert(empty_table);
        set_value(&mut table["api"], Some(provider.api));
        set_value(&mut table["url"], Some(&provider.url));
        set_value(&mut table["key"], self.key.as_ref().map(Secret::expose_secret));
        set_value(&mut table["models"], Some(&provider.models));
        for (field, is_set) in [("key", provider.key.is_some()), ("key_env", provider.key_env.is_some())] {
            if !is_set {
                remove_key(table, field);
            }
        }
    }
}

/// If the default model is one of the removed provider, the first remaining model becomes the default.
pub(super) fn remove_provider(document: &mut DocumentMut, file: &ConfigFile, name: &str) {
    if let Some(providers) = document.get_mut("providers") {
        remove_key(providers, name);
    }
    if find_default_model(file).is_some_and(|default| default.provider == name) {
        let mut remaining = file.providers.iter().filter(|(other, _)| *other != name);
        match remaining.find_map(|(other, provider)| Some(format!("{other}:{}", provider.models.first()?))) {
            Some(model) => set_value(&mut document["model"], Some(model)),
            None => remove_key(document.as_item_mut(), "model"),
        }
    }
}

/// [`KEY_VARIABLE`] is implicitly the key of the default provider. If `file` has another default provider than
/// `previous`, this writes the key source of both to `document`, so that the variable stays with the former one.
pub(super) fn preserve_key_sources(document: &mut DocumentMut, file: &ConfigFile, previous: &ResolvedConfig) {
    let Some(default) = find_default_model(file) else { return };
    let has_same_host = |name: &str| {
        let urls = previous.runtime.providers.get(name).zip(file.providers.get(name));
        urls.is_some_and(|(old, new)| has_same_origin(&old.url, &new.url))
    };
    if previous.file_default_provider.as_ref() == Some(&default.provider) && has_same_host(&default.provider) {
        return;
    }
    let owner = previous.key_variable_owner.as_deref().filter(|owner| has_same_host(owner));
    if let Some(owner) = owner {
        set_value(&mut document["providers"][owner]["key_env"], Some(KEY_VARIABLE));
    }
    let provider = &file.providers[&default.provider];
    let is_variable_assigned = previous.runtime.default_model.is_some() || read_env_variable(KEY_VARIABLE).is_some();
    if is_variable_assigned && owner != Some(&default.provider) && provider.key.is_none() && provider.key_env.is_none()
    {
        let table = &mut document["providers"][&default.provider];
        match find_default_key_variable(&provider.url) {
            Some(variable) => set_value(&mut table["key_env"], Some(variable)),
            None => set_value(&mut table["key"], Some("")),
        }
    }
}

/// Removes the user name, the password and the query, which can contain a key.
pub(super) fn remove_credentials(url: &str) -> String {
    match Url::parse(url) {
        Ok(parsed) if url.contains(['@', '?']) => parsed.origin().ascii_serialization() + parsed.path(),
        _ => url.to_owned(),
    }
}

fn find_default_model(file: &ConfigFile) -> Option<ModelName> {
    parse_model_name(file.model.as_ref()?, file.providers.keys().collect())
}

fn has_same_origin(first: &str, second: &str) -> bool {
    let parse_origin = |url| Url::parse(url).ok().map(|url| url.origin());
    parse_origin(first) == parse_origin(second)
}

fn remove_key(table: &mut Item, key: &str) {
    if let Some(table) = table.as_table_like_mut() {
        table.remove(key);
    }
}
