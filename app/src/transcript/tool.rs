//! A tool call: a summary line that expands to the call's input and output.

use icondata_core::IconData;
use icondata_lu::{LuFilePen, LuFileText, LuSearch, LuTerminal, LuWrench};
use intent::{Row, Tool, ToolApproval, ToolKind, ToolStatus};
use leptos::prelude::*;

use crate::{
    state::{RowRef, Session},
    widgets::{Diffs, Disclosure, Icon, Show},
};

/// Only the end of a longer output is rendered, because results are printed last. An export has the whole output.
const MAX_OUTPUT_BYTES: usize = 32 << 10;

#[derive(Clone, PartialEq)]
struct ToolSummary {
    kind: ToolKind,
    name: String,
    title: String,
    status: Option<&'static str>,
}

fn with_tool<T: Default>(row: RowRef, read: impl FnOnce(&Tool) -> T) -> T {
    row.with_row(|row| if let Row::Tool(tool) = row { read(tool) } else { T::default() })
}

#[component]
pub fn ToolRow(session: Session, row: RowRef) -> impl IntoView {
    let tool_summary = Memo::new(move |_| {
        with_tool(row, |tool| {
            let status = get_status_label(session, tool);
            let call = &tool.call;
            Some(ToolSummary { kind: call.kind, name: call.name.clone(), title: call.title.clone(), status })
        })
    });
    let summary = (move || tool_summary.get().map(render_summary)).into_any();
    view! {
        <Disclosure class="step" summary>
            <ToolDetails row />
        </Disclosure>
    }
}

fn render_summary(ToolSummary { kind, name, title, status }: ToolSummary) -> impl IntoView {
    let status = status.map(|status| {
        view! {
            <span class="status" data-status=status>
                {status}
            </span>
        }
    });
    view! {
        <Icon icon=get_tool_icon(kind) />
        <span class="verb">{name}</span>
        <code class="gist">{title}</code>
        {status}
    }
}

#[component]
fn ToolDetails(row: RowRef) -> impl IntoView {
    let input = Memo::new(move |_| {
        with_tool(row, |tool| if tool.diffs.is_empty() { tool.call.input.clone() } else { String::new() })
    });
    let diffs = Memo::new(move |_| with_tool(row, |tool| tool.diffs.clone()));
    let output = Memo::new(move |_| with_tool(row, |tool| truncate_output(&tool.output)));
    view! {
        <div class="step-body">
            <Preformatted class="input" text=input />
            {move || view! { <Diffs diffs=diffs.get() /> }}
            <Preformatted class="output" text=output />
        </div>
    }
}

/// Renders nothing while `text` is empty.
#[component]
fn Preformatted(class: &'static str, #[prop(into)] text: Signal<String>) -> impl IntoView {
    view! {
        <Show when=move || !text.read().is_empty()>
            <pre class=class tabindex="0">
                <span>{text}</span>
            </pre>
        </Show>
    }
}

fn get_tool_icon(kind: ToolKind) -> &'static IconData {
    match kind {
        ToolKind::Read => LuFileText,
        ToolKind::Edit => LuFilePen,
        ToolKind::Search => LuSearch,
        ToolKind::Shell => LuTerminal,
        ToolKind::Other => LuWrench,
    }
}

/// Returns `None` for a call that succeeded.
fn get_status_label(session: Session, tool: &Tool) -> Option<&'static str> {
    let has_running_job = || session.predicted.read().state.jobs.iter().any(|job| job.call == tool.call.id);
    let is_unanswered = tool.approval.is_some_and(ToolApproval::is_unanswered);
    let has_started = tool.status == Some(ToolStatus::Unfinished) && !tool.output.is_empty();
    Some(match tool.status {
        None if is_unanswered => "Waiting for approval",
        Some(ToolStatus::Skipped | ToolStatus::Unfinished) if is_unanswered && !has_started => "not run",
        None => "running",
        Some(ToolStatus::Done) => return None,
        Some(ToolStatus::Failed) => "failed",
        Some(ToolStatus::Blocked) => "blocked by the sandbox",
        Some(ToolStatus::Denied) => "denied",
        Some(ToolStatus::Skipped) => "skipped",
        Some(ToolStatus::Backgrounded) if has_running_job() => "running in the background",
        Some(ToolStatus::Backgrounded) => "no longer running",
        Some(ToolStatus::Unfinished) => "unfinished",
    })
}

fn truncate_output(output: &str) -> String {
    match output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES)) {
        0 => output.to_owned(),
        start => format!("[{} kB before this are in the export]\n{}", start.div_ceil(1000), &output[start..]),
    }
}
