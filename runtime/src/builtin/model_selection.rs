//! Resolves a model name to a provider. A conversation never moves to another provider unless its name selects one.

use anyhow::Context;
use futures::TryStreamExt;
use intent::{Event, RunEvent, Work};

use super::{
    conversation::AgentRecord,
    model::{Model, RemoteModel},
};
use crate::{
    SessionStore, Settings,
    settings::{FLAG_PROVIDER, ModelName},
};

/// `previous` is the [`Model::get_name`] of the conversation's last model, or empty. It takes the place of a missing
/// `name`, and determines the provider of a `name` that has none.
pub fn select_model(settings: &Settings, name: Option<&str>, previous: &str) -> anyhow::Result<RemoteModel> {
    let previous_id = parse_model_id(previous);
    let selected = match name.or(previous_id) {
        None => settings.default_model.clone().context("No model is set up yet. Choose one in Settings.")?,
        Some(id) if Some(id) == previous_id => {
            let flag_model = settings.get_flag_model().filter(|flag| flag.model == id).cloned();
            let previous_model = find_previous_model(settings, previous);
            // The model picker lists the flag's model without a provider.
            let selected = if name.is_some() { flag_model.or(previous_model) } else { previous_model.or(flag_model) };
            selected.with_context(|| format_missing_provider(id))?
        }
        Some(name) => settings.parse_model_name(name).with_context(|| format_missing_provider(name))?,
    };
    let provider =
        settings.providers.get(&selected.provider).with_context(|| format_missing_provider(&selected.model))?;
    RemoteModel::new(provider, &selected.model)
}

/// Returns the name of the model that a stored session used last. If no provider has its URL, that is the
/// name in the last turn's message, or else a name without a provider.
pub async fn find_last_model(store: &dyn SessionStore, settings: &Settings) -> anyhow::Result<Option<String>> {
    let mut history = store.stream_history();
    let mut previous = String::new();
    let mut requested_name = None;
    while let Some(events) = history.try_next().await? {
        for event in events {
            match event {
                Event::Run(_, RunEvent::TurnAccepted { message, .. }) => requested_name = message.content.model.clone(),
                Event::Run(_, RunEvent::Work(Work::RuntimeRecord(json))) => {
                    if let Ok(AgentRecord::Model(name)) = serde_json::from_str(&json) {
                        previous = name;
                    }
                }
                _ => {}
            }
        }
    }
    let qualified = find_previous_model(settings, &previous).map(|name| name.to_string());
    Ok(qualified.or(requested_name).or(parse_model_id(&previous).map(str::to_owned)))
}

/// Finds the provider with the URL that `previous` contains. The default provider takes precedence.
fn find_previous_model(settings: &Settings, previous: &str) -> Option<ModelName> {
    let id = parse_model_id(previous)?;
    let default_provider = settings.default_model.as_ref().map(|default| &default.provider);
    let provider = default_provider.into_iter().chain(settings.providers.keys()).find(|name| {
        let model = settings.providers.get(*name).and_then(|provider| RemoteModel::new(provider, id).ok());
        model.is_some_and(|model| remove_api_suffix(model.get_name()) == remove_api_suffix(previous))
    })?;
    Some(ModelName { provider: provider.clone(), model: id.to_owned() })
}

fn parse_model_id(previous: &str) -> Option<&str> {
    previous.rsplit_once(" at ").map(|(id, _)| id)
}

fn remove_api_suffix(name: &str) -> &str {
    name.rsplit_once(" (").map_or(name, |(prefix, _)| prefix)
}

fn format_missing_provider(name: &str) -> String {
    format!(
        "The provider of the model \"{name}\" is not set up, so nothing was sent. Add it in Settings or with \
         {FLAG_PROVIDER}, or choose another model."
    )
}
