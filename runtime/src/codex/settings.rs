//! Maps the session's mode and options to Codex's approval policy, sandbox, model and effort.

use intent::{AgentMode, AgentOption, Mode, OptionChoice};

use super::{
    client_messages::{
        ApprovalPolicy, CollaborationKind, CollaborationMode, ModelSettings, SandboxPolicy, TurnSettings,
    },
    server_responses::{Config, Model, SandboxMode, WorkspaceSandbox},
};
use crate::MODEL_OPTION;

const EFFORT_OPTION: &str = "effort";

pub struct ThreadSettings {
    mode: Mode,
    /// The last mode other than `Plan`.
    working_mode: Mode,
    model: String,
    /// `None` selects the model's default.
    effort: Option<String>,
    models: Vec<Model>,
    config: Config,
}

impl ThreadSettings {
    /// `model` and `effort` are those that the thread was opened with.
    pub fn new(config: Config, models: Vec<Model>, model: String, effort: Option<String>) -> Self {
        Self { mode: Mode::Ask, working_mode: Mode::Ask, model, effort, models, config }
    }

    pub fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
        if mode != Mode::Plan {
            self.working_mode = mode;
        }
    }

    /// The mode in which an accepted plan is implemented.
    pub fn get_working_mode(&self) -> Mode {
        self.working_mode
    }

    /// Accepts a model that is not listed, because the list does not include the models of a custom provider.
    pub fn set_option(&mut self, id: &str, value: String) {
        match id {
            MODEL_OPTION => self.model = value,
            EFFORT_OPTION => self.effort = Some(value),
            _ => {}
        }
    }

    pub fn list_modes(&self) -> Vec<AgentMode> {
        let labels =
            [(Mode::Plan, "Plan"), (Mode::Ask, "Ask (untrusted)"), (Mode::Auto, "Auto"), (Mode::Full, "Full Access")];
        labels.map(|(mode, label)| AgentMode { mode, label: label.to_owned() }).into()
    }

    pub fn list_options(&self) -> Vec<AgentOption> {
        let build_choice = |value: &str, label: &str| OptionChoice { value: value.to_owned(), label: label.to_owned() };
        let build_option = |id: &str, label: &str, value: &str, choices| {
            let mut option =
                AgentOption { id: id.to_owned(), label: label.to_owned(), value: value.to_owned(), choices };
            if !option.has_choice(value) {
                option.choices.insert(0, build_choice(value, value));
            }
            option
        };
        let models = self.models.iter().map(|model| build_choice(&model.model, &model.display_name));
        let model = build_option(MODEL_OPTION, "Model", &self.model, models.collect());
        let effort = self.resolve_effort().map(|value| {
            let efforts = self.find_model().into_iter().flat_map(Model::list_efforts);
            build_option(EFFORT_OPTION, "Effort", value, efforts.map(|effort| build_choice(effort, effort)).collect())
        });
        [model].into_iter().chain(effort).collect()
    }

    /// In `Full`, Codex still asks and the session allows each request, so a stricter mode applies within the turn.
    pub fn build_turn_settings(&self) -> TurnSettings {
        let (approval_policy, sandbox_policy) = match (self.mode, &self.config.sandbox_mode) {
            (Mode::Plan, _) => (ApprovalPolicy::OnRequest, SandboxPolicy::ReadOnly),
            (Mode::Full, _) | (Mode::Ask, Some(SandboxMode::DangerFullAccess)) => {
                (ApprovalPolicy::Untrusted, SandboxPolicy::DangerFullAccess)
            }
            (Mode::Ask, _) => (ApprovalPolicy::Untrusted, self.build_workspace_policy()),
            (Mode::Auto, _) => (ApprovalPolicy::OnRequest, self.build_workspace_policy()),
        };
        // A permission profile that the user defined replaces the workspace sandbox.
        let is_workspace = matches!(sandbox_policy, SandboxPolicy::WorkspaceWrite { .. });
        let permissions = self.config.default_permissions.clone().filter(|name| is_workspace && !name.starts_with(':'));
        let settings = ModelSettings {
            model: self.model.clone(),
            reasoning_effort: self.resolve_effort().map(str::to_owned),
            developer_instructions: None,
        };
        let mode = if self.mode == Mode::Plan { CollaborationKind::Plan } else { CollaborationKind::Default };
        TurnSettings {
            approval_policy,
            sandbox_policy: permissions.is_none().then_some(sandbox_policy),
            permissions,
            collaboration_mode: CollaborationMode { mode, settings },
        }
    }

    fn build_workspace_policy(&self) -> SandboxPolicy {
        let WorkspaceSandbox { writable_roots, network_access, exclude_tmpdir_env_var, exclude_slash_tmp } =
            self.config.sandbox_workspace_write.clone();
        SandboxPolicy::WorkspaceWrite { writable_roots, network_access, exclude_tmpdir_env_var, exclude_slash_tmp }
    }

    fn find_model(&self) -> Option<&Model> {
        self.models.iter().find(|model| model.model == self.model)
    }

    /// Falls back to the model's default if the model does not support the chosen effort.
    fn resolve_effort(&self) -> Option<&str> {
        let Some(model) = self.find_model() else { return self.effort.as_deref() };
        let supported = model.list_efforts().find(|effort| Some(*effort) == self.effort.as_deref());
        supported.or(Some(&model.default_reasoning_effort))
    }
}
