//! The composer's pickers for the mode and the agent's options, and its list of commands.

use super::predicted::PredictedState;
use crate::{Action, AgentMode, AgentOption, MODEL_OPTION, Mode, OptionChoice, SlashCommand};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picker {
    pub label: String,
    /// Never empty.
    pub choices: Vec<PickerChoice>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PickerChoice {
    pub label: String,
    pub is_selected: bool,
    pub select: Action,
}

impl PredictedState {
    /// The mode's picker, and then one per option. `default_mode` is the server's, and `enforces_all_modes` is that
    /// of [`DecisionContext`](crate::DecisionContext).
    pub fn build_pickers(&self, default_mode: Mode, enforces_all_modes: bool) -> Vec<Picker> {
        let current_mode = self.state.resolve_mode(default_mode);
        let mut choices = Vec::new();
        let mut add_choice = |mode, label: &str| {
            let select = Action::SetMode { mode };
            choices.push(PickerChoice { label: label.to_owned(), is_selected: mode == current_mode, select });
        };
        if enforces_all_modes {
            for mode in Mode::ALL {
                add_choice(mode, mode.get_label());
            }
        } else {
            for AgentMode { mode, label } in &self.state.agent.modes {
                add_choice(*mode, label);
            }
        }
        let mut pickers = vec![Picker { label: "Mode".to_owned(), choices }];
        for option in &self.state.agent.options {
            // The agent that enforces all modes takes a model with each message, which has a picker of its own.
            if !(enforces_all_modes && option.id == MODEL_OPTION) {
                pickers.push(build_option_picker(option));
            }
        }
        pickers.retain(|picker| !picker.choices.is_empty());
        pickers
    }

    /// The commands that complete `text`, while it is a slash and the start of a name. An exact match is first.
    pub fn list_matching_commands(&self, text: &str) -> Vec<SlashCommand> {
        let Some(prefix) = text.strip_prefix('/') else { return Vec::new() };
        let mut matches = Vec::new();
        for command in self.state.agent.commands.iter().filter(|command| command.name.starts_with(prefix)) {
            matches.insert(if command.name == prefix { 0 } else { matches.len() }, command.clone());
        }
        matches
    }
}

/// Returns, for example, "Plan · Opus · High". A switch is named while it is on, and omitted while it is off.
pub fn summarize_pickers(pickers: &[Picker]) -> String {
    let mut summary = String::new();
    for picker in pickers {
        let name = match picker.choices.iter().find(|choice| choice.is_selected) {
            Some(PickerChoice { select: Action::SetOption { value, .. }, .. }) if value == "false" => continue,
            Some(PickerChoice { select: Action::SetOption { value, .. }, .. }) if value == "true" => &picker.label,
            Some(choice) => &choice.label,
            None => &picker.label,
        };
        if !summary.is_empty() {
            summary += " · ";
        }
        summary += name;
    }
    summary
}

fn build_option_picker(option: &AgentOption) -> Picker {
    let choices = option.choices.iter().map(|OptionChoice { value, label }| PickerChoice {
        label: label.clone(),
        is_selected: *value == option.value,
        select: Action::SetOption { option: option.id.clone(), value: value.clone() },
    });
    let mut choices: Vec<_> = choices.collect();
    // A `<select>` with no selected option would show its first one.
    if !option.has_choice(&option.value) {
        let select = Action::SetOption { option: option.id.clone(), value: option.value.clone() };
        choices.push(PickerChoice { label: option.value.clone(), is_selected: true, select });
    }
    Picker { label: option.label.clone(), choices }
}
