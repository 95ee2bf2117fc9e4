//! The [`Runtime`] trait, and the handle through which a session controls a runtime's task.

use std::time::Duration;

use intent::{Effect, Input};
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::{
    RuntimeChannel,
    process::track_process_trees,
    secrets::{EventRedactor, Redactor},
};

/// The number of events that can wait for the journal before the runtime is blocked.
const EVENT_BUFFER_CAPACITY: usize = 256;
/// The time that a runtime has for a graceful shutdown before its task is aborted, and then the limit on the wait
/// for its killed processes.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);
/// The pause after which the end of a stream's last word is shown, even though it matches the start of a secret.
const STREAM_PAUSE_TIMEOUT: Duration = Duration::from_millis(250);

/// One agent, for one session.
pub trait Runtime: Send + 'static {
    /// Performs [`Effect`]s and sends [`intent::RuntimeEvent`]s until `channel` closes, then shuts down gracefully. An
    /// error means that the runtime has failed, and is shown to the user. The future may be dropped at any point, which
    /// must terminate every process that it started.
    fn serve_session(self, channel: RuntimeChannel) -> impl Future<Output = anyhow::Result<()>> + Send;
}

/// The error of a runtime whose agent is not logged in. The text tells the user how to log in.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoginRequired(pub String);

/// The session's end of a [`RuntimeChannel`]. Dropping the handle aborts the runtime.
pub struct RuntimeHandle {
    effects: mpsc::UnboundedSender<Vec<Effect>>,
    events: mpsc::Receiver<Input>,
    redactor: EventRedactor,
    task: AbortOnDropHandle<()>,
    process_trees: TaskTracker,
}

impl RuntimeHandle {
    pub fn spawn_runtime(runtime: impl Runtime) -> Self {
        let (effect_sender, effect_receiver) = mpsc::unbounded_channel();
        let (event_sender, event_receiver) = mpsc::channel(EVENT_BUFFER_CAPACITY);
        let channel = RuntimeChannel::new(effect_receiver, event_sender.clone());
        let process_trees = TaskTracker::new();
        let tracker = process_trees.clone();
        let task = tokio::spawn(async move {
            if let Err(error) = track_process_trees(tracker, runtime.serve_session(channel)).await {
                let build_input = if error.is::<LoginRequired>() { Input::RuntimeRefused } else { Input::RuntimeDied };
                let _ = event_sender.send(build_input(format!("{error:#}"))).await;
            }
        });
        let redactor = EventRedactor::default();
        Self {
            effects: effect_sender,
            events: event_receiver,
            redactor,
            task: AbortOnDropHandle::new(task),
            process_trees,
        }
    }

    pub(crate) fn with_redactor(self, redactor: Redactor) -> Self {
        Self { redactor: EventRedactor::new(redactor), ..self }
    }

    pub fn send_effects(&self, effects: Vec<Effect>) {
        // Sending fails only if the runtime has exited, which `receive_events` reports.
        let _ = self.effects.send(effects);
    }

    /// Waits for at least one event, and returns all that are buffered, redacted. The last event of every runtime is
    /// [`Input::RuntimeDied`] or [`Input::RuntimeRefused`]. Cancel safe.
    pub async fn receive_events(&mut self) -> Vec<Input> {
        let mut redacted = Vec::new();
        while redacted.is_empty() {
            let mut events = Vec::new();
            redacted = tokio::select! {
                biased;
                event_count = self.events.recv_many(&mut events, EVENT_BUFFER_CAPACITY) => {
                    if event_count == 0 {
                        events.push(Input::RuntimeDied("The agent ended without saying why.".to_owned()));
                    }
                    self.redactor.redact_inputs(events)
                }
                () = sleep(STREAM_PAUSE_TIMEOUT), if self.redactor.has_word_suffixes() => {
                    self.redactor.release_word_suffixes()
                }
            };
        }
        redacted
    }

    /// Returns when the runtime and its processes have terminated.
    pub async fn shut_down_runtime(self) {
        let Self { effects, events, mut task, process_trees, .. } = self;
        drop((effects, events));
        if timeout(SHUTDOWN_TIMEOUT, &mut task).await.is_err() {
            task.abort();
            let _ = task.await;
        }
        process_trees.close();
        let _ = timeout(SHUTDOWN_TIMEOUT, process_trees.wait()).await;
    }
}
