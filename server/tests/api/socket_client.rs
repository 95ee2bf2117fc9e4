//! A WebSocket client for `/api/socket`.

use futures::{SinkExt, StreamExt};
use intent::{Action, Command, CommandId, SessionId, Snapshot};
use protocol::{ClientFrame, Epoch, Resume, ServerFrame};
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{self, Message, client::IntoClientRequest},
};
use uuid::Uuid;

use crate::support::{Server, Session, TEST_TIMEOUT, TOKEN};

pub struct SocketClient {
    pub socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    pub epoch: Epoch,
}

impl Session {
    pub fn parse_id(&self) -> SessionId {
        self.0.parse().unwrap()
    }
}

impl SocketClient {
    pub async fn connect_to_server(server: &Server) -> Self {
        Self::with_headers(server, &[("authorization", &format!("Bearer {TOKEN}"))]).await.unwrap()
    }

    /// The error is the status of a refused upgrade.
    pub async fn with_headers(server: &Server, headers: &[(&'static str, &str)]) -> Result<Self, u16> {
        let mut request = format!("{}/api/socket", server.url.replace("http", "ws")).into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let mut client = match connect_async(request).await {
            Err(tungstenite::Error::Http(response)) => return Err(response.status().as_u16()),
            connected => Self { socket: connected.unwrap().0, epoch: Epoch::default() },
        };
        let Some(ServerFrame::Hello { epoch, .. }) = client.receive_frame().await else { panic!("no hello") };
        Ok(Self { epoch, ..client })
    }

    pub async fn send_frame(&mut self, frame: &ClientFrame) {
        self.socket.send(Message::text(serde_json::to_string(frame).unwrap())).await.unwrap();
    }

    pub async fn open_session(&mut self, session: &Session, resume: Option<Resume>) {
        self.send_frame(&ClientFrame::Open { session: session.parse_id(), resume }).await;
    }

    pub async fn send_command(&mut self, session: &Session, action: Action) -> CommandId {
        let id = CommandId(Uuid::new_v4());
        self.send_frame(&ClientFrame::Command { session: session.parse_id(), command: Command { id, action }.into() })
            .await;
        id
    }

    /// Returns `None` once the socket has closed.
    pub async fn receive_frame(&mut self) -> Option<ServerFrame> {
        match timeout(TEST_TIMEOUT, self.socket.next()).await.unwrap()?.ok()? {
            Message::Text(text) => Some(serde_json::from_str(&text).unwrap()),
            _ => None,
        }
    }

    /// Skips frames until `select_frame` returns a value.
    pub async fn wait_for_frame<T>(&mut self, mut select_frame: impl FnMut(ServerFrame) -> Option<T>) -> T {
        let selected = async {
            loop {
                if let Some(selected) = select_frame(self.receive_frame().await.expect("the socket closed")) {
                    return selected;
                }
            }
        };
        timeout(TEST_TIMEOUT, selected).await.expect("timed out waiting for a matching frame")
    }
}

pub async fn fetch_snapshot(server: &Server, session: &Session) -> Snapshot {
    let mut client = SocketClient::connect_to_server(server).await;
    client.open_session(session, None).await;
    let select_snapshot =
        |frame| if let ServerFrame::Snapshot { snapshot, .. } = frame { Some(*snapshot) } else { None };
    client.wait_for_frame(select_snapshot).await
}
