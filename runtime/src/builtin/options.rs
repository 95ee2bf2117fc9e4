//! The session's model and reasoning effort, which are offered from the provider's own list.

use std::sync::Arc;

use intent::{AgentInfo, AgentOption, OptionChoice, SessionUpdate};
use tokio::sync::watch;

use super::model::{ListedModel, fetch_models, list_efforts};
use crate::{AgentChoices, MODEL_OPTION, Settings, channel::EventSender, settings::ModelName};

const EFFORT_OPTION: &str = "effort";
/// The choice that sends no effort.
const DEFAULT_EFFORT: &str = "default";

/// Shared by the agent loop and [`declare_options`].
#[derive(Clone)]
pub struct SessionOptions(watch::Sender<Selection>);

#[derive(Clone)]
struct Selection {
    /// `None` while the session follows the default model.
    model: Option<String>,
    effort: String,
}

/// The models of one provider, or `None` if it did not list them.
type ModelList = Option<Vec<ListedModel>>;

impl SessionOptions {
    pub fn new(AgentChoices { option_values, .. }: &AgentChoices) -> Self {
        let effort = option_values.get(EFFORT_OPTION).map_or(DEFAULT_EFFORT, String::as_str).to_owned();
        Self(watch::Sender::new(Selection { model: option_values.get(MODEL_OPTION).cloned(), effort }))
    }

    /// Another model resets the effort, because it may not accept the same value.
    pub fn set_option(&self, option: &str, value: String) {
        self.0.send_modify(|selection| match option {
            EFFORT_OPTION => selection.effort = value,
            MODEL_OPTION if selection.model.as_ref() != Some(&value) => {
                *selection = Selection { model: Some(value), effort: DEFAULT_EFFORT.to_owned() };
            }
            _ => {}
        });
    }

    /// A session with no model of its own keeps that of its first message.
    pub fn adopt_model(&self, model: Option<&str>) {
        if self.0.borrow().model.is_none() {
            self.0.send_modify(|selection| selection.model = model.map(str::to_owned));
        }
    }

    /// Returns the effort for a run whose message selects `model`. A message that was queued with another model than
    /// the session's gets that model's default.
    pub fn get_effort(&self, model: Option<&str>) -> Option<String> {
        let selection = self.0.borrow();
        let is_session_model = model.is_none() || model == selection.model.as_deref();
        (is_session_model && selection.effort != DEFAULT_EFFORT).then(|| selection.effort.clone())
    }
}

/// Declares the options whenever the selection or the settings change, until `settings` is closed.
pub async fn declare_options(
    SessionOptions(selection): SessionOptions,
    mut settings: watch::Receiver<Arc<Settings>>,
    events: EventSender,
) {
    let mut selection_changes = selection.subscribe();
    let mut fetched: Option<(String, ModelList)> = None;
    loop {
        let current_settings = settings.borrow_and_update().clone();
        let Selection { model, mut effort } = selection_changes.borrow_and_update().clone();
        let name =
            model.map_or(current_settings.default_model.clone(), |name| current_settings.parse_model_name(&name));
        let mut options = Vec::new();
        if let Some(name) = name
            && let Some(provider) = current_settings.providers.get(&name.provider)
        {
            let Some((_, list)) = fetched.as_ref().filter(|(provider, _)| *provider == name.provider) else {
                fetched = Some((name.provider, fetch_models(provider).await.ok()));
                continue;
            };
            let mut efforts = list_efforts(&name.model, list.as_deref().unwrap_or_default());
            if effort != DEFAULT_EFFORT && !efforts.contains(&effort.as_str()) {
                match list {
                    Some(_) => {
                        effort = DEFAULT_EFFORT.to_owned();
                        selection.send_modify(|selection| selection.effort.clone_from(&effort));
                    }
                    // The declaration is what stores the effort, so it must survive an outage of the provider.
                    None => efforts.push(&effort),
                }
            }
            options.extend(build_model_option(&current_settings, &name, list.as_deref().unwrap_or_default()));
            options.extend(build_effort_option(&effort, &efforts));
        }
        events.send_update(SessionUpdate::Agent(AgentInfo { options, ..AgentInfo::default() }.into())).await;
        tokio::select! {
            _ = selection_changes.changed() => {}
            result = settings.changed() => match result {
                Ok(()) => fetched = None,
                Err(_) => return,
            },
        }
    }
}

/// Offers the configured models of all providers, and then those in `list`. Returns `None` if there is no choice.
fn build_model_option(settings: &Settings, selected: &ModelName, list: &[ListedModel]) -> Option<AgentOption> {
    let build_name = |provider: &str, model: &str| ModelName { provider: provider.into(), model: model.into() };
    let providers = settings.providers.iter();
    let configured = providers.flat_map(|(name, provider)| provider.models.iter().map(|model| build_name(name, model)));
    let mut listed: Vec<_> = list.iter().filter(|model| model.can_run_agent()).flat_map(|model| &model.id).collect();
    listed.sort();
    let listed = listed.into_iter().map(|model| build_name(&selected.provider, model));
    let mut choices = Vec::new();
    for name in settings.default_model.clone().into_iter().chain(configured).chain(listed).chain([selected.clone()]) {
        let choice = OptionChoice { value: name.to_string(), label: name.to_string() };
        // A model of `--model-url` has no prefix, so a colon in its name would be read as that of a provider.
        if settings.parse_model_name(&choice.value) == Some(name) && !choices.contains(&choice) {
            choices.push(choice);
        }
    }
    let value = selected.to_string();
    (choices.len() > 1).then(|| AgentOption { id: MODEL_OPTION.into(), label: "Model".into(), value, choices })
}

fn build_effort_option(selected: &str, efforts: &[&str]) -> Option<AgentOption> {
    let choices = [DEFAULT_EFFORT].iter().chain(efforts);
    let choices =
        choices.map(|&effort| OptionChoice { value: effort.into(), label: format!("{effort} effort") }).collect();
    let value = selected.to_owned();
    (!efforts.is_empty()).then(|| AgentOption { id: EFFORT_OPTION.into(), label: "Effort".into(), value, choices })
}
