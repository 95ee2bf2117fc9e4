//! The mode and the model, which are sent with each turn.

use intent::{AgentInfo, AgentMode, AgentOption, Mode, OptionChoice, SessionUpdate};

use super::messages::{ModelList, TurnSettings};
use crate::{
    MODEL_OPTION, SessionContext,
    external::{AdapterIo, SettingChange},
};

/// In `Full` Codewhale still asks and the session allows each request, so a stricter mode applies at once.
const MODES: [(Mode, &str); 3] = [(Mode::Plan, "Plan"), (Mode::Ask, "Ask"), (Mode::Full, "Allow all")];

pub struct ThreadSettings {
    mode: Mode,
    model: String,
    /// Includes the thread's own model.
    models: Vec<String>,
}

impl ThreadSettings {
    pub fn new(session: &SessionContext, thread_model: String, list: ModelList) -> Self {
        let mut models: Vec<_> = list.models.into_iter().map(|model| model.id).collect();
        if !models.contains(&thread_model) {
            models.push(thread_model.clone());
        }
        let chosen_model = session.choices.option_values.get(MODEL_OPTION).cloned();
        let mode = if session.mode == Mode::Auto { Mode::Ask } else { session.mode };
        Self { mode, model: chosen_model.unwrap_or(thread_model), models }
    }

    pub fn apply_change<Tag>(&mut self, io: &mut AdapterIo<Tag>, change: SettingChange) {
        match change {
            SettingChange::Mode(mode) => self.mode = mode,
            SettingChange::Option { id, value } if id == MODEL_OPTION => self.model = value,
            SettingChange::Option { id, .. } => io.warn_of_unknown_option(&id),
        }
        self.report_settings(io);
    }

    pub fn report_settings<Tag>(&self, io: &mut AdapterIo<Tag>) {
        let modes = MODES.map(|(mode, label)| AgentMode { mode, label: label.to_owned() }).into();
        let choices = self.models.iter().map(|id| OptionChoice { value: id.clone(), label: id.clone() }).collect();
        let option =
            AgentOption { id: MODEL_OPTION.to_owned(), label: "Model".to_owned(), value: self.model.clone(), choices };
        io.updates.push(SessionUpdate::Mode(self.mode));
        io.updates
            .push(SessionUpdate::Agent(AgentInfo { modes, options: vec![option], ..AgentInfo::default() }.into()));
    }

    pub fn build_turn_settings(&self) -> TurnSettings<'_> {
        let mode = if self.mode == Mode::Plan { "plan" } else { "agent" };
        TurnSettings { mode, permission_posture: "ask", model: &self.model }
    }
}
