//! The model picker and the meter for the context and the usage limits.

use intent::{MODEL_OPTION, Usage, UsageLimit};
use leptos::prelude::*;
use protocol::{SessionChange, SessionInfo};

use super::pickers::render_option;
use crate::{
    api::ApiClient,
    state::{Session, Store},
    widgets::{Disclosure, LocalTime, Show},
};

const NEARLY_FULL_PERCENT: u64 = 80;

#[component]
pub fn ModelPicker(session: Session) -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let selected_model = Memo::new(move |_| store.get_model(session.id));
    let listed_models = Memo::new(move |_| {
        let mut models = Vec::new();
        for option in session.predicted.read().state.agent.options.iter().filter(|option| option.id == MODEL_OPTION) {
            for choice in &option.choices {
                models.push(choice.value.clone());
            }
        }
        models
    });
    let select_model = move |event| {
        let model = Some(event_target_value(&event));
        // The optimistic update gives a message sent before the response the model that is shown.
        let previous = store.find_session(session.id);
        if let Some(info) = previous.clone() {
            store.upsert_session(SessionInfo { model: model.clone(), ..info });
        }
        let change = SessionChange { model, ..SessionChange::default() };
        store.spawn_task(async move {
            let result = api.update_session(session.id, &change).await;
            if let (Err(_), Some(previous), Some(info)) = (&result, previous, store.find_session(session.id)) {
                store.upsert_session(SessionInfo { model: previous.model, ..info });
            }
            result.map(drop)
        });
    };
    let render_options = move || {
        let selected_model = selected_model.get();
        let mut models = store.setup.read().models.clone();
        for model in listed_models.read().iter().chain(&selected_model) {
            if !models.contains(model) {
                models.push(model.clone());
            }
        }
        let render_model = |model: String| render_option(model.clone(), model.clone(), selected_model == Some(model));
        models.into_iter().map(render_model).collect_view()
    };
    view! {
        <Show when=move || selected_model.read().is_some()>
            <select class="model" aria-label="Model" on:change=select_model>
                {render_options}
            </select>
        </Show>
    }
}

#[component]
pub fn UsageMeter(session: Session) -> impl IntoView {
    let usage = Memo::new(move |_| session.predicted.read().state.usage);
    let limits = Memo::new(move |_| session.predicted.read().state.usage_limits.clone());
    // A limit takes space in the toolbar only when it is nearly reached.
    let render_summary = move || match limits.read().iter().find(|limit| limit.used_percent >= NEARLY_FULL_PERCENT) {
        Some(limit) => render_ring("Limit used: ", limit.used_percent, &format!(" · {}", limit.label)),
        None => render_usage_summary(usage.get()),
    };
    view! {
        <Show when=move || usage.get() != Usage::default() || !limits.read().is_empty()>
            <Disclosure class="meter" summary=render_summary.into_any()>
                <dl aria-label="Tokens">
                    {move || render_token_counts(usage.get())}
                    {move || limits.get().into_iter().map(render_limit).collect_view()}
                </dl>
            </Disclosure>
        </Show>
    }
}

fn render_limit(UsageLimit { label, used_percent, resets_at }: UsageLimit) -> AnyView {
    view! {
        <dt>{label}</dt>
        <dd>
            {format!("{used_percent}% used")}
            {resets_at.map(|at| view! { <p class="help">"Resets " <LocalTime at has_date=true /></p> })}
        </dd>
    }
    .into_any()
}

fn render_usage_summary(usage: Usage) -> AnyView {
    let Some((used, window)) = usage.context_used.zip(usage.context_window) else {
        let count = format_token_count(usage.input.saturating_add(usage.output));
        return view! { <span>{count} <span class="unit">" tokens"</span></span> }.into_any();
    };
    render_ring("Context used: ", used.saturating_mul(100) / window.max(1), "")
}

fn render_ring(label: &'static str, percent: u64, suffix: &str) -> AnyView {
    let is_nearly_full = percent >= NEARLY_FULL_PERCENT;
    view! {
        <span class="ring" class:full=is_nearly_full style=format!("--used: {percent}%")></span>
        <span class="spoken">{label}</span>
        {format!("{percent}%{suffix}")}
    }
    .into_any()
}

fn render_token_counts(usage: Usage) -> impl IntoView {
    let counts = [
        ("In context", usage.context_used),
        ("Context window", usage.context_window),
        ("Read", Some(usage.input)),
        ("Read from cache", Some(usage.cached)),
        ("Written", Some(usage.output)),
    ];
    let render_count = |(label, count): (&'static str, Option<u64>)| {
        let count = format_token_count(count?);
        Some(
            view! {
                <dt>{label}</dt>
                <dd>{count}</dd>
            }
            .into_any(),
        )
    };
    counts.into_iter().filter_map(render_count).collect_view()
}

/// Returns, for example, "950", "12.4k" or "1.2M".
fn format_token_count(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        1000..1_000_000 => format!("{}.{}k", count / 1000, count % 1000 / 100),
        _ => format!("{}.{}M", count / 1_000_000, count % 1_000_000 / 100_000),
    }
}
