//! Banners for actions that the server has not stored yet, and for those that reached it too late.

use std::time::Duration;

use icondata_lu::{LuCircleAlert, LuClock, LuX};
use intent::{Command, CommandId};
use leptos::prelude::*;

use super::banner::{Banner, Severity};
use crate::{
    state::Session,
    widgets::{Button, ButtonVariant},
};

/// A working connection acknowledges a command sooner than this, so it causes no banner and no layout shift.
const STALL_TIMEOUT: Duration = Duration::from_millis(600);

/// Whether the oldest pending command has been unacknowledged for [`STALL_TIMEOUT`].
pub fn use_outbox_stalled(session: Session) -> Signal<bool> {
    let oldest_id = Memo::new(move |_| session.pending.read().commands.first().map(|command| command.id));
    let timed_out_id = RwSignal::new(None::<CommandId>);
    Effect::new(move || {
        if let Some(id) = oldest_id.get() {
            set_timeout(move || _ = timed_out_id.try_set(Some(id)), STALL_TIMEOUT);
        }
    });
    Signal::derive(move || oldest_id.get().is_some_and(|id| timed_out_id.get() == Some(id)))
}

#[component]
pub fn UnsentBanner(session: Session, is_stalled: Signal<bool>) -> impl IntoView {
    let descriptions = Memo::new(move |_| {
        is_stalled.get().then_some(())?;
        let commands = &session.pending.read().commands;
        let descriptions: Vec<_> = session.with_snapshot(|snapshot| {
            commands.iter().filter_map(|command| snapshot.describe_action(&command.action)).collect()
        });
        (!descriptions.is_empty()).then(|| format!("Not sent yet: {}.", descriptions.join(", ")))
    });
    move || descriptions.get().map(|text| view! { <Banner severity=Severity::Warning icon=LuClock text /> })
}

/// `text` accumulates one report per late action, until the user dismisses it.
#[component]
pub fn LateBanner(session: Session, text: RwSignal<Option<String>>) -> impl IntoView {
    let mut reported_ids = Vec::<CommandId>::new();
    let mut previous_commands = Vec::<Command>::new();
    Effect::new(move |_| {
        let commands = session.pending.read().commands.clone();
        // A command's result can arrive in the same batch as the events that made it late.
        let candidates = || previous_commands.iter().chain(&commands);
        let actions: Vec<_> = candidates().map(|command| &command.action).collect();
        for Command { id, action } in candidates() {
            let report = session.with_snapshot(|snapshot| {
                let cause = snapshot.explain_late_action(action, &actions)?;
                Some(format!("{} came too late. {cause} ", snapshot.describe_action(action)?))
            });
            if let Some(report) = report.filter(|_| !reported_ids.contains(id)) {
                reported_ids.push(*id);
                text.write().get_or_insert_default().push_str(&report);
            }
        }
        previous_commands = commands;
    });
    let dismiss_reports = move || {
        text.set(None);
        session.errors.write().clear();
    };
    move || {
        text.get().map(|text| {
            view! {
                <Banner severity=Severity::Error icon=LuCircleAlert text>
                    <Button variant=ButtonVariant::Icon icon=LuX label="Dismiss" on_click=dismiss_reports />
                </Banner>
            }
        })
    }
}
