//! The messages about a session's settings, in both versions of the protocol.
//!
//! The schema crate discards a mode that lacks any required field, which would leave the agent in a mode that does not
//! request permission. So these types are tolerant instead.

use agent_client_protocol_schema::{v1, v2};
use intent::{AgentOption, OptionChoice, SessionUpdate, SlashCommand, Timestamp, UsageLimit};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::modes::NativeModes;
use crate::{
    MODEL_OPTION,
    external::{
        MethodCall,
        json::{deserialize_or_default, format_json},
    },
};

#[derive(Serialize)]
#[serde(tag = "method", content = "params")]
pub enum SettingsCall {
    #[serde(rename = "session/set_mode")]
    SetMode(v1::SetSessionModeRequest),
    #[serde(rename = "session/set_config_option")]
    SetConfigOption(v2::SetSessionConfigOptionRequest),
    #[serde(rename = "session/set_model", rename_all = "camelCase")]
    SetModel { session_id: String, model_id: String },
    #[serde(rename = "quota/status")]
    ReadQuota {},
}

pub enum SettingsNotification {
    Session { session_id: String, update: SettingsUpdate },
    Quota(QuotaStatus),
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[expect(clippy::enum_variant_names, reason = "the names are those of the protocol")]
pub enum SettingsUpdate {
    ConfigOptionUpdate { config_options: Vec<ConfigOption> },
    CurrentModeUpdate { current_mode_id: String },
    AvailableCommandsUpdate { available_commands: Vec<CommandInfo> },
}

impl SettingsNotification {
    /// Checks the kind before it parses, because most notifications are text chunks.
    pub fn from_call(MethodCall { method, params }: &MethodCall) -> Option<Self> {
        const KINDS: [&str; 3] = ["config_option_update", "current_mode_update", "available_commands_update"];
        match method.as_str() {
            "quota/status_update" => QuotaStatus::deserialize(params).ok().map(Self::Quota),
            "session/update" if KINDS.contains(&params["update"]["sessionUpdate"].as_str()?) => Some(Self::Session {
                session_id: params["sessionId"].as_str()?.to_owned(),
                update: SettingsUpdate::deserialize(&params["update"]).ok()?,
            }),
            _ => None,
        }
    }
}

/// The settings in the response to `session/new`, `session/load`, `session/resume` or `session/set_config_option`.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionConfig {
    /// An agent reports its modes either here or as a config option.
    modes: Option<ModeState>,
    /// Before the protocol had config options, an agent reported its models here.
    models: Option<ModelState>,
    pub config_options: Vec<ConfigOption>,
    pub available_commands: Vec<CommandInfo>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ModeState {
    current_mode_id: String,
    available_modes: Vec<ConfigChoice>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ModelState {
    current_model_id: String,
    available_models: Vec<ConfigChoice>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigOption {
    /// Version 1 calls it `id`.
    #[serde(alias = "id")]
    config_id: String,
    name: String,
    category: Option<v2::SessionConfigOptionCategory>,
    /// A string or a boolean.
    current_value: Value,
    options: Vec<ConfigChoice>,
}

/// A choice, or a group of choices.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
struct ConfigChoice {
    /// A mode calls it `id`, and a model `modelId`.
    #[serde(alias = "id", alias = "modelId")]
    value: String,
    name: String,
    options: Option<Vec<ConfigChoice>>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
pub struct CommandInfo {
    name: String,
    description: String,
    input: CommandInput,
}

#[derive(Default, Deserialize)]
struct CommandInput {
    hint: String,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct QuotaStatus {
    pools: Vec<QuotaPool>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
struct QuotaPool {
    label: String,
    meters: Vec<QuotaMeter>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct QuotaMeter {
    label: String,
    used_percent: Option<f64>,
    /// A meter that is `exceeded` can lack a percentage.
    status: String,
    resets_at: String,
}

impl SessionConfig {
    pub fn get_modes(&self) -> NativeModes {
        match (self.find_mode_option(), &self.modes) {
            (Some(option), _) => {
                NativeModes { current_id: option.get_value(), available: list_choices(&option.options) }
            }
            (None, Some(modes)) => NativeModes {
                current_id: modes.current_mode_id.clone(),
                available: list_choices(&modes.available_modes),
            },
            (None, None) => NativeModes::default(),
        }
    }

    pub fn set_current_mode(&mut self, id: String) {
        if let Some(option) = self.config_options.iter_mut().find(|option| option.is_mode()) {
            option.current_value = id.into();
        } else if let Some(modes) = &mut self.modes {
            modes.current_mode_id = id;
        }
    }

    pub fn build_mode_call(&self, session_id: String, mode_id: String) -> SettingsCall {
        match self.find_mode_option() {
            Some(option) => option.build_call(session_id, mode_id),
            None => SettingsCall::SetMode(v1::SetSessionModeRequest::new(session_id, mode_id)),
        }
    }

    /// `id` is the id in an [`AgentOption`].
    pub fn find_option(&self, id: &str) -> Option<&ConfigOption> {
        self.config_options.iter().find(|option| !option.is_mode() && option.get_id() == id)
    }

    pub fn list_options(&self) -> Vec<AgentOption> {
        let options = self.config_options.iter().filter(|option| !option.is_mode()).map(ConfigOption::to_option);
        self.find_model_state().map(ModelState::to_option).into_iter().chain(options).collect()
    }

    /// Returns `None` unless the agent's model is set with `session/set_model`.
    pub fn build_model_call(&self, session_id: String, model_id: String) -> Option<SettingsCall> {
        self.find_model_state().map(|_| SettingsCall::SetModel { session_id, model_id })
    }

    pub fn set_current_model(&mut self, id: String) {
        if let Some(models) = &mut self.models {
            models.current_model_id = id;
        }
    }

    fn find_model_state(&self) -> Option<&ModelState> {
        self.models.as_ref().filter(|_| self.find_option(MODEL_OPTION).is_none())
    }

    fn find_mode_option(&self) -> Option<&ConfigOption> {
        self.config_options.iter().find(|option| option.is_mode())
    }
}

impl ModelState {
    /// The current model is a choice even if the agent does not list it.
    fn to_option(&self) -> AgentOption {
        let value = self.current_model_id.clone();
        let mut choices = list_choices(&self.available_models);
        if choices.iter().all(|choice| choice.value != value) {
            choices.push(OptionChoice { value: value.clone(), label: value.clone() });
        }
        AgentOption { id: MODEL_OPTION.to_owned(), label: "Model".to_owned(), value, choices }
    }
}

impl ConfigOption {
    pub fn get_value(&self) -> String {
        format_json(&self.current_value)
    }

    pub fn build_call(&self, session_id: String, value: String) -> SettingsCall {
        let value = match self.current_value {
            Value::Bool(_) => v2::SessionConfigOptionValue::Boolean { value: value == "true" },
            _ => v2::SessionConfigOptionValue::Id { value: value.into() },
        };
        SettingsCall::SetConfigOption(v2::SetSessionConfigOptionRequest::new(session_id, self.config_id.clone(), value))
    }

    fn is_mode(&self) -> bool {
        self.category == Some(v2::SessionConfigOptionCategory::Mode)
    }

    fn get_id(&self) -> &str {
        if self.category == Some(v2::SessionConfigOptionCategory::Model) { MODEL_OPTION } else { &self.config_id }
    }

    fn to_option(&self) -> AgentOption {
        let choices = if self.current_value.is_boolean() {
            let states = [("false", "off"), ("true", "on")];
            states
                .map(|(value, state)| OptionChoice { value: value.to_owned(), label: format!("{} {state}", self.name) })
                .into()
        } else {
            list_choices(&self.options)
        };
        AgentOption { id: self.get_id().to_owned(), label: self.name.clone(), value: self.get_value(), choices }
    }
}

fn list_choices(choices: &[ConfigChoice]) -> Vec<OptionChoice> {
    let flattened = choices.iter().flat_map(|ConfigChoice { value, name, options }| match options {
        Some(group) => list_choices(group),
        None => vec![OptionChoice { value: value.clone(), label: if name.is_empty() { value } else { name }.clone() }],
    });
    flattened.collect()
}

impl CommandInfo {
    pub fn to_command(&self) -> SlashCommand {
        SlashCommand { name: self.name.clone(), description: self.description.clone(), hint: self.input.hint.clone() }
    }
}

impl QuotaStatus {
    /// Returns `None` if no meter has a percentage. With several pools, a label also names its pool.
    pub fn into_update(self) -> Option<SessionUpdate> {
        let meters = self.pools.iter().flat_map(|pool| pool.meters.iter().map(move |meter| (pool, meter)));
        let limits = meters.filter_map(|(pool, meter)| {
            Some(UsageLimit {
                label: if self.pools.len() > 1 {
                    format!("{}: {}", pool.label, meter.label)
                } else {
                    meter.label.clone()
                },
                used_percent: meter.used_percent.or((meter.status == "exceeded").then_some(100.0))?.round() as u64,
                resets_at: parse_timestamp(&meter.resets_at),
            })
        });
        Some(limits.collect::<Vec<_>>()).filter(|limits| !limits.is_empty()).map(SessionUpdate::UsageLimits)
    }
}

/// Parses an RFC 3339 time.
pub fn parse_timestamp(text: &str) -> Option<Timestamp> {
    Some(Timestamp(text.parse::<jiff::Timestamp>().ok()?.as_millisecond().try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quota_meters_with_a_percentage_become_usage_limits() {
        let meters = json!([
            {"meterId": "five_hour", "label": "5-hour limit", "usedPercent": 41.5, "resetsAt": "1970-01-01T00:00:02.000Z"},
            {"meterId": "monthly_cap", "label": "Monthly spend limit"},
        ]);
        let status =
            QuotaStatus::deserialize(json!({"pools": [{"poolId": "plan", "label": "Plan", "meters": meters}]}));
        let limit = UsageLimit { label: "5-hour limit".to_owned(), used_percent: 42, resets_at: Some(Timestamp(2000)) };
        assert_eq!(status.unwrap().into_update(), Some(SessionUpdate::UsageLimits(vec![limit])));
    }
}
