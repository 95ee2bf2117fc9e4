//! The tab's WebSocket.

use gloo_events::EventListener;
use leptos::prelude::location;
use protocol::ClientFrame;
use wasm_bindgen::JsCast;
use web_sys::{MessageEvent, WebSocket};

/// Dropping it closes the socket, after which neither of its callbacks runs.
pub struct Socket {
    socket: WebSocket,
    _listeners: [EventListener; 2],
}

impl Socket {
    /// Returns `None` if the browser refuses to create a socket.
    pub fn new(on_message: impl Fn(&str) + 'static, on_close: impl Fn() + 'static) -> Option<Self> {
        let url = location().origin().ok()?.replacen("http", "ws", 1) + "/api/socket";
        let socket = WebSocket::new(&url).ok()?;
        let message_listener = EventListener::new(&socket, "message", move |event| {
            on_message(&event.unchecked_ref::<MessageEvent>().data().as_string().unwrap_or_default());
        });
        let close_listener = EventListener::new(&socket, "close", move |_| on_close());
        Some(Self { socket, _listeners: [message_listener, close_listener] })
    }

    /// Errors are ignored, because the client resends unacknowledged frames on the next socket.
    pub fn send_frame(&self, frame: &ClientFrame) {
        let _ = self.socket.send_with_str(&serde_json::to_string(frame).expect("a frame is serializable"));
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = self.socket.close();
    }
}
