//! Rows for the agent's text, thinking and plan, and for notices.

use icondata_lu::{
    LuBrain, LuCircle, LuCircleCheck, LuCircleDot, LuCornerDownRight, LuGauge, LuInfo, LuRotateCw, LuShrink,
    LuTriangleAlert,
};
use intent::{MessageEnd, Notice, NoticeKind, PlanStep, Progress, Row};
use leptos::prelude::*;

use crate::{
    markdown::{Markdown, with_text_block},
    state::RowRef,
    widgets::{Disclosure, Icon},
};

const THINKING_PREVIEW_BYTES: usize = 160;

#[component]
pub fn TextRow(row: RowRef) -> impl IntoView {
    let end = Memo::new(move |_| with_text_block(row, |block| block.end));
    let render_end_marker = move || match end.get() {
        None | Some(MessageEnd::Whole) => ().into_any(),
        Some(MessageEnd::Cut) => view! { <span class="cut" role="img" aria-label="Cut short here"></span> }.into_any(),
        Some(MessageEnd::Dropped) => view! { <p class="dropped">"Not kept by the agent"</p> }.into_any(),
    };
    let get_end_name = move || match end.get()? {
        MessageEnd::Whole => None,
        MessageEnd::Cut => Some("cut"),
        MessageEnd::Dropped => Some("dropped"),
    };
    view! {
        <Markdown row attr:data-end=get_end_name />
        {render_end_marker}
    }
}

#[component]
pub fn ThinkingRow(row: RowRef) -> impl IntoView {
    let label = Signal::derive(move || {
        String::from(if with_text_block(row, |block| block.end.is_some()) { "Thought" } else { "Thinking" })
    });
    let preview = Signal::derive(move || with_text_block(row, |block| extract_preview(&block.text).to_owned()));
    let summary = view! {
        <Icon icon=LuBrain />
        <span class="verb">{label}</span>
        <span class="gist">{preview}</span>
    };
    view! {
        <Disclosure class="step" summary=summary.into_any()>
            <div class="step-body">
                <TextRow row />
            </div>
        </Disclosure>
    }
}

/// Returns the start of the first line of `text`, without heading or emphasis markers.
pub(super) fn extract_preview(text: &str) -> &str {
    let text = text.trim_start_matches(['*', '#', ' ', '\n']);
    text[..text.floor_char_boundary(THINKING_PREVIEW_BYTES)].lines().next().unwrap_or_default().trim_end_matches('*')
}

#[component]
pub fn PlanRow(row: RowRef) -> impl IntoView {
    let render_steps = move || {
        let steps = row.with_row(|row| if let Row::Plan(steps) = row { steps.clone() } else { Vec::new() });
        steps.into_iter().map(|step| view! { <PlanItem step /> }).collect_view()
    };
    view! {
        <ol class="plan" aria-label="Plan">
            {render_steps}
        </ol>
    }
}

#[component]
fn PlanItem(step: PlanStep) -> impl IntoView {
    let (icon, label) = match step.progress {
        Progress::Pending => (LuCircle, "To do"),
        Progress::Active => (LuCircleDot, "In progress"),
        Progress::Done => (LuCircleCheck, "Done"),
    };
    view! {
        <li data-progress=label>
            <span role="img" aria-label=label>
                <Icon icon />
            </span>
            {step.text}
        </li>
    }
}

#[component]
pub fn NoticeRow(notice: Notice) -> impl IntoView {
    let (icon, class) = match notice.kind {
        NoticeKind::Info => (LuInfo, "note"),
        NoticeKind::Warning => (LuTriangleAlert, "note warning"),
        NoticeKind::Retry => (LuRotateCw, "note"),
        NoticeKind::Compaction => (LuShrink, "note"),
        NoticeKind::Limit => (LuGauge, "note warning"),
        NoticeKind::UnusedGuidance => (LuCornerDownRight, "note"),
    };
    view! {
        <p class=class>
            <Icon icon />
            <span>{notice.text}</span>
        </p>
    }
}
