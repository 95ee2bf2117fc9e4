//! The empty state of a session: an introduction, and the choice of agent and workspace.

use icondata_lu::{LuCornerDownRight, LuListEnd, LuSquare};
use intent::{Content, view::SubmitMode};
use leptos::{html::Input, prelude::*};
use protocol::{RuntimeInfo, SessionChange};

use super::terminal::TerminalSessions;
use crate::{
    api::ApiClient,
    state::{Session, Store},
    widgets::{DataList, Disclosure, Icon, Radio, Show, format_count, use_matches},
};

/// The agent and workspace that the page shows. A message is not sent until the server has stored both.
#[derive(Clone, Copy)]
struct SetupForm {
    session: Session,
    store: Store,
    api: ApiClient,
    unsaved: StoredValue<SessionChange>,
    error: RwSignal<Option<String>>,
    /// A request outlives the control that started it.
    owner: StoredValue<Owner>,
}

impl SetupForm {
    fn new(session: Session) -> Self {
        on_cleanup(move || _ = session.submit_interceptor.try_set_value(None));
        Self {
            session,
            store: Store::from_context(),
            api: ApiClient::from_context(),
            unsaved: StoredValue::default(),
            error: RwSignal::default(),
            owner: StoredValue::new(Owner::current().unwrap_or_default()),
        }
    }

    fn record_change(self, update: impl FnOnce(&mut SessionChange)) {
        self.unsaved.update_value(update);
        let interceptor = self.owner.get_value().with(|| Callback::new(move |mode| self.save_changes(Some(mode))));
        self.session.submit_interceptor.set_value(Some(interceptor));
    }

    /// With `submit_mode`, submits the composer's content once the changes are stored.
    fn save_changes(self, submit_mode: Option<SubmitMode>) {
        let Self { session, store, api, unsaved, error, owner } = self;
        // Removing the focused field fires `change` after the form is disposed.
        let Some(change) = unsaved.try_get_value() else { return };
        let task = async move {
            match api.update_session(session.id, &change).await {
                Ok(info) => {
                    error.set(None);
                    if change == *unsaved.read_value() {
                        unsaved.set_value(SessionChange::default());
                        session.submit_interceptor.set_value(None);
                    }
                    store.upsert_session(info);
                    if let Some(mode) = submit_mode.filter(|_| !session.editor.with_content(Content::is_empty)) {
                        session.submit_content(mode, store.get_model(session.id));
                    }
                }
                // The field can be scrolled out of view, so a refused submit is reported next to the composer.
                Err(message) if submit_mode.is_some() => {
                    error.set(None);
                    session.show_error(format!("Not sent. {message}"));
                }
                Err(message) => error.set(Some(message)),
            }
            Ok(())
        };
        owner.get_value().with(|| store.spawn_task(task));
    }
}

#[component]
pub fn Welcome(session: Session) -> impl IntoView {
    let form = SetupForm::new(session);
    let store = form.store;
    let actions = [
        (LuListEnd, "Queue", "It waits, then goes as the next turn."),
        (LuCornerDownRight, "Steer", "It guides the run that is under way."),
        (LuSquare, "Stop", "The run ends. Nothing is sent or deleted."),
    ];
    let render_action = |(icon, name, description)| {
        view! {
            <li>
                <b>
                    <Icon icon />
                    {name}
                </b>
                {description}
            </li>
        }
    };
    let runtimes = Memo::new(move |_| store.setup.read().runtimes.clone());
    view! {
        <section class="welcome">
            <h2>"What shall we work on?"</h2>
            <p>"Keep typing while the agent works. Nothing you write is lost."</p>
            <ul class="verbs-explained">{actions.into_iter().map(render_action).collect_view()}</ul>
            {move || view! { <AgentPicker form runtimes=runtimes.get() /> }}
            <Show when=move || store.find_runtime(session.id).is_some_and(|runtime| !runtime.demo)>
                <WorkspacePicker form />
            </Show>
            <Show when=move || store.find_runtime(session.id).is_some_and(|runtime| runtime.has_terminal_sessions)>
                <TerminalSessions id=session.id />
            </Show>
            {move || form.error.get().map(|message| view! { <p class="problem" role="alert">{message}</p> })}
        </section>
    }
}

#[component]
fn AgentPicker(form: SetupForm, runtimes: Vec<RuntimeInfo>) -> impl IntoView {
    let SetupForm { session, store, .. } = form;
    let (installed, missing): (Vec<_>, Vec<_>) = runtimes.into_iter().partition(|runtime| runtime.missing.is_none());
    let render_option = move |RuntimeInfo { name, label, .. }| {
        let runtime = Some(name.clone());
        let checked = Signal::derive(move || store.find_session(session.id).is_some_and(|info| info.runtime == name));
        let on_select = move || {
            form.record_change(|change| change.runtime.clone_from(&runtime));
            form.save_changes(None);
        };
        view! { <Radio name="agent" label checked on_select /> }
    };
    let render_instructions = |RuntimeInfo { label, missing, .. }| {
        view! {
            <dt>{label}</dt>
            <dd>{missing}</dd>
        }
    };
    let missing_list = (!missing.is_empty()).then(|| {
        let summary = format!("How to get {}", format_count(missing.len(), "more agent")).into_any();
        view! {
            <Disclosure class="missing" summary>
                <dl>{missing.iter().cloned().map(render_instructions).collect_view()}</dl>
            </Disclosure>
        }
    });
    view! {
        <div class="field">
            <span>"Agent"</span>
            <div class="choices" role="radiogroup" aria-label="Agent">
                {installed.into_iter().map(render_option).collect_view()}
            </div>
            {missing_list}
        </div>
    }
}

#[component]
fn WorkspacePicker(form: SetupForm) -> impl IntoView {
    let SetupForm { session, store, api, .. } = form;
    let workspace = Memo::new(move |_| store.find_session(session.id).map_or_default(|info| info.workspace));
    let typed_prefix = RwSignal::new(None::<String>);
    let directories =
        use_matches(typed_prefix, async move |prefix| api.find_directories(prefix).await.unwrap_or_default());
    let input = NodeRef::<Input>::new();
    let record_workspace = move |path: String| form.record_change(|change| change.workspace = Some(path));
    let mut is_mounted = false;
    Effect::new(move |_| {
        let stored_path = workspace.get();
        let Some(input) = input.get() else { return };
        if !is_mounted && input.value() != input.default_value() {
            // The path was typed before hydration.
            record_workspace(input.value());
        } else if form.unsaved.read_value().workspace.is_none() {
            input.set_value(&stored_path);
        }
        is_mounted = true;
    });
    let handle_input = move |event| {
        record_workspace(event_target_value(&event));
        typed_prefix.set(Some(event_target_value(&event)));
    };
    view! {
        <label class="field">
            <span>"Workspace"</span>
            <input
                list="folders"
                spellcheck="false"
                autocapitalize="none"
                value=move || workspace.get()
                node_ref=input
                on:input=handle_input
                on:change=move |_| form.save_changes(None)
            />
        </label>
        <DataList id="folders" values=move || directories.get().1 />
    }
}
