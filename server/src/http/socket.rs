//! A client's WebSocket. Reading and writing are concurrent, so pending output never delays a stop command.

use std::time::Duration;

use axum::{
    Extension,
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use futures::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use intent::{Command, CommandId, Draft, DraftChange, Seq, SessionId};
use protocol::{ClientFrame, HEARTBEAT_MILLIS, Resume, ServerFrame};
use tokio::{
    sync::{broadcast::error::RecvError, mpsc},
    time::{Instant, sleep_until, timeout},
};

use super::{
    assets,
    batcher::EventBatcher,
    error::HttpError,
    state::{App, MAX_FRAME_BYTES},
};
use crate::{
    access::Authorization,
    journal,
    sessions::{Feed, Update},
};

/// A client that accepts no frame for this long is disconnected. It resumes when it reconnects.
const SEND_TIMEOUT: Duration = Duration::from_secs(60);
/// The number of replies that can be pending before the server stops reading the client's frames.
const REPLY_CAPACITY: usize = 64;
/// A client that missed more events than this gets a snapshot, which is smaller.
const MAX_RESUME_EVENTS: u64 = 5000;

/// A message from the socket's reader to its writer.
enum Reply {
    Open(SessionId, Option<Resume>),
    CommandResult(SessionId, CommandId, Result<Seq, HttpError>),
    Frame(Box<ServerFrame>),
}

pub async fn upgrade_socket(
    State(app): State<App>,
    Extension(authorization): Extension<Authorization>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let upgrade = upgrade.max_message_size(MAX_FRAME_BYTES).max_frame_size(MAX_FRAME_BYTES).read_buffer_size(8 << 10);
    upgrade.on_upgrade(|socket| serve_socket(app, authorization, socket))
}

async fn serve_socket(app: App, Authorization(revoked): Authorization, socket: WebSocket) {
    let (sink, frames) = socket.split();
    let (replies, inbox) = mpsc::channel(REPLY_CAPACITY);
    let mut writer = SocketWriter {
        app: app.clone(),
        sink,
        feed: None,
        batcher: EventBatcher::new(Instant::now()),
        last_sent: Instant::now(),
    };
    let result = tokio::select! {
        biased;
        () = revoked.cancelled() => None,
        result = read_frames(&app, frames, replies) => Some(result),
        result = writer.write_frames(inbox) => Some(result),
    };
    match result {
        None => {
            let _ = writer.send_frame(&ServerFrame::LoggedOut).await;
        }
        Some(Err(error)) => tracing::debug!("closing a socket: {error:#}"),
        Some(Ok(())) => {}
    }
    let _ = timeout(SEND_TIMEOUT, writer.sink.close()).await;
}

/// Handles frames sequentially, so that commands are decided in the order in which they were sent.
async fn read_frames(
    app: &App,
    mut frames: SplitStream<WebSocket>,
    replies: mpsc::Sender<Reply>,
) -> anyhow::Result<()> {
    while let Some(message) = frames.next().await {
        let Message::Text(text) = message? else { continue };
        let reply = match serde_json::from_str(&text)? {
            ClientFrame::Open { session, resume } => Reply::Open(session, resume),
            ClientFrame::Command { session, command } => {
                let command = Command::from(command);
                Reply::CommandResult(session, command.id, execute_command(app, session, command).await)
            }
            ClientFrame::Draft { session, change } => {
                let draft = save_draft(app, session, change).await.map_err(|error| error.body);
                Reply::Frame(Box::new(ServerFrame::DraftSaved { session, draft }))
            }
            ClientFrame::Seen(session) => {
                // If the write fails, the session only stays marked as unread.
                if let Ok(Some(info)) = app.journal.mark_seen(session).await {
                    app.sessions.broadcast_session(info);
                }
                continue;
            }
        };
        replies.send(reply).await?;
    }
    Ok(())
}

async fn execute_command(app: &App, session: SessionId, command: Command) -> Result<Seq, HttpError> {
    Ok(app.sessions.execute_command(session, command).await??)
}

async fn save_draft(app: &App, session: SessionId, change: DraftChange) -> Result<Draft, HttpError> {
    let draft = app.journal.change_draft(app.journal.find_session_key(session).await?, change).await??;
    app.sessions.get_feeds().notify_draft_changed(session);
    // A failure to prewarm is reported when the message is sent.
    let _ = app.sessions.prewarm_runtime(session).await;
    Ok(draft)
}

struct SocketWriter {
    app: App,
    sink: SplitSink<WebSocket, Message>,
    feed: Option<Feed>,
    batcher: EventBatcher,
    last_sent: Instant,
}

impl SocketWriter {
    async fn write_frames(&mut self, mut replies: mpsc::Receiver<Reply>) -> anyhow::Result<()> {
        let mut broadcasts = self.app.sessions.subscribe_to_broadcasts();
        self.send_hello().await?;
        loop {
            let flush_deadline = self.batcher.get_deadline();
            tokio::select! {
                () = sleep_until(flush_deadline.unwrap_or(self.last_sent)), if flush_deadline.is_some() => {
                    self.flush_events().await?;
                }
                Some(reply) = replies.recv() => self.send_reply(reply).await?,
                update = receive_update(&mut self.feed) => self.forward_update(update).await?,
                item = broadcasts.recv() => match item {
                    Ok(frame) => self.send_frame(&frame).await?,
                    Err(RecvError::Lagged(_)) => {
                        broadcasts = broadcasts.resubscribe();
                        self.send_hello().await?;
                    }
                    Err(RecvError::Closed) => return Ok(()),
                },
                () = sleep_until(self.last_sent + Duration::from_millis(HEARTBEAT_MILLIS)) => {
                    self.send_frame(&ServerFrame::Heartbeat).await?;
                }
            }
        }
    }

    async fn send_hello(&mut self) -> anyhow::Result<()> {
        let epoch = self.app.epoch.clone();
        let setup = self.app.config.build_setup();
        let sessions = self.app.journal.list_sessions(false, None, 0).await?;
        self.send_frame(&ServerFrame::Hello { epoch, assets: assets::BASE.to_owned(), sessions, setup }).await
    }

    async fn send_reply(&mut self, reply: Reply) -> anyhow::Result<()> {
        match reply {
            Reply::Open(session, resume) => self.open_session(session, resume).await,
            Reply::CommandResult(session, command, result) => {
                // The client discards its prediction on the result, so the command's events must be sent first.
                let seq = match &result {
                    Ok(seq) => *seq,
                    // The events that caused a refusal let the client explain it.
                    Err(_) => self.read_last_seq(session).await.unwrap_or_default(),
                };
                while self.feed.as_ref().is_some_and(|feed| feed.id == session && feed.get_cursor() < seq) {
                    let update = receive_update(&mut self.feed).await;
                    self.forward_update(update).await?;
                }
                self.flush_events().await?;
                self.send_frame(&ServerFrame::CommandResult { command, result: result.map_err(|error| error.body) })
                    .await
            }
            Reply::Frame(frame) => self.send_frame(&frame).await,
        }
    }

    async fn read_last_seq(&mut self, session: SessionId) -> Result<Seq, journal::Error> {
        let journal = &self.app.journal;
        journal.read_last_seq(journal.find_session_key(session).await?).await
    }

    async fn open_session(&mut self, id: SessionId, resume: Option<Resume>) -> anyhow::Result<()> {
        (self.feed, self.batcher) = (None, EventBatcher::new(Instant::now()));
        let journal = self.app.journal.clone();
        let key = match journal.find_session_key(id).await {
            Err(journal::Error::UnknownSession) => return self.send_frame(&ServerFrame::SessionDeleted(id)).await,
            key => key?,
        };
        self.app.sessions.restore_model(id).await;
        self.app.sessions.prewarm_blank_session(&journal.read_session_info(key).await?).await;
        let last = journal.read_last_seq(key).await?;
        let is_resumable = |after: &Seq| last.0.checked_sub(after.0).is_some_and(|missed| missed <= MAX_RESUME_EVENTS);
        let after = match resume.filter(|resume| resume.epoch == self.app.epoch).map(|resume| resume.after) {
            Some(after) if is_resumable(&after) => after,
            _ => {
                let session = journal.read_session_info(key).await?.into();
                let snapshot = Box::new(journal.read_snapshot(key).await?);
                let after = snapshot.state.seq;
                self.send_frame(&ServerFrame::Snapshot { session, snapshot }).await?;
                after
            }
        };
        self.feed = Some(self.app.sessions.get_feeds().subscribe_after(id, key, after));
        Ok(())
    }

    async fn forward_update(&mut self, update: journal::Result<Update>) -> anyhow::Result<()> {
        let Some((session, key)) = self.feed.as_ref().map(|feed| (feed.id, feed.key)) else { return Ok(()) };
        match update {
            Ok(Update::Events(events)) if self.batcher.push_events(&events, Instant::now()) => {
                self.flush_events().await?
            }
            Ok(Update::Events(_)) => {}
            Ok(Update::DraftChanged) => {
                self.send_frame(&ServerFrame::Draft { session, draft: self.app.journal.read_draft(key).await? })
                    .await?;
            }
            // The client learns of the deletion from the `SessionDeleted` broadcast.
            Err(journal::Error::UnknownSession) => self.feed = None,
            // A snapshot shows the error, and resumes after the events that cannot be decoded.
            Err(journal::Error::Undecodable { .. }) => self.open_session(session, None).await?,
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    async fn flush_events(&mut self) -> anyhow::Result<()> {
        match (&self.feed, self.batcher.take_batch(Instant::now())) {
            (Some(feed), events) if !events.is_empty() => {
                self.send_frame(&ServerFrame::Events { session: feed.id, events }).await
            }
            _ => Ok(()),
        }
    }

    async fn send_frame(&mut self, frame: &ServerFrame) -> anyhow::Result<()> {
        timeout(SEND_TIMEOUT, self.sink.send(Message::text(serde_json::to_string(frame)?))).await??;
        self.last_sent = Instant::now();
        Ok(())
    }
}

async fn receive_update(feed: &mut Option<Feed>) -> journal::Result<Update> {
    match feed {
        Some(feed) => feed.receive_update().await,
        None => std::future::pending().await,
    }
}
