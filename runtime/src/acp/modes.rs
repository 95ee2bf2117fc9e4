//! Maps Midturn's modes to the nearest modes of an agent.
//!
//! `Full` is the agent's asking mode, in which the session allows every request. So a plan or a question still reaches
//! the user, and a stricter mode applies at once.

use intent::{AgentMode, Mode, OptionChoice};

use crate::SessionContext;

const PLAN_IDS: &[&str] = &["plan"];
/// opencode asks in `build`, because its launch environment configures that.
const ASK_IDS: &[&str] = &["default", "build"];
/// In order of preference.
const AUTO_IDS: &[&str] = &["auto", "acceptEdits", "autoEdit", "auto-edit"];
const FULL_LABEL: &str = "Allow all";

/// The modes that an agent reports.
#[derive(Default)]
pub struct NativeModes {
    pub current_id: String,
    pub available: Vec<OptionChoice>,
}

pub struct ModeMap {
    mode: Mode,
    /// The mode to return to when the agent leaves `Plan`.
    working_mode: Mode,
    /// The label of the agent's mode that stands for `Auto`. A grant can select another than the preferred one.
    auto_label: Option<String>,
    /// The session has been told `mode`.
    is_reported: bool,
}

impl NativeModes {
    fn find_mode(&self, ids: &[&str]) -> Option<&OptionChoice> {
        ids.iter().find_map(|id| self.available.iter().find(|mode| mode.value == *id))
    }

    fn classify_current_mode(&self) -> Option<Mode> {
        let classes = [(PLAN_IDS, Mode::Plan), (ASK_IDS, Mode::Ask), (AUTO_IDS, Mode::Auto)];
        classes.into_iter().find(|(ids, _)| ids.contains(&self.current_id.as_str())).map(|(_, mode)| mode)
    }
}

impl ModeMap {
    /// A new session stays in `Plan` if the agent's own config starts it there, because that is stricter than `Ask`.
    pub fn new(session: &SessionContext, native: &NativeModes) -> Self {
        let label = session.choices.mode_label.clone();
        let keeps_plan =
            session.mode == Mode::Ask && label.is_none() && native.classify_current_mode() == Some(Mode::Plan);
        Self {
            mode: if keeps_plan { Mode::Plan } else { session.mode },
            working_mode: Mode::Ask,
            auto_label: label.filter(|_| session.mode == Mode::Auto),
            is_reported: false,
        }
    }

    pub fn get_mode(&self) -> Mode {
        self.mode
    }

    /// Offers nothing for an agent with no known asking mode, because no mode could be guaranteed.
    pub fn list_modes(&self, native: &NativeModes) -> Vec<AgentMode> {
        let modes =
            [Mode::Plan, Mode::Ask, Mode::Auto, Mode::Full].into_iter().filter(|_| native.find_mode(ASK_IDS).is_some());
        let offered = modes.filter_map(|mode| {
            let label = &self.find_native_mode(mode, native)?.label;
            Some(AgentMode { mode, label: if mode == Mode::Full { FULL_LABEL.to_owned() } else { label.clone() } })
        });
        offered.collect()
    }

    /// Returns the id of the mode that the agent must switch to. A `mode` that the agent lacks becomes `Ask`.
    pub fn select_mode(&mut self, mode: Mode, native: &NativeModes) -> Option<String> {
        let is_kept = mode == Mode::Full || self.find_native_mode(mode, native).is_some();
        self.set_mode(if is_kept { mode } else { Mode::Ask });
        if mode != Mode::Auto {
            self.auto_label = None;
        }
        self.find_native_mode(self.mode, native)
            .map(|target| target.value.clone())
            .filter(|id| *id != native.current_id)
    }

    /// The mode to restore, if the agent has just left `Plan` for its asking mode.
    pub fn find_mode_after_plan(&self, native: &NativeModes) -> Option<Mode> {
        (self.mode == Mode::Plan && native.classify_current_mode() == Some(Mode::Ask)).then_some(self.working_mode)
    }

    /// Adopts the agent's current mode, and returns the mode if the session has not been told of it.
    pub fn follow_agent(&mut self, native: &NativeModes) -> Option<Mode> {
        match (native.classify_current_mode(), self.mode) {
            (Some(Mode::Ask), Mode::Full) | (None, _) => {}
            (Some(mode), _) if mode != self.mode => self.set_mode(mode),
            _ => {}
        }
        if self.mode == Mode::Auto {
            self.auto_label = native.find_mode(&[&native.current_id]).map(|current| current.label.clone());
        }
        (!std::mem::replace(&mut self.is_reported, true)).then_some(self.mode)
    }

    fn set_mode(&mut self, mode: Mode) {
        (self.mode, self.is_reported) = (mode, false);
        if mode != Mode::Plan {
            self.working_mode = mode;
        }
    }

    fn find_native_mode<'a>(&self, mode: Mode, native: &'a NativeModes) -> Option<&'a OptionChoice> {
        match mode {
            Mode::Plan => native.find_mode(PLAN_IDS),
            Mode::Ask | Mode::Full => native.find_mode(ASK_IDS),
            Mode::Auto => {
                let mut candidates = native.available.iter().filter(|mode| AUTO_IDS.contains(&mode.value.as_str()));
                candidates.find(|mode| Some(&mode.label) == self.auto_label.as_ref()).or(native.find_mode(AUTO_IDS))
            }
        }
    }
}
