//! Runs the `midturn` binary in a temporary home directory, and calls its HTTP API. `MIDTURN_BIN` overrides the
//! binary's path.

// Each test binary uses a part of this.
#![allow(dead_code)]

use std::{
    fs,
    path::{Path, PathBuf},
    process::{ExitStatus, Output, Stdio},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    time::{sleep, timeout},
};
use uuid::Uuid;

pub const TOKEN: &str = "a-token-for-tests";
/// Bounds a failing test. No test depends on timing.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(120);

/// The directories, arguments and environment that persist across restarts of a server.
pub struct TestHome {
    directory: TempDir,
    args: Vec<String>,
    env: Vec<(String, String)>,
    /// Shell commands that run before the server, in its process: limits, for example.
    prelude: String,
}

pub struct Server {
    pub home: TestHome,
    pub url: String,
    /// The first line of the server's standard output.
    pub startup_output: String,
    child: Child,
    client: reqwest::Client,
}

/// A session id, which stays valid across restarts.
#[derive(Clone, Debug)]
pub struct Session(pub String);

impl TestHome {
    pub fn new() -> Self {
        let directory = TempDir::new().unwrap();
        fs::create_dir(directory.path().join("workspace")).unwrap();
        Self { directory, args: Vec::new(), env: Vec::new(), prelude: String::new() }.with_env("MIDTURN_TOKEN", TOKEN)
    }

    pub fn resolve_path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn with_args(mut self, args: &[&str]) -> Self {
        self.args.extend(args.iter().map(|arg| (*arg).to_owned()));
        self
    }

    /// The built-in agent, on a scripted model.
    pub fn with_model(self, base_url: &str) -> Self {
        self.with_args(&["--model-url", base_url, "--model", "scripted"])
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn with_config(self, toml: impl AsRef<[u8]>) -> Self {
        fs::write(self.resolve_path("config.toml"), toml).unwrap();
        self
    }

    pub fn with_shell_prelude(self, shell: &str) -> Self {
        Self { prelude: shell.to_owned(), ..self }
    }

    pub async fn start_server(self) -> Server {
        let log = fs::File::options().create(true).append(true).open(self.resolve_path("log")).unwrap();
        let mut child = self.build_serve_command().stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = timeout(TEST_TIMEOUT, BufReader::new(child.stdout.as_mut().unwrap()).lines().next_line()).await;
        let startup_output =
            line.unwrap().unwrap().unwrap_or_else(|| panic!("the server did not start: {}", self.read_log()));
        let link: reqwest::Url = startup_output
            .split(' ')
            .find(|format_suffix| format_suffix.starts_with("http"))
            .unwrap()
            .trim_end_matches('.')
            .parse()
            .unwrap();
        let client = build_client().build().unwrap();
        Server { home: self, url: link.origin().ascii_serialization(), startup_output, child, client }
    }

    /// Asserts that the server fails to start, and returns its standard error.
    pub async fn expect_startup_error(&self) -> String {
        let output =
            timeout(TEST_TIMEOUT, self.build_serve_command().output()).await.expect("the server started").unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    }

    pub async fn run_cli(&self, args: &[&str]) -> Output {
        self.build_command().args(args).output().await.unwrap()
    }

    pub fn read_log(&self) -> String {
        fs::read_to_string(self.resolve_path("log")).unwrap_or_default()
    }

    pub fn build_serve_command(&self) -> Command {
        let mut command = self.build_command();
        command.arg("serve").args(&self.args);
        if !self.args.iter().any(|arg| arg == "--port") {
            command.args(["--port", "0"]);
        }
        command
    }

    fn build_command(&self) -> Command {
        let binary = std::env::var("MIDTURN_BIN").unwrap_or_else(|_| env!("CARGO_BIN_EXE_midturn").to_owned());
        let mut command = self.build_shell_command(&format!("{}\nexec \"$0\" \"$@\"", self.prelude));
        command.arg(binary);
        command
    }

    /// Runs `script` in the workspace, with this home's environment.
    pub fn build_shell_command(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]);
        command
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.directory.path());
        command
            .env("MIDTURN_DATA_DIR", self.resolve_path("data"))
            .env("MIDTURN_CONFIG", self.resolve_path("config.toml"));
        command
            .envs(self.env.iter().cloned())
            .current_dir(self.resolve_path("workspace"))
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }
}

impl Server {
    pub fn get_pid(&self) -> Pid {
        Pid::from_raw(self.child.id().unwrap().try_into().unwrap())
    }

    /// Sends the signal, and waits for the process to end.
    pub async fn stop_with_signal(mut self, signal: Signal) -> (TestHome, ExitStatus) {
        kill(self.get_pid(), signal).unwrap();
        let status = timeout(TEST_TIMEOUT, self.child.wait()).await.unwrap().unwrap();
        (self.home, status)
    }

    pub async fn kill_and_restart(self) -> Self {
        self.stop_with_signal(Signal::SIGKILL).await.0.start_server().await
    }

    /// Builds a request without the access token.
    pub fn build_anonymous_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub fn build_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.build_anonymous_request(method, path).bearer_auth(TOKEN)
    }

    pub async fn send_json(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        read_response(self.build_request(method, path).json(&body)).await
    }

    pub async fn get_json(&self, path: &str) -> Value {
        let (status, body) = read_response(self.build_request(Method::GET, path)).await;
        assert_eq!(status, 200, "GET {path}: {body}");
        body
    }

    /// Creates a session with the default runtime.
    pub async fn create_session(&self) -> Session {
        self.create_session_with_options(json!({})).await
    }

    pub async fn create_session_with_options(&self, options: Value) -> Session {
        let (status, body) = self.send_json(Method::POST, "/api/sessions", options).await;
        assert_eq!(status, 200, "{body}");
        Session(body["id"].as_str().unwrap().to_owned())
    }

    /// Gives the command an id if it has none.
    pub async fn try_send_command(&self, session: &Session, mut command: Value) -> (u16, Value) {
        command.as_object_mut().unwrap().entry("id").or_insert(json!(Uuid::new_v4()));
        self.send_json(Method::POST, &session.build_path("/commands"), command).await
    }

    /// Asserts that `command` succeeds. Returns its id, which is also the id of any message that it creates.
    pub async fn send_command(&self, session: &Session, mut command: Value) -> Value {
        let id = command.as_object_mut().unwrap().entry("id").or_insert(json!(Uuid::new_v4())).clone();
        let (status, body) = self.try_send_command(session, command.clone()).await;
        assert_eq!(status, 200, "{command}: {body}");
        id
    }

    pub async fn get_view(&self, session: &Session) -> Value {
        self.get_json(&session.build_path("")).await
    }

    /// Polls the session's view until `predicate` accepts it.
    pub async fn wait_for_view(&self, session: &Session, predicate: impl Fn(&Value) -> bool) -> Value {
        let mut view = Value::Null;
        let found = timeout(TEST_TIMEOUT, async {
            view = self.get_view(session).await;
            while !predicate(&view) {
                sleep(Duration::from_millis(15)).await;
                view = self.get_view(session).await;
            }
        });
        assert!(found.await.is_ok(), "timed out waiting for a matching view: {view:#}\n{}", self.home.read_log());
        view
    }

    pub async fn wait_until_idle(&self, session: &Session) -> Value {
        self.wait_for_view(session, |view| view["run"].is_null()).await
    }
}

impl Session {
    pub fn build_path(&self, rest: &str) -> String {
        format!("/api/sessions/{}{rest}", self.0)
    }
}

pub fn build_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none())
}

pub async fn read_response(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

/// Polls until `predicate` returns true.
pub async fn wait_until(description: &str, predicate: impl Fn() -> bool) {
    let result = timeout(TEST_TIMEOUT, async {
        while !predicate() {
            sleep(Duration::from_millis(15)).await;
        }
    });
    assert!(result.await.is_ok(), "timed out waiting until {description}");
}

/// Formats the timeline, then the pending, queued and returned messages, one per line.
pub fn format_transcript(view: &Value) -> Vec<String> {
    let format_suffix =
        |value: &Value| value.as_str().map(|format_suffix| format!(" ({format_suffix})")).unwrap_or_default();
    let iter_rows = |list: &str| view[list].as_array().unwrap().iter();
    let text = |row: &Value| row["text"].as_str().unwrap_or_default().to_owned();
    let timeline = iter_rows("timeline").map(|row| match row["kind"].as_str().unwrap() {
        "end" => format!("end{}", format_suffix(&row["outcome"])),
        kind => format!("{kind}{}: {}", format_suffix(&row["receipt"]), text(row)),
    });
    let pending = iter_rows("pending").map(|row| format!("pending{}: {}", format_suffix(&row["receipt"]), text(row)));
    let queue = iter_rows("queue").map(|row| format!("queue{}: {}", format_suffix(&row["state"]), text(row)));
    let returned = iter_rows("returned").map(|row| format!("returned: {}", text(row)));
    let hold = view["hold"].as_str().map(|hold| format!("hold: {hold}"));
    timeline.chain(pending).chain(queue).chain(returned).chain(hold).collect()
}
