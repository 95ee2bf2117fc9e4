//! Renders a scene, and acts as the connection and the HTTP client of its conversation.

use std::{future, mem, sync::Arc};

use client::PendingCommands;
use intent::{
    Action, AttachmentId, Command, CommandError, CommandId, Content, Event, Replica, RunEvent, SessionId, Snapshot,
};
use leptos::prelude::*;
use protocol::ApiError;
use uuid::Uuid;

use super::{
    fake_session::FakeSession,
    fixtures::{GUIDANCE, IMAGE_URL, PROMPT, RESUME_COMMAND, TERMINAL_SESSIONS},
    scene::{ClientState, Scene},
};
use crate::{
    api::{ApiClient, HIGHLIGHT_PATH, HttpClient, Request, ResponseFuture, TERMINAL_SESSIONS_PATH},
    conversation::Conversation,
    pages::terminal::{ResumeCommand, TerminalSessions},
    state::{Connection, Session, Store},
};

#[derive(Clone, Copy)]
pub struct SceneController {
    /// How many of the scene's events are applied.
    pub step: RwSignal<usize>,
    fake_session: RwSignal<FakeSession>,
    client_state: ClientState,
    session: StoredValue<Option<Session>>,
    real_api: ApiClient,
}

/// Replaces the store, the connection and the API client in the context, so that a scene reads none of the user's data.
#[component]
pub fn SceneConversation(controller: SceneController) -> impl IntoView {
    let store = Store::default();
    provide_context(store);
    provide_context::<Arc<dyn Connection>>(Arc::new(controller));
    provide_context(ApiClient::new(Arc::new(controller)));
    let session = Session::new(SessionId(Uuid::nil()), Some(controller.build_snapshot()));
    controller.session.set_value(Some(session));
    controller.apply_client_state(store, session);
    if let ClientState::Terminal = controller.client_state {
        return view! {
            <section class="welcome">
                <TerminalSessions id=session.id />
                <ResumeCommand id=session.id command=RESUME_COMMAND.to_owned() />
            </section>
        }
        .into_any();
    }
    view! { <Conversation session /> }.into_any()
}

impl SceneController {
    /// A `step` of `None` applies all of the scene's events.
    pub fn new(scene: &Scene, step: Option<usize>) -> Self {
        let mut fake_session = FakeSession::new();
        let event_count = (scene.script)(&mut fake_session).events.len();
        Self {
            step: RwSignal::new(step.map_or(event_count, |step| step.min(event_count))),
            fake_session: RwSignal::new(fake_session),
            client_state: scene.client_state,
            session: StoredValue::new(None),
            real_api: ApiClient::from_context(),
        }
    }

    pub fn count_events(self) -> usize {
        self.fake_session.read().events.len()
    }

    /// Returns, for example, "12 of 40: steer placed".
    pub fn format_caption(self) -> String {
        let step = self.step.get();
        let events = &self.fake_session.read().events;
        let label = events[..step].last().map_or("nothing yet", |envelope| get_event_label(&envelope.event));
        format!("{step} of {}: {label}", events.len())
    }

    pub fn seek_to_step(self, step: usize) {
        self.step.set(step.min(self.count_events()));
        if let Some(session) = self.session.get_value() {
            session.load_snapshot(self.build_snapshot());
        }
    }

    fn apply_client_state(self, store: Store, session: Session) {
        match self.client_state {
            ClientState::Default | ClientState::Terminal => {}
            ClientState::Typed(text) => session.editor.set_draft(Content::from_text(text)),
            ClientState::Editing => {
                for edit in session.predicted.get().state.edits {
                    session.enter_edit(edit);
                }
            }
            ClientState::Rejected => {
                session.editor.set_draft(Content::from_text(PROMPT));
                session.show_error(CommandError::QueueFull.to_string());
            }
            ClientState::Unsent { status, overdue } => {
                let run = self.fake_session.read().get_run_id();
                let action = Action::Steer { run, content: Content::from_text(GUIDANCE) };
                let commands = vec![Command { id: self.generate_command_id(), action }];
                session.pending.set(PendingCommands { commands, overdue_count: usize::from(overdue) });
                store.connection_status.set(status);
            }
        }
    }

    fn build_snapshot(self) -> Snapshot {
        let mut replica = Replica::default();
        for envelope in self.fake_session.read_untracked().events.iter().take(self.step.get_untracked()) {
            replica.apply_event(envelope).expect("the events of a `FakeSession` are consecutive");
        }
        replica.get_snapshot().clone()
    }
}

impl Connection for SceneController {
    fn generate_command_id(&self) -> CommandId {
        CommandId(self.fake_session.write_untracked().generate_id())
    }

    fn send_command(&self, _: SessionId, command: Command) -> Result<(), String> {
        let step = self.step.get_untracked();
        let new_events = {
            let mut fake_session = self.fake_session.write();
            fake_session.truncate_events(step);
            fake_session.handle_user_command(command);
            fake_session.events[step..].to_vec()
        };
        self.step.set(step + new_events.len());
        let result = self.session.get_value().map_or(Ok(()), |session| session.apply_events(&new_events));
        result.map_err(|_| "The scene has lost its place. Reload it.".to_owned())
    }

    fn resolve_overdue_commands(&self, id: SessionId, should_send: bool) {
        let Some(session) = self.session.get_value() else { return };
        let pending = mem::take(&mut *session.pending.write());
        for command in pending.commands {
            match command.action.get_content() {
                Some(content) if !should_send => session.restore_to_draft(content),
                _ => self.send_command(id, command).unwrap_or_else(|message| session.show_error(message)),
            }
        }
    }
}

impl HttpClient for SceneController {
    /// Forwards only highlighting requests, which read none of the user's data.
    fn send_request(&self, request: Request) -> ResponseFuture {
        if request.path == HIGHLIGHT_PATH {
            return self.real_api.get_http_client().send_request(request);
        }
        let error = ApiError { code: "gallery".to_owned(), message: "The gallery stores nothing.".to_owned() };
        let is_listing = request.path.starts_with(TERMINAL_SESSIONS_PATH);
        Box::pin(future::ready(if is_listing { Ok(TERMINAL_SESSIONS.to_owned()) } else { Err(error) }))
    }

    fn get_attachment_url(&self, _: AttachmentId) -> String {
        IMAGE_URL.to_owned()
    }
}

/// Names only the main events, because serializing events to name all of them would enlarge the bundle.
fn get_event_label(event: &Event) -> &'static str {
    match event {
        Event::MessageStored(_) => "message stored",
        Event::Run(_, RunEvent::Started(_)) => "run started",
        Event::Run(_, RunEvent::TurnDispatched) => "turn handed over",
        Event::Run(_, RunEvent::TurnAccepted { .. }) => "turn accepted",
        Event::Run(_, RunEvent::Work(_)) => "agent worked",
        Event::Run(_, RunEvent::SteerAdded(_)) => "became a steer",
        Event::Run(_, RunEvent::SteerDispatched(_)) => "steer handed over",
        Event::Run(_, RunEvent::SteerDelivered(_)) => "steer delivered",
        Event::Run(_, RunEvent::SteerPlaced { .. }) => "steer placed",
        Event::Run(_, RunEvent::SteerApplied(_)) => "steer applied",
        Event::Run(_, RunEvent::RequestOpened(_)) => "approval asked",
        Event::Run(_, RunEvent::StopRequested) => "stop stored",
        Event::QueueHeld(_) => "queue held",
        Event::MessageReturned { .. } => "message returned",
        Event::Run(_, RunEvent::Ended(_)) => "run ended",
        _ => "bookkeeping",
    }
}
