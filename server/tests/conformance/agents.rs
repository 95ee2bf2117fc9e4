//! Each agent's expected behaviour, its tool calls, and the configuration that points it at the scripted model.

use std::{env, fs, path::PathBuf};

use scripted_model::Step;
use serde_json::{Value, json};

use crate::support::TestHome;

const HERMES_CONFIG_PATH: &str = ".hermes/config.yaml";

pub struct Agent {
    pub name: &'static str,
    /// The runtime's name in Midturn.
    pub runtime: &'static str,
    /// The executable's name, or `None` for the built-in agent.
    pub program: Option<&'static str>,
    pub requirement: Requirement,
    /// What the agent's own steer does, which is all that Midturn uses with `steer_timing = "next_step"`.
    pub own_steer_support: SteerSupport,
    /// Midturn cancels the agent's message, and sends a steer as the next prompt.
    pub is_preemptible: bool,
    /// The agent removes a turn that did not complete from its conversation.
    pub discards_unfinished_turns: bool,
    /// The agent requests permission before it changes a file, and includes the diff.
    pub requests_edit_permission: bool,
    /// The agent forwards images to a model at a custom URL.
    pub accepts_images: bool,
    /// The agent starts a turn when a job or a subagent ends after its own turn.
    pub reacts_to_background_work: bool,
    pub build_shell_call: fn(command: &str) -> Step,
    /// Builds a call that returns while its command runs, if Midturn can convert that command to a job.
    pub build_yielding_shell_call: Option<fn(command: &str) -> Step>,
    /// Builds a call that starts a subagent named `Helper`, if Midturn relays the agent's subagents.
    pub build_subagent_call: Option<fn(prompt: &str) -> Step>,
    /// Builds a call that asks `Which colour?`, with the choices `Red` and `Blue`.
    pub build_question_call: Option<fn() -> Step>,
    /// Builds the calls that replace the only line of a file.
    pub build_edit_calls: fn(path: &str, old: &str, new: &str) -> Vec<Step>,
    /// Builds a call that creates a plan with one step, if the agent reports plans.
    pub build_plan_call: fn(step: &str) -> Option<Step>,
    pub configure_home: fn(TestHome, model: &str) -> TestHome,
    /// Removes start-up work that no case depends on, because starting agents is most of the suite's processor time.
    pub shorten_startup: fn(TestHome) -> TestHome,
    /// Additional lines for Midturn's config file. `MODEL_URL` stands for the scripted model's URL.
    pub config: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Requirement {
    Required,
    OptIn,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SteerSupport {
    Confirmed,
    Unconfirmed,
    UnconfirmedDuringTools,
    Unsupported,
}

pub const AGENTS: &[Agent] = &[
    BUILTIN,
    BUILTIN_RESPONSES,
    BUILTIN_ANTHROPIC,
    CODEX,
    CLAUDE,
    CLAUDE_V1,
    OPENCODE,
    HERMES,
    GEMINI,
    QWEN,
    CODEWHALE,
];

const BUILTIN: Agent = Agent {
    name: "builtin",
    runtime: "builtin",
    program: None,
    requirement: Requirement::Required,
    own_steer_support: SteerSupport::Confirmed,
    is_preemptible: false,
    discards_unfinished_turns: false,
    requests_edit_permission: true,
    accepts_images: true,
    reacts_to_background_work: false,
    build_shell_call: |command| Step::new_call("shell", json!({"command": command})),
    build_yielding_shell_call: None,
    build_subagent_call: None,
    build_question_call: None,
    build_edit_calls: |path, old, new| {
        let edit_call = Step::new_call("edit_file", json!({"path": path, "old_text": old, "new_text": new}));
        vec![Step::new_call("read_file", json!({"path": path})), edit_call]
    },
    build_plan_call: |_| None,
    configure_home: |home, model| home.with_model(&format!("{model}/v1")),
    shorten_startup: |home| home.with_env("NODE_COMPILE_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/node-cache")),
    config: "",
};

const BUILTIN_RESPONSES: Agent = Agent {
    name: "builtin_responses",
    configure_home: |home, _| home,
    config: "model = 'scripted'\nproviders.scripted = { api = 'responses', url = 'MODEL_URL/v1' }",
    ..BUILTIN
};

const BUILTIN_ANTHROPIC: Agent = Agent {
    name: "builtin_anthropic",
    config: "model = 'scripted'\nproviders.scripted = { api = 'anthropic', url = 'MODEL_URL' }",
    ..BUILTIN_RESPONSES
};

pub const CODEX: Agent = Agent {
    name: "codex",
    runtime: "codex",
    program: Some("codex"),
    build_shell_call: |command| Step::new_call("exec_command", json!({"cmd": command, "yield_time_ms": 30_000})),
    build_yielding_shell_call: Some(|command| {
        Step::new_call("exec_command", json!({"cmd": command, "yield_time_ms": 250}))
    }),
    build_subagent_call: Some(|prompt| {
        Step::new_call("multi_agent_v1.spawn_agent", json!({"message": format!("Helper\n{prompt}")}))
    }),
    build_edit_calls: |path, old, new| {
        let patch = format!("*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch");
        vec![(CODEX.build_shell_call)(&format!("apply_patch <<'END'\n{patch}\nEND"))]
    },
    build_plan_call: |step| {
        Some(Step::new_call("update_plan", json!({"plan": [{"step": step, "status": "in_progress"}]})))
    },
    configure_home: |home, model| {
        let config = format!(
            r#"
            model = "scripted"
            model_provider = "scripted"
            # A killed sandbox leaves an empty `.git` in each writable root, which would make /tmp a project for others.
            sandbox_workspace_write.exclude_slash_tmp = true
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            otel.metrics_exporter = "none"
            tools.update_plan.enabled = true
            features = {{ plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false }}
            model_providers.scripted = {{ name = "scripted", base_url = "{model}/v1", wire_api = "responses" }}
            "#
        );
        write_file(home, ".codex/config.toml", config)
    },
    ..BUILTIN
};

pub const CLAUDE: Agent = Agent {
    name: "claude",
    runtime: "claude",
    program: Some("claude-agent-acp"),
    is_preemptible: true,
    reacts_to_background_work: true,
    build_shell_call: |command| Step::new_call("Bash", json!({"command": command})),
    build_yielding_shell_call: Some(|command| {
        Step::new_call("Bash", json!({"command": command, "run_in_background": true}))
    }),
    build_subagent_call: Some(|prompt| {
        Step::new_call("Agent", json!({"description": "Helper", "prompt": prompt, "subagent_type": "general-purpose"}))
    }),
    build_question_call: Some(|| Step::new_call("AskUserQuestion", json!({"questions": [build_question()]}))),
    build_edit_calls: |path, old, new| build_read_and_replace_calls("Read", "Edit", path, old, new),
    build_plan_call: |step| Some(Step::new_call("TaskCreate", json!({"subject": step, "description": step}))),
    configure_home: |home, model| {
        let home = home
            .with_env("ANTHROPIC_BASE_URL", model)
            .with_env("ANTHROPIC_API_KEY", "none")
            .with_env("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1");
        enable_variables(
            home,
            &["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"],
        )
    },
    ..BUILTIN
};

/// Claude as a custom agent that is offered only ACP version 1, because no pinned version 1 agent supports steering.
const CLAUDE_V1: Agent = Agent {
    name: "acp_v1",
    runtime: "custom",
    requirement: Requirement::OptIn,
    own_steer_support: SteerSupport::Unconfirmed,
    is_preemptible: false,
    build_yielding_shell_call: None,
    build_subagent_call: None,
    build_question_call: None,
    config: r#"
        agents.custom.env.ANTHROPIC_API_KEY = "none"
        agents.custom.command = ["sh", "-c", """sed -u '1s/"protocolVersion":2/"protocolVersion":1/' | claude-agent-acp"""]
    "#,
    ..CLAUDE
};

pub const OPENCODE: Agent = Agent {
    name: "opencode",
    runtime: "opencode",
    program: Some("opencode"),
    own_steer_support: SteerSupport::Unsupported,
    is_preemptible: true,
    build_shell_call: |command| Step::new_call("bash", json!({"command": command, "description": "A command"})),
    build_subagent_call: Some(|prompt| {
        Step::new_call("task", json!({"description": "Helper", "prompt": prompt, "subagent_type": "general"}))
    }),
    build_edit_calls: |path, old, new| {
        vec![Step::new_call("edit", json!({"filePath": path, "oldString": old, "newString": new}))]
    },

    configure_home: |home, model| {
        let options = json!({"baseURL": format!("{model}/v1"), "apiKey": "none"});
        let models = json!({"scripted": {"modalities": {"input": ["text", "image"], "output": ["text"]}}});
        let provider = json!({"scripted": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}});
        let config =
            json!({"model": "scripted/scripted", "provider": provider, "share": "disabled", "autoupdate": false});
        let disabling_variables =
            ["OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_DEFAULT_PLUGINS", "OPENCODE_DISABLE_LSP_DOWNLOAD"];
        write_file(enable_variables(home, &disabling_variables), ".config/opencode/opencode.json", config)
    },
    // The bundled catalog of hosted models takes half of the start.
    shorten_startup: |home| {
        let catalog = home.resolve_path("models.json");
        write_file(home, "models.json", "{}").with_env("OPENCODE_MODELS_PATH", catalog.to_str().unwrap())
    },
    ..BUILTIN
};

pub const HERMES: Agent = Agent {
    name: "hermes",
    runtime: "hermes",
    program: Some("hermes"),
    own_steer_support: SteerSupport::UnconfirmedDuringTools,
    is_preemptible: true,
    requests_edit_permission: false,
    build_shell_call: |command| Step::new_call("terminal", json!({"command": command})),
    build_yielding_shell_call: Some(|command| {
        Step::new_call("terminal", json!({"command": command, "background": true}))
    }),
    build_question_call: Some(|| {
        Step::new_call("clarify", json!({"question": "Which colour?", "choices": ["Red", "Blue"]}))
    }),
    build_edit_calls: |path, old, new| {
        vec![Step::new_call("patch", json!({"path": path, "old_string": old, "new_string": new}))]
    },
    build_plan_call: |step| {
        Some(Step::new_call("todo", json!({"todos": [{"id": "1", "content": step, "status": "in_progress"}]})))
    },
    configure_home: |home, model| {
        // JSON is valid YAML.
        let config = json!({
            "model": {
                "provider": "custom", "default": "scripted", "base_url": format!("{model}/v1"), "api_key": "none",
                "context_length": 200_000, "supports_vision": true,
            },
            "model_catalog": {"enabled": false},
            "security": {"tirith_enabled": false, "allow_lazy_installs": false},
            "auxiliary": {"title_generation": {"enabled": false}},
            "approvals": {"mode": "manual"},
            "curator": {"enabled": false},
        });
        write_file(home, HERMES_CONFIG_PATH, config)
    },
    // The probe runs pip, to describe the machine's Python to the model.
    shorten_startup: |home| {
        let mut config: Value = fs::read_to_string(home.resolve_path(HERMES_CONFIG_PATH)).unwrap().parse().unwrap();
        config["agent"] = json!({"environment_probe": false});
        write_file(home, HERMES_CONFIG_PATH, config)
    },
    ..BUILTIN
};

pub const GEMINI: Agent = Agent {
    name: "gemini",
    runtime: "gemini",
    program: Some("gemini"),
    requirement: Requirement::OptIn,
    own_steer_support: SteerSupport::Unsupported,
    discards_unfinished_turns: true,
    build_shell_call: |command| {
        Step::new_call("run_shell_command", json!({"command": command, "is_background": false}))
    },
    build_yielding_shell_call: Some(|command| {
        Step::new_call("run_shell_command", json!({"command": command, "is_background": true}))
    }),
    build_edit_calls: |path, old, new| {
        let arguments = json!({"file_path": path, "old_string": old, "new_string": new, "instruction": "Replace it"});
        vec![Step::new_call("replace", arguments)]
    },
    configure_home: |home, model| {
        let home = home.with_env("GOOGLE_GEMINI_BASE_URL", model).with_env("GEMINI_API_KEY", "none");
        write_file(home, ".gemini/settings.json", build_offline_settings("gemini-api-key", "gemini-2.5-flash"))
    },
    ..BUILTIN
};

pub const QWEN: Agent = Agent {
    name: "qwen",
    runtime: "qwen",
    program: Some("qwen"),
    is_preemptible: true,
    discards_unfinished_turns: false,
    reacts_to_background_work: true,
    build_subagent_call: Some(|prompt| {
        Step::new_call("agent", json!({"description": "Helper", "prompt": prompt, "run_in_background": false}))
    }),
    build_question_call: Some(|| Step::new_call("ask_user_question", json!({"questions": [build_question()]}))),
    build_edit_calls: |path, old, new| build_read_and_replace_calls("read_file", "edit", path, old, new),
    configure_home: |home, model| {
        write_file(
            configure_openai(home, model, "qwen3-vl-plus"),
            ".qwen/settings.json",
            build_offline_settings("openai", "qwen3-vl-plus"),
        )
    },
    ..GEMINI
};

pub const CODEWHALE: Agent = Agent {
    name: "codewhale",
    runtime: "codewhale",
    program: Some("codewhale"),
    is_preemptible: true,
    accepts_images: false,
    requirement: Requirement::OptIn,
    build_shell_call: |command| Step::new_call("bash", json!({"command": command})),
    build_yielding_shell_call: Some(|command| Step::new_call("bash", json!({"command": command, "timeout": 1}))),
    build_question_call: Some(|| {
        let mut question = build_question();
        question["id"] = "colour".into();
        Step::new_call("request_user_input", json!({"questions": [question]}))
    }),
    build_edit_calls: |path, old, new| {
        let edit = json!({"path": path, "edits": [{"oldText": old, "newText": new}]});
        vec![Step::new_call("read", json!({"path": path})), Step::new_call("edit", edit)]
    },
    build_plan_call: |step| {
        Some(Step::new_call("todo_write", json!({"todos": [{"content": step, "status": "in_progress"}]})))
    },
    configure_home: |home, model| {
        let home = configure_openai(home, model, "gpt-4o").with_env("CODEWHALE_PROVIDER", "openai");
        // A debug build needs the larger stack.
        home.with_env("CODEWHALE_TELEMETRY", "0")
            .with_env("CODEWHALE_NO_UPDATE_CHECK", "1")
            .with_env("RUST_MIN_STACK", "67108864")
    },
    ..BUILTIN
};

impl Agent {
    /// Creates a scratch home in which the pinned program uses the scripted model at `model_url`.
    pub fn create_home(&self, model_url: &str) -> TestHome {
        let home = TestHome::new();
        let directories = [home.resolve_path("bin"), get_program_directory()].map(|path| path.display().to_string());
        let path = format!("{}:{}", directories.join(":"), env::var("PATH").unwrap());
        (self.configure_home)(home.with_env("PATH", &path), model_url)
    }

    /// Checks only for the pinned version, and ignores any other version on the `PATH`.
    pub fn is_installed(&self) -> bool {
        self.program.is_none_or(|program| get_program_directory().join(program).exists())
    }
}

/// Returns the directory in which `e2e/agents/install` links the executables.
pub fn get_program_directory() -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|directory| !directory.is_empty());
    cache.map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from).join("midturn/agents/bin")
}

fn write_file(home: TestHome, name: &str, content: impl ToString) -> TestHome {
    let path = home.resolve_path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content.to_string()).unwrap();
    home
}

fn enable_variables(home: TestHome, variables: &[&str]) -> TestHome {
    variables.iter().fold(home, |home, variable| home.with_env(variable, "1"))
}

fn configure_openai(home: TestHome, url: &str, model: &str) -> TestHome {
    home.with_env("OPENAI_BASE_URL", &format!("{url}/v1"))
        .with_env("OPENAI_API_KEY", "none")
        .with_env("OPENAI_MODEL", model)
}

fn build_offline_settings(auth_type: &str, model: &str) -> Value {
    json!({
        "security": {"auth": {"selectedType": auth_type}},
        "model": {"name": model},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
        "general": {"enableAutoUpdate": false},
    })
}

fn build_question() -> Value {
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": "A colour"}));
    json!({"question": "Which colour?", "header": "Colour", "multiSelect": false, "options": options})
}

fn build_read_and_replace_calls(read: &str, replace: &str, path: &str, old: &str, new: &str) -> Vec<Step> {
    let change = json!({"file_path": path, "old_string": old, "new_string": new});
    vec![Step::new_call(read, json!({"file_path": path})), Step::new_call(replace, change)]
}
