//! A minimal client of ACP, of the Hermes gateway, and of Codewhale's HTTP API.

use std::process::Stdio;

use eventsource_stream::Eventsource;
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use reqwest::{Client, Method, Response};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
};

use crate::support::{TOKEN, TestHome, build_client};

pub struct BareAgent {
    process: Child,
    messages: BoxStream<'static, String>,
    protocol: Protocol,
    session_id: Value,
    last_id: u64,
}

enum Protocol {
    Acp,
    Hermes,
    Codewhale { client: Client, thread_url: String, turn_id: String },
}

impl BareAgent {
    pub async fn start_agent(home: &TestHome, command_line: &[String], name: &str) -> Self {
        let server_command = home.build_serve_command();
        let variables = server_command.as_std().get_envs().filter_map(|(name, value)| Some((name, value?)));
        let cwd = home.resolve_path("workspace");
        let mut command = Command::new(&command_line[0]);
        command.args(&command_line[1..]).env_clear().envs(variables).env("CODEWHALE_RUNTIME_TOKEN", TOKEN);
        command.current_dir(&cwd).kill_on_drop(true);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let messages =
            stream::unfold(lines, async |mut lines| Some((lines.next_line().await.unwrap()?, lines))).boxed();
        let mut agent = Self { process, messages, protocol: Protocol::Acp, session_id: Value::Null, last_id: 0 };
        match name {
            "codewhale" => agent.open_thread(json!({"workspace": cwd})).await,
            "hermes" => {
                agent.protocol = Protocol::Hermes;
                agent.send_request("session.create", json!({"cwd": cwd})).await;
                agent.session_id = agent.wait_for_result("stored_session_id").await["session_id"].take();
            }
            _ => {
                let info = json!({"name": "benchmark", "version": "0"});
                agent.send_request("initialize", json!({"protocolVersion": 2, "capabilities": {}, "info": info})).await;
                agent.wait_for_message("protocolVersion").await;
                agent.send_request("session/new", json!({"cwd": cwd, "mcpServers": []})).await;
                agent.session_id = agent.wait_for_result(r#""result":{"sessionId""#).await["sessionId"].take();
            }
        }
        agent
    }

    pub async fn send_prompt(&mut self, text: &str) {
        let id = self.session_id.clone();
        match &mut self.protocol {
            Protocol::Acp => {
                let params = json!({"sessionId": id, "prompt": [{"type": "text", "text": text}]});
                self.send_request("session/prompt", params).await;
            }
            Protocol::Hermes => self.send_request("prompt.submit", json!({"session_id": id, "text": text})).await,
            Protocol::Codewhale { client, thread_url, turn_id } => {
                let response = post_json(client, format!("{thread_url}/turns"), json!({"prompt": text})).await;
                *turn_id = response["turn"]["id"].as_str().unwrap().to_owned();
            }
        }
    }

    pub async fn cancel_turn(&mut self) {
        let id = self.session_id.clone();
        match &self.protocol {
            Protocol::Acp => {
                self.send_frame(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": id}}))
                    .await;
            }
            Protocol::Hermes => self.send_request("session.interrupt", json!({"session_id": id})).await,
            Protocol::Codewhale { client, thread_url, turn_id } => {
                post_json(client, format!("{thread_url}/turns/{turn_id}/interrupt"), json!({})).await;
            }
        }
        self.wait_for_turn_end().await;
    }

    pub async fn wait_for_turn_end(&mut self) {
        let markers: &[&str] = match self.protocol {
            Protocol::Acp => &["stopReason"],
            Protocol::Hermes => &["message.complete", "session.info"],
            Protocol::Codewhale { .. } => &["turn.completed"],
        };
        for marker in markers {
            self.wait_for_message(marker).await;
        }
    }

    pub async fn wait_for_message(&mut self, marker: &str) -> String {
        loop {
            let message = self.messages.next().await.expect("the agent exited");
            if message.contains(marker) {
                return message;
            }
        }
    }

    async fn wait_for_result(&mut self, marker: &str) -> Value {
        self.wait_for_message(marker).await.parse::<Value>().unwrap()["result"].take()
    }

    async fn open_thread(&mut self, options: Value) {
        let line = self.wait_for_message("listening on").await;
        let threads_url = format!("{}/v1/threads", line.split_whitespace().next_back().unwrap());
        let client = build_client().build().unwrap();
        let thread = post_json(&client, threads_url.clone(), options).await;
        let thread_url = format!("{threads_url}/{}", thread["id"].as_str().unwrap());
        let request = client.request(Method::GET, format!("{thread_url}/events")).bearer_auth(TOKEN);
        let events = request.send().await.unwrap().bytes_stream().eventsource().map(|event| event.unwrap().data);
        // Standard output stays open, because a write to a closed pipe would fail.
        let stdout = std::mem::replace(&mut self.messages, stream::empty().boxed());
        self.messages = stream::select(stdout, events).boxed();
        self.protocol = Protocol::Codewhale { client, thread_url, turn_id: String::new() };
    }

    async fn send_request(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.send_frame(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})).await;
    }

    async fn send_frame(&mut self, frame: Value) {
        self.process.stdin.as_mut().unwrap().write_all(format!("{frame}\n").as_bytes()).await.unwrap();
    }
}

async fn post_json(client: &Client, url: String, body: Value) -> Value {
    let response = client.post(url).bearer_auth(TOKEN).json(&body).send().await.and_then(Response::error_for_status);
    response.unwrap().json().await.unwrap()
}
