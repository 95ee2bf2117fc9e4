//! A model server for tests: it replies from scripts and records each request.
//!
//! Rust tests start a [`Server`] in process. Everything else runs the `scripted-model` binary, which prints its URL
//! (`http://127.0.0.1:PORT`) and serves until it is killed. The model APIs are under `/v1`.
//!
//! Replies are selected by a request's content, not its order, because real agents also make auxiliary requests. A
//! [`Script`] has a marker, and gives one reply to each request whose last user message contains that marker. Any
//! other request gets [`DEFAULT_REPLY`].
//!
//! # Control API
//!
//! | Request | What it does |
//! |---|---|
//! | `POST /control/scripts` | Adds the [`Script`] in the body. |
//! | `PUT /control/rules` | Replaces the [`Rules`] with the body. |
//! | `POST /control/gates/{name}` | Opens a gate permanently. |
//! | `GET /control/gates/{name}` | Responds once a reply has reached that gate. |
//! | `GET /control/requests` | Lists each [`Request`] so far, oldest first. |
//! | `DELETE /control/requests` | Clears the recorded requests. |
//!
//! The list takes three parameters. `marker=TEXT` keeps the requests with that text in any message, `hung_up=true`
//! keeps those that the client closed early, and `count=N` delays the response until N requests match.
//!
//! A script with every kind of [`Step`]:
//!
//! ```json
//! { "marker": "[fix]", "repeat": false, "needs_tools": false, "replies": [
//!     [{"thinking": "Hm."}, {"text": "Looking."}, {"gate": "first"},
//!      {"call": {"name": "shell", "arguments": {"command": "ls"}}}],
//!     [{"half_call": {"name": "shell", "arguments": "{\"comm"}}, "hang"],
//!     [{"pace": {"per_second": 50, "count": 750, "stamped": true}}],
//!     [{"pace": {"per_second": 1000, "chunks": ["# Ti", "tle\n"]}}, "out_of_tokens"],
//!     [{"status": {"code": 429, "headers": {"retry-after": "1"}, "body": "Slow down"}}],
//!     [{"raw": ": a comment"}, {"raw": "data: {}"}, "cut"]
//! ] }
//! ```

mod api;
mod control;
mod reply;
mod request;
mod routes;
mod script;
mod state;

use std::{io, net::Ipv4Addr, ops::Deref, sync::Arc};

use axum::{extract::DefaultBodyLimit, serve::ListenerExt};
use tokio::{net::TcpSocket, task::JoinHandle};

pub use request::{Message, Request, Role, get_unix_micros};
pub use script::{Pace, Rules, Script, Step};
pub use state::{DEFAULT_REPLY, ServerState};

/// Benchmarks open hundreds of connections at once.
const BACKLOG: u32 = 2048;

/// Listens on a free loopback port until it is dropped. Tests control it through its [`ServerState`].
pub struct Server {
    url: String,
    state: Arc<ServerState>,
    task: JoinHandle<io::Result<()>>,
}

impl Server {
    pub async fn start_on_loopback() -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let url = format!("http://{}", socket.local_addr()?);
        // `set_nodelay` fails only on a connection that has already closed.
        let listener = socket.listen(BACKLOG)?.tap_io(|connection| _ = connection.set_nodelay(true));
        let state = Arc::<ServerState>::default();
        let router = routes::build_router().merge(control::build_router()).layer(DefaultBodyLimit::disable());
        let task = tokio::spawn(axum::serve(listener, router.with_state(state.clone())).into_future());
        Ok(Self { url, state, task })
    }

    /// Returns `http://127.0.0.1:PORT`.
    pub fn get_url(&self) -> &str {
        &self.url
    }

    /// Returns `http://127.0.0.1:PORT/v1`.
    pub fn get_base_url(&self) -> String {
        format!("{}/v1", self.url)
    }
}

impl Deref for Server {
    type Target = ServerState;

    fn deref(&self) -> &ServerState {
        &self.state
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}
