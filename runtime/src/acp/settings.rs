//! The session's mode, options, commands and usage limits: reports them, and applies the user's choices.

use std::collections::VecDeque;

use anyhow::bail;
use intent::{AgentInfo, Mode, SessionUpdate};
use serde_json::Value;

use super::{
    modes::{ModeMap, NativeModes},
    settings_messages::{
        CommandInfo, ConfigOption, QuotaStatus, SessionConfig, SettingsCall, SettingsNotification, SettingsUpdate,
    },
};
use crate::{
    MODEL_OPTION, SessionContext,
    external::{AdapterIo, AgentEvent, MethodCall, RpcError, SettingChange, json::parse_or_default},
};

pub struct SessionSettings {
    session_id: String,
    config: SessionConfig,
    resume_command: Option<String>,
    modes: ModeMap,
    /// The changes that are not complete. They are sent one at a time, because one can alter the choices of the next.
    changes: VecDeque<SettingChange>,
}

/// The tag of a request that [`SessionSettings`] sent.
pub enum SettingsRequest {
    /// Holds the agent's id of the requested mode.
    SetMode(String),
    /// Holds the id of the requested model.
    SetModel(String),
    SetOption,
    ReadQuota,
}

impl SessionSettings {
    /// Starts to restore the choices in `session`.
    pub fn restore_choices<Tag: From<SettingsRequest>>(
        io: &mut AdapterIo<Tag>,
        session: &SessionContext,
        session_id: String,
        config: SessionConfig,
        resume_command: Option<String>,
    ) -> Self {
        let modes = ModeMap::new(session, &config.get_modes());
        let values = session.choices.option_values.iter();
        let (model, others): (Vec<_>, Vec<_>) = values.partition(|(id, _)| *id == MODEL_OPTION);
        let options = model
            .into_iter()
            .chain(others)
            .map(|(id, value)| SettingChange::Option { id: id.clone(), value: value.clone() });
        let changes = options.chain([SettingChange::Mode(modes.get_mode())]).collect();
        let mut settings = Self { session_id, config, resume_command, modes, changes };
        settings.send_next_change(io);
        settings
    }

    pub fn is_changing(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn queue_change<Tag: From<SettingsRequest>>(&mut self, io: &mut AdapterIo<Tag>, change: SettingChange) {
        self.changes.push_back(change);
        if self.changes.len() == 1 {
            self.send_next_change(io);
        }
    }

    /// Fails if the agent refuses a mode that restricts it, because it would then act without asking.
    pub fn handle_response<Tag: From<SettingsRequest>>(
        &mut self,
        io: &mut AdapterIo<Tag>,
        request: SettingsRequest,
        response: Result<Value, RpcError>,
    ) -> anyhow::Result<()> {
        match (request, response) {
            (SettingsRequest::ReadQuota, response) => {
                io.updates.extend(parse_or_default::<QuotaStatus>(&response.unwrap_or_default()).into_update());
                return Ok(());
            }
            (SettingsRequest::SetMode(id), Ok(response)) => {
                self.config.set_current_mode(id);
                self.replace_options(parse_or_default::<SessionConfig>(&response).config_options);
            }
            (SettingsRequest::SetModel(id), Ok(_)) => self.config.set_current_model(id),
            (SettingsRequest::SetOption, Ok(response)) => {
                self.replace_options(parse_or_default::<SessionConfig>(&response).config_options);
            }
            (SettingsRequest::SetMode(id), Err(error)) if matches!(self.modes.get_mode(), Mode::Plan | Mode::Ask) => {
                bail!("it refused the mode `{id}`: {error}");
            }
            (_, Err(error)) => io.events.push(AgentEvent::new_warning(format!("The agent refused a setting: {error}"))),
        }
        self.changes.pop_front();
        self.send_next_change(io);
        Ok(())
    }

    pub fn handle_notification<Tag: From<SettingsRequest>>(&mut self, io: &mut AdapterIo<Tag>, call: &MethodCall) {
        let update = match SettingsNotification::from_call(call) {
            Some(SettingsNotification::Session { session_id, update }) if session_id == self.session_id => update,
            Some(SettingsNotification::Quota(status)) => return io.updates.extend(status.into_update()),
            _ => return,
        };
        match update {
            SettingsUpdate::ConfigOptionUpdate { config_options } => self.replace_options(config_options),
            SettingsUpdate::CurrentModeUpdate { current_mode_id } => self.config.set_current_mode(current_mode_id),
            SettingsUpdate::AvailableCommandsUpdate { available_commands } => {
                self.config.available_commands = available_commands
            }
        }
        if self.changes.is_empty() {
            self.changes.extend(self.modes.find_mode_after_plan(&self.config.get_modes()).map(SettingChange::Mode));
            self.send_next_change(io);
        }
    }

    fn replace_options(&mut self, options: Vec<ConfigOption>) {
        if !options.is_empty() {
            self.config.config_options = options;
        }
    }

    /// Skips the changes that need no request, and reports the settings when none is left.
    fn send_next_change<Tag: From<SettingsRequest>>(&mut self, io: &mut AdapterIo<Tag>) {
        while let Some(change) = self.changes.front().cloned() {
            if let Some((tag, call)) = self.build_request(io, change) {
                return io.connection.send_request(tag.into(), call);
            }
            self.changes.pop_front();
        }
        let native_modes = self.config.get_modes();
        io.updates.extend(self.modes.follow_agent(&native_modes).map(SessionUpdate::Mode));
        io.updates.push(SessionUpdate::Agent(self.build_agent_info(&native_modes).into()));
    }

    fn build_request<Tag>(
        &mut self,
        io: &mut AdapterIo<Tag>,
        change: SettingChange,
    ) -> Option<(SettingsRequest, SettingsCall)> {
        let session_id = self.session_id.clone();
        match change {
            SettingChange::Mode(mode) => {
                let id = self.modes.select_mode(mode, &self.config.get_modes())?;
                Some((SettingsRequest::SetMode(id.clone()), self.config.build_mode_call(session_id, id)))
            }
            SettingChange::Option { id, value } => match self.config.find_option(&id) {
                Some(option) if option.get_value() == value => None,
                Some(option) => Some((SettingsRequest::SetOption, option.build_call(session_id, value))),
                None if id == MODEL_OPTION => {
                    let call = self.config.build_model_call(session_id, value.clone());
                    if call.is_none() {
                        io.warn_of_unknown_option(&id);
                    }
                    Some((SettingsRequest::SetModel(value), call?))
                }
                // Other options come and go with the model.
                None => None,
            },
        }
    }

    fn build_agent_info(&self, native_modes: &NativeModes) -> AgentInfo {
        AgentInfo {
            modes: self.modes.list_modes(native_modes),
            options: self.config.list_options(),
            commands: self.config.available_commands.iter().map(CommandInfo::to_command).collect(),
            resume_command: self.resume_command.clone(),
        }
    }
}
