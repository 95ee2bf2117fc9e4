//! The pickers for the session's mode and for the options that its agent reports.

use icondata_lu::{LuChevronDown, LuCloudOff};
use intent::{
    Action,
    view::{Picker, PickerChoice, summarize_pickers},
};
use leptos::prelude::*;

use crate::{
    dock::use_outbox_stalled,
    state::{Session, Store},
    widgets::{Icon, Show},
};

/// One button names the current values, and opens the pickers in a popover.
#[component]
pub fn AgentPickers(session: Session) -> impl IntoView {
    let store = Store::from_context();
    let pickers = Memo::new(move |_| {
        let is_builtin = store.find_runtime(session.id).is_some_and(|runtime| runtime.takes_model);
        session.predicted.read().build_pickers(store.setup.read().default_mode, is_builtin)
    });
    let summary = Signal::derive(move || summarize_pickers(&pickers.read()));
    let is_stalled = use_outbox_stalled(session);
    let is_unsent = move || {
        let is_change = |action: &Action| matches!(action, Action::SetMode { .. } | Action::SetOption { .. });
        is_stalled.get() && session.pending.read().commands.iter().any(|command| is_change(&command.action))
    };
    let render_pickers = move || pickers.get().into_iter().map(|picker| render_picker(session, picker)).collect_view();
    view! {
        <Show when=move || !pickers.read().is_empty()>
            <button type="button" class="picker-summary" class:unsent=is_unsent title="Mode and options" popovertarget="pickers">
                <span>{summary}</span>
                {move || view! { <Icon icon=if is_unsent() { LuCloudOff } else { LuChevronDown } /> }}
            </button>
            <div id="pickers" class="pickers" popover="auto">
                {render_pickers}
            </div>
        </Show>
    }
}

fn render_picker(session: Session, Picker { label, choices }: Picker) -> AnyView {
    let actions: Vec<_> = choices.iter().map(|choice| choice.select.clone()).collect();
    let select_choice = move |event| {
        if let Some(action) = event_target_value(&event).parse().ok().and_then(|index: usize| actions.get(index)) {
            session.dispatch_action(action.clone());
        }
    };
    let render_choice = |(index, PickerChoice { label, is_selected, .. }): (usize, _)| {
        render_option(index.to_string(), label, is_selected)
    };
    let name = label.clone();
    view! {
        <label class="field">
            <span>{label}</span>
            <select aria-label=name on:change=select_choice>
                {choices.into_iter().enumerate().map(render_choice).collect_view()}
            </select>
        </label>
    }
    .into_any()
}

pub fn render_option(value: String, label: String, is_selected: bool) -> AnyView {
    view! {
        <option value=value selected=is_selected prop:selected=is_selected>
            {label}
        </option>
    }
    .into_any()
}
