//! The preset and configured external agents, and the command that starts each.

use std::{collections::BTreeMap, marker::PhantomData, path::Path};

use anyhow::{Context, bail};
use tokio::process::Command;

use super::{
    adapter::Adapter,
    serve::ExternalRuntime,
    terminal_sessions::{AgentQuery, TerminalQueries},
};
use crate::{
    RuntimeHandle, SessionContext, Settings,
    acp::AcpAdapter,
    codewhale::CodewhaleAdapter,
    codex::CodexAdapter,
    gemini::GeminiAdapter,
    hermes::{self, HermesAdapter},
    opencode::OpencodeAdapter,
    qwen::QwenAdapter,
    settings::Secret,
};

struct Preset {
    name: &'static str,
    label: &'static str,
    spawn_runtime: fn(LaunchConfig, SessionContext) -> RuntimeHandle,
    /// Returns the agent's command line, if the agent is installed.
    find_command: fn() -> Option<Vec<String>>,
    install_command: &'static str,
    /// The environment variables that the agent authenticates with. It inherits them even if Midturn uses them too.
    key_variables: &'static [&'static str],
    /// Environment variables that keep the agent from acting unasked or unseen, if its protocol has no such setting.
    /// They are set in every mode, because the mode can change while the process runs.
    default_env: &'static [(&'static str, &'static str)],
    terminal_queries: Option<TerminalQueries>,
}

const PROVIDER_KEY_VARIABLES: &[&str] = &["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"];

const CUSTOM: Preset = Preset {
    name: "",
    label: "",
    spawn_runtime: spawn_runtime::<AcpAdapter>,
    find_command: || None,
    install_command: "",
    key_variables: &[],
    default_env: &[],
    terminal_queries: None,
};

const PRESETS: &[Preset] = &[
    Preset {
        name: "codex",
        label: "Codex",
        spawn_runtime: spawn_runtime::<CodexAdapter>,
        find_command: || resolve_program(&["codex", "app-server"]),
        install_command: "npm install -g @openai/codex",
        key_variables: &["OPENAI_API_KEY"],
        terminal_queries: Some(TerminalQueries::new::<CodexAdapter>()),
        ..CUSTOM
    },
    Preset {
        name: "claude",
        label: "Claude",
        find_command: || resolve_program(&["claude-agent-acp"]),
        install_command: "npm install -g @agentclientprotocol/claude-agent-acp",
        key_variables: &["ANTHROPIC_API_KEY"],
        terminal_queries: Some(TerminalQueries::new::<AcpAdapter>()),
        ..CUSTOM
    },
    Preset {
        name: "opencode",
        label: "opencode",
        spawn_runtime: spawn_runtime::<OpencodeAdapter>,
        find_command: || resolve_program(&["opencode", "acp"]),
        install_command: "npm install -g opencode-ai",
        key_variables: PROVIDER_KEY_VARIABLES,
        default_env: &[("OPENCODE_PERMISSION", r#"{"bash": "ask", "edit": "ask"}"#)],
        ..CUSTOM
    },
    Preset {
        name: "gemini",
        label: "Gemini CLI",
        spawn_runtime: spawn_runtime::<GeminiAdapter>,
        find_command: || resolve_program(&["gemini", "--acp"]),
        install_command: "npm install -g @google/gemini-cli",
        key_variables: &["GEMINI_API_KEY"],
        ..CUSTOM
    },
    Preset {
        name: "qwen",
        label: "Qwen Code",
        spawn_runtime: spawn_runtime::<QwenAdapter>,
        find_command: || resolve_program(&["qwen", "--acp"]),
        install_command: "npm install -g @qwen-code/qwen-code",
        key_variables: &["OPENAI_API_KEY"],
        // Qwen Code does not report the end of a scheduled turn.
        default_env: &[("QWEN_CODE_DISABLE_CRON", "1")],
        ..CUSTOM
    },
    Preset {
        name: "hermes",
        label: "Hermes",
        spawn_runtime: spawn_runtime::<HermesAdapter>,
        find_command: hermes::find_gateway,
        install_command: "pipx install hermes-agent",
        key_variables: PROVIDER_KEY_VARIABLES,
        ..CUSTOM
    },
    Preset {
        name: "codewhale",
        label: "Codewhale",
        spawn_runtime: spawn_runtime::<CodewhaleAdapter>,
        find_command: || resolve_program(&["codewhale", "serve", "--http", "--host", "127.0.0.1", "--port", "0"]),
        install_command: "cargo install --locked codewhale-cli",
        key_variables: &["DEEPSEEK_API_KEY", "OPENAI_API_KEY"],
        ..CUSTOM
    },
];

/// An agent's preset, with the overrides from the config file.
pub struct LaunchConfig {
    pub name: String,
    pub label: String,
    preset: &'static Preset,
    /// Empty if the config file does not override the preset's command.
    command: Vec<String>,
    env: BTreeMap<String, Secret>,
}

pub fn list_launch_configs(settings: &Settings) -> impl Iterator<Item = LaunchConfig> {
    let presets = PRESETS.iter().map(|preset| (preset.name, preset.label, preset));
    let custom = settings.agents.keys().filter(|name| PRESETS.iter().all(|preset| preset.name != *name));
    presets.chain(custom.map(|name| (name.as_str(), name.as_str(), &CUSTOM))).map(|(name, label, preset)| {
        let agent = settings.agents.get(name).cloned().unwrap_or_default();
        let label = agent.label.unwrap_or_else(|| label.to_owned());
        LaunchConfig { name: name.to_owned(), label, preset, command: agent.command, env: agent.env }
    })
}

impl LaunchConfig {
    /// Returns `None` if the executable is found. The executable is not run.
    pub fn get_install_hint(&self) -> Option<String> {
        self.resolve_command_line().err().map(|error| error.to_string())
    }

    pub fn start_runtime(self, session: SessionContext) -> RuntimeHandle {
        (self.preset.spawn_runtime)(self, session)
    }

    pub fn has_terminal_sessions(&self) -> bool {
        self.preset.terminal_queries.is_some()
    }

    pub fn prepare_query<'a>(
        &'a self,
        settings: &Settings,
        workspace: &'a Path,
    ) -> anyhow::Result<(&'static TerminalQueries, AgentQuery<'a>)> {
        let queries = self
            .preset
            .terminal_queries
            .as_ref()
            .with_context(|| format!("{} has no terminal sessions.", self.label))?;
        Ok((queries, AgentQuery { label: &self.label, command: self.build_command(settings, workspace)?, workspace }))
    }

    fn build_command(&self, settings: &Settings, workspace: &Path) -> anyhow::Result<Command> {
        let command_line = self.resolve_command_line()?;
        let mut command = Command::new(&command_line[0]);
        command.args(&command_line[1..]).current_dir(workspace).env("PWD", workspace);
        for secret in
            settings.secret_variables.iter().filter(|name| !self.preset.key_variables.contains(&name.as_str()))
        {
            command.env_remove(secret);
        }
        command.envs(self.preset.default_env.iter().copied());
        command.envs(self.env.iter().map(|(name, value)| (name, value.expose_secret())));
        Ok(command)
    }

    /// The result is never empty. An error tells the user how to install or configure the agent.
    fn resolve_command_line(&self) -> anyhow::Result<Vec<String>> {
        let name = &self.name;
        let install = self.preset.install_command;
        match self.command.first() {
            Some(program) => resolve_program(&self.command)
                .with_context(|| format!("`{program}` was not found. Check `command` under [agents.{name}].")),
            None if install.is_empty() => bail!("Set `command` under [agents.{name}]."),
            None => (self.preset.find_command)().with_context(|| format!("Install it with `{install}`.")),
        }
    }
}

/// Returns `command_line` with the executable's absolute path, so that no file in a workspace can shadow it.
fn resolve_program(command_line: &[impl AsRef<str>]) -> Option<Vec<String>> {
    let (program, arguments) = command_line.split_first()?;
    let program = which::which(program.as_ref()).ok()?.into_os_string().into_string().ok()?;
    Some([program].into_iter().chain(arguments.iter().map(|argument| argument.as_ref().to_owned())).collect())
}

fn spawn_runtime<A: Adapter>(launch: LaunchConfig, session: SessionContext) -> RuntimeHandle {
    let label = launch.label.clone();
    let build_command =
        Box::new(move |session: &SessionContext| launch.build_command(&session.settings.borrow(), &session.workspace));
    RuntimeHandle::spawn_runtime(ExternalRuntime::<A> { label, build_command, session, adapter: PhantomData })
}
