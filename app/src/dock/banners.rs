//! One-line status messages: the connection, overdue commands, background jobs, errors and undo.

use std::time::Duration;

use client::ConnectionStatus;
use icondata_lu::{LuBot, LuCircleAlert, LuClock, LuLogOut, LuTerminal, LuTrash2, LuUnplug, LuWifiOff, LuX};
use intent::{Action, CommandError, Job, MessageMode, view::Composer};
use leptos::prelude::*;
use protocol::api::get_error_code;

use super::{
    banner::{Banner, Severity},
    undo::UndoBanner,
    unsent::{LateBanner, UnsentBanner, use_outbox_stalled},
};
use crate::{
    state::{LoadState, Session, Store},
    widgets::{Button, ButtonVariant, For, Show, format_count},
};

#[component]
pub fn Banners(session: Session) -> impl IntoView {
    let store = Store::from_context();
    let overdue_count = Memo::new(move |_| Some(session.pending.read().overdue_count).filter(|count| *count > 0));
    let restart_action =
        Memo::new(move |_| session.predicted.read().build_composer(MessageMode::default(), None).restart_runtime);
    let jobs = Memo::new(move |_| session.predicted.read().state.jobs.clone());
    let is_stalled = use_outbox_stalled(session);
    let late_report = RwSignal::new(None::<String>);
    // The report of a late action replaces the server's error, which does not name the message.
    let error_text = Memo::new(move |_| {
        let superseded_codes = [CommandError::MessageNotFound, CommandError::AlreadyDispatched].map(get_error_code);
        let mut errors = session.errors.get();
        errors.retain(|error| late_report.read().is_none() || !superseded_codes.contains(&error.code.as_str()));
        let messages: Vec<_> = errors.into_iter().map(|error| error.message).collect();
        (!messages.is_empty()).then(|| messages.join("\n"))
    });
    view! {
        {move || view! { <ConnectionBanner status=store.connection_status.get() /> }}
        <Show when=move || session.load_state.get() == LoadState::Deleted>
            <Banner severity=Severity::Error icon=LuTrash2 text="This session does not exist, or was deleted." />
        </Show>
        {move || overdue_count.get().map(|count| view! { <OverdueBanner session count /> })}
        {move || restart_action.get().map(|action| view! { <RestartBanner session action /> })}
        <UnsentBanner session is_stalled />
        <LateBanner session text=late_report />
        <DetachedWorkBanner session />
        // Keying gives each job its own button, so that the click guard detects a change of job.
        <For each=move || jobs.get() key=|job| job.id let:job>
            <JobBanner session job />
        </For>
        <UndoBanner session is_stalled />
        {move || error_text.get().map(|text| view! { <ErrorBanner session text /> })}
    }
}

#[component]
fn ConnectionBanner(status: ConnectionStatus) -> impl IntoView {
    let (severity, icon, text) = match status {
        ConnectionStatus::Connecting | ConnectionStatus::Online => return None,
        ConnectionStatus::Reconnecting => {
            (Severity::Warning, LuWifiOff, "Reconnecting. What you send waits in this browser.")
        }
        ConnectionStatus::SocketRefused => (
            Severity::Error,
            LuUnplug,
            "The server answers, but WebSockets do not get through. If there is a proxy in front of it, have it pass \
             on the Upgrade and Connection headers.",
        ),
        ConnectionStatus::LoggedOut => {
            (Severity::Error, LuLogOut, "You are logged out. What you typed is kept in this browser.")
        }
    };
    let login_link = (status == ConnectionStatus::LoggedOut).then(|| {
        view! {
            <a class="button" href="?" rel="external">
                "Log in"
            </a>
        }
    });
    Some(view! {
        <Banner severity icon text>
            {login_link}
        </Banner>
    })
}

#[component]
fn OverdueBanner(session: Session, count: usize) -> impl IntoView {
    let resolve_overdue_commands =
        move |should_send| session.get_connection().resolve_overdue_commands(session.id, should_send);
    let text =
        format!("{} could not be sent for over five minutes. Do you still mean it?", format_count(count, "action"));
    view! {
        <Banner severity=Severity::Warning icon=LuClock text>
            <Button label="Take back" on_click=move || resolve_overdue_commands(false) />
            <Button label="Go ahead" variant=ButtonVariant::Primary on_click=move || resolve_overdue_commands(true) />
        </Banner>
    }
}

/// Offers to restart the agent after a stop has timed out.
#[component]
fn RestartBanner(session: Session, action: Action) -> impl IntoView {
    let action = StoredValue::new(action);
    let has_timed_out = RwSignal::new(false);
    let timeout = Duration::from_millis(Composer::STOP_TIMEOUT_MILLIS);
    Effect::new(move || set_timeout(move || _ = has_timed_out.try_set(true), timeout));
    view! {
        <Show when=move || has_timed_out.get()>
            <Banner severity=Severity::Warning icon=LuClock text="The agent has not stopped yet.">
                <Button label="Restart the agent" on_click=move || session.dispatch_action(action.get_value()) />
            </Banner>
        </Show>
    }
}

#[component]
fn DetachedWorkBanner(session: Session) -> impl IntoView {
    let work = Memo::new(move |_| session.predicted.read().build_detached_work());
    let stop_runs = move || {
        for action in work.get().map_or_default(|work| work.stop_actions) {
            session.dispatch_action(action);
        }
    };
    move || {
        work.get().map(|work| {
            view! {
                <Banner severity=Severity::Info icon=LuBot text=work.summary>
                    <Button label="Stop all" variant=ButtonVariant::Quiet on_click=stop_runs />
                </Banner>
            }
        })
    }
}

#[component]
fn JobBanner(session: Session, job: Job) -> impl IntoView {
    let end_job = move || session.dispatch_action(Action::EndJob { job: job.id });
    view! {
        <Banner severity=Severity::Info icon=LuTerminal text=format!("Still running: {}", job.title)>
            <Button label="End" variant=ButtonVariant::Quiet on_click=end_job />
        </Banner>
    }
}

#[component]
fn ErrorBanner(session: Session, text: String) -> impl IntoView {
    view! {
        <Banner severity=Severity::Error icon=LuCircleAlert text>
            <Button variant=ButtonVariant::Icon icon=LuX label="Dismiss" on_click=move || session.errors.write().clear() />
        </Banner>
    }
}
