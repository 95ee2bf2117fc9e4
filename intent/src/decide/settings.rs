//! The session's mode and agent options.

use super::decider::{Decider, RuleResult};
use crate::{CommandError, Effect, Event, Mode, SessionUpdate};

impl Decider {
    /// Open requests stay open: a mode never responds to a request that the user has already been shown.
    pub(super) fn set_mode(&mut self, mode: Mode) -> RuleResult {
        (self.context.enforces_all_modes || self.state.agent.has_mode(mode)).ok_or(CommandError::UnsupportedMode)?;
        if self.state.mode != Some(mode) {
            self.emit_event(Event::ModeChanged(mode));
            self.emit_effect(Effect::SetMode(mode));
        }
        Ok(())
    }

    pub(super) fn set_option(&mut self, option: String, value: String) -> RuleResult {
        let declared = self.state.agent.options.iter().find(|known| known.id == option && known.has_choice(&value));
        if declared.ok_or(CommandError::UnknownOption)?.value != value {
            self.emit_event(Event::OptionChanged { option: option.clone(), value: value.clone() });
            self.emit_effect(Effect::SetOption { option, value });
        }
        Ok(())
    }

    pub(super) fn handle_session_update(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::Agent(agent) if agent != self.state.agent => self.emit_event(Event::AgentDeclared(agent)),
            SessionUpdate::Mode(mode) if mode != self.state.resolve_mode(self.context.default_mode) => {
                self.emit_event(Event::ModeChanged(mode));
            }
            SessionUpdate::UsageLimits(limits) if limits != self.state.usage_limits => {
                self.emit_event(Event::UsageLimitsChanged(limits));
            }
            _ => {}
        }
    }
}
