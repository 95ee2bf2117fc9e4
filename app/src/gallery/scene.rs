//! The definition of one state of the gallery.

use client::ConnectionStatus;

use super::fake_session::FakeSession;

pub struct Scene {
    pub slug: &'static str,
    pub title: &'static str,
    pub script: Script,
    pub client_state: ClientState,
}

type Script = fn(&mut FakeSession) -> &mut FakeSession;

/// The part of a scene that is not derived from events.
#[derive(Clone, Copy)]
pub enum ClientState {
    Default,
    Typed(&'static str),
    /// The composer holds the edit that the script began.
    Editing,
    Rejected,
    /// The controls for sessions in a terminal replace the conversation.
    Terminal,
    /// The outbox holds a steer.
    Unsent {
        status: ConnectionStatus,
        overdue: bool,
    },
}

pub const fn define_scene(slug: &'static str, title: &'static str, script: Script) -> Scene {
    Scene { slug, title, script, client_state: ClientState::Default }
}
