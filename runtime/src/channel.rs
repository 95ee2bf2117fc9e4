//! The runtime's end of the channel to its session.

use std::collections::VecDeque;

use intent::{Effect, Input, RunId, RuntimeEvent, SessionUpdate};
use tokio::sync::mpsc;

pub struct RuntimeChannel {
    pub effects: EffectReceiver,
    pub events: EventSender,
}

pub struct EffectReceiver {
    batches: mpsc::UnboundedReceiver<Vec<Effect>>,
    current_batch: VecDeque<Effect>,
}

#[derive(Clone)]
pub struct EventSender(mpsc::Sender<Input>);

impl RuntimeChannel {
    pub(crate) fn new(batches: mpsc::UnboundedReceiver<Vec<Effect>>, events: mpsc::Sender<Input>) -> Self {
        Self { effects: EffectReceiver { batches, current_batch: VecDeque::new() }, events: EventSender(events) }
    }
}

impl EffectReceiver {
    /// Returns `None` when the session has closed the channel. Cancel safe.
    pub async fn receive_effect(&mut self) -> Option<Effect> {
        while self.current_batch.is_empty() {
            self.current_batch = self.batches.recv().await?.into();
        }
        self.current_batch.pop_front()
    }

    /// Returns an effect that has already arrived. The effects of one decision arrive together.
    pub fn try_receive_effect(&mut self) -> Option<Effect> {
        while self.current_batch.is_empty() {
            self.current_batch = self.batches.try_recv().ok()?.into();
        }
        self.current_batch.pop_front()
    }
}

impl EventSender {
    /// Waits while the event buffer is full. If the future is dropped meanwhile, `event` is not sent.
    pub async fn send_event(&self, run: RunId, event: RuntimeEvent) {
        // The receiver is closed only during shutdown, which the runtime detects through `receive_effect`.
        let _ = self.0.send(Input::Runtime(run, event)).await;
    }

    pub async fn send_update(&self, update: SessionUpdate) {
        let _ = self.0.send(Input::Session(update)).await;
    }
}
