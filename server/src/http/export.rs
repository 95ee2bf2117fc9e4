//! Exports a session as Markdown or JSON.

use std::collections::HashMap;

use axum::{
    extract::{Query, State},
    http::header,
    response::IntoResponse,
};
use intent::{
    Message, MessageEnd, MessageId, Outcome, Progress, Row, Run, RunId, Seq, SessionState, Snapshot, SteerState,
    Timeline, Timestamp, ToolStatus,
    view::{Exchange, Receipt},
};
use protocol::SessionInfo;
use protocol::api::SessionView;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{error::HttpError, extract::SessionPath, state::App};

type RowTimes = HashMap<RunId, Vec<Timestamp>>;

#[derive(Deserialize)]
pub struct ExportQuery {
    #[serde(default)]
    format: Format,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Markdown,
    Json,
}

#[derive(Serialize)]
struct Document<'a> {
    session: &'a SessionInfo,
    #[serde(flatten)]
    view: SessionView<'a>,
}

pub async fn export_session(
    State(app): State<App>,
    session: SessionPath,
    Query(ExportQuery { format }): Query<ExportQuery>,
) -> Result<impl IntoResponse, HttpError> {
    let (info, snapshot) =
        tokio::try_join!(app.journal.read_session_info(session.key), app.journal.read_full_snapshot(session.key))?;
    let (media_type, extension, body) = match format {
        Format::Markdown => ("text/markdown; charset=utf-8", "md", render_markdown(&info, &snapshot)),
        Format::Json => {
            let view = SessionView::new(&snapshot.state, &snapshot.timeline, app.config.get_current().default_mode);
            let document = Document { session: &info, view };
            let row_times = read_row_times(&app, session).await;
            (
                "application/json",
                "json",
                render_json(&document, &snapshot, &row_times).map_err(HttpError::new_unavailable)?,
            )
        }
    };
    let words = info.title.iter().flat_map(|title| title.split(|c: char| !c.is_ascii_alphanumeric()));
    let name: Vec<_> = ["midturn"].into_iter().chain(words.filter(|word| !word.is_empty()).take(8)).collect();
    let disposition = format!("attachment; filename=\"{}.{extension}\"", name.join("-").to_lowercase());
    Ok(([(header::CONTENT_TYPE, media_type)], [(header::CONTENT_DISPOSITION, disposition)], body))
}

/// The creation time of each row of each run. Rows from the first unreadable event on have no time.
async fn read_row_times(app: &App, session: SessionPath) -> RowTimes {
    let mut times = RowTimes::new();
    let mut timeline = Timeline::default();
    let mut after = Seq::default();
    while let Ok(envelopes) = app.journal.read_events(session.key, after).await
        && let Some(last) = envelopes.last()
    {
        after = last.seq;
        for envelope in &envelopes {
            if timeline.apply(envelope).appended
                && let intent::Event::Run(run, _) = envelope.event
                && let Some(turn) = timeline.find_turn(run)
            {
                times.entry(run).or_default().resize(turn.rows.len(), envelope.at);
            }
        }
    }
    times
}

/// Adds `at` to each timeline row of `document`, and `receipt_times` to each steer.
fn render_json(document: &Document, snapshot: &Snapshot, row_times: &RowTimes) -> serde_json::Result<String> {
    let mut json = serde_json::to_value(document)?;
    let turns = snapshot.timeline.turns.iter();
    let rows = turns.flat_map(|turn| turn.rows.iter().enumerate().map(|(index, row)| (turn.run, index, row)));
    for (row_json, (run, index, row)) in json["timeline"].as_array_mut().into_iter().flatten().zip(rows) {
        row_json["at"] = json!(row_times.get(&run).and_then(|times| times.get(index)));
        for step in row.get_receipt_steps() {
            row_json["receipt_times"][step.name.to_lowercase()] = json!(step.at);
        }
    }
    serde_json::to_string_pretty(&json)
}

fn render_markdown(info: &SessionInfo, Snapshot { state, timeline, .. }: &Snapshot) -> String {
    let mut blocks = vec![format!("# {}", escape_text(info.title.as_deref().unwrap_or("Session")))];
    for turn in &timeline.turns {
        let agent_heading = match turn.get_subagent() {
            Some(subagent) => format!("## Subagent: {}", escape_text(&subagent.name)),
            None => "## Agent".to_owned(),
        };
        let mut has_agent_heading = false;
        for row in &turn.rows {
            let Some(block) = render_row(row) else { continue };
            let is_agent_row = row.get_message().is_none();
            if is_agent_row && !has_agent_heading {
                blocks.push(agent_heading.clone());
            }
            has_agent_heading = is_agent_row;
            blocks.push(block);
        }
    }
    for message in state.iter_waiting_messages() {
        blocks.push(render_user_message(&build_waiting_heading(state, message.id), message));
    }
    blocks.join("\n\n") + "\n"
}

fn build_waiting_heading(state: &SessionState, id: MessageId) -> String {
    let run = state.run.as_ref();
    if let Some(steer) = run.and_then(|run| run.steers.iter().find(|steer| steer.message.id == id)) {
        let receipt = if let SteerState::Delivered(_) = steer.state { Receipt::Delivered } else { Receipt::Sending };
        format!("### Steer ({receipt})")
    } else if run.and_then(Run::get_pending_turn).is_some_and(|row| row.message.id == id) {
        format!("## You ({})", Receipt::Sending)
    } else if let Some(row) = state.returned.iter().find(|row| row.message.id == id) {
        format!("## Returned\n\n*{}*", escape_text(&row.reason.to_string()))
    } else {
        "## Not sent to the agent".to_owned()
    }
}

fn render_row(row: &Row) -> Option<String> {
    Some(match row {
        Row::User { message, .. } => render_user_message("## You", message),
        Row::Steer(_) | Row::Unconfirmed { .. } => {
            render_user_message(&format!("### Steer ({})", row.get_receipt()?), row.get_message()?)
        }
        Row::Text(block) => match block.end {
            Some(MessageEnd::Cut) => format!("{}\n\n*Cut short.*", sanitize_markdown(&block.text)),
            Some(MessageEnd::Dropped) => format!("{}\n\n*Not kept by the agent.*", sanitize_markdown(&block.text)),
            _ => sanitize_markdown(&block.text),
        },
        Row::Thinking(block) => format!("**Thinking**\n\n{}", render_code_block("text", &block.text)),
        Row::Tool(tool) => {
            let diffs = tool.diffs.iter().map(|diff| render_code_block("diff", &diff.patch));
            let call = render_code_block("text", &format!("{}\n\n{}", tool.call.title, tool.output));
            [format!("**Tool: {}**{}", escape_text(&tool.call.name), format_tool_status(tool.status)), call]
                .into_iter()
                .chain(diffs)
                .collect::<Vec<_>>()
                .join("\n\n")
        }
        Row::Plan(steps) => {
            let get_checkbox_mark = |progress| if progress == Progress::Done { 'x' } else { ' ' };
            steps
                .iter()
                .map(|step| format!("- [{}] {}", get_checkbox_mark(step.progress), escape_text(&step.text)))
                .collect::<Vec<_>>()
                .join("\n")
        }
        Row::Request { request, response } => {
            let render_exchange = |Exchange { prompt, response }| {
                let response = escape_text(response.as_deref().unwrap_or("No response"));
                format!("{}\n\n> **You:** {response}", sanitize_markdown(prompt))
            };
            request.list_exchanges(response.as_ref()).into_iter().map(render_exchange).collect::<Vec<_>>().join("\n\n")
        }
        Row::Unloaded(_) => return None,
        Row::Notice(notice) => format!("*{}*", escape_text(&notice.text)),
        Row::End { result, .. } if result.outcome == Outcome::Completed => return None,
        Row::End { result, .. } => {
            format!("**{}.** {}", result.outcome, escape_text(result.detail.as_deref().unwrap_or_default()))
                .trim_end()
                .to_owned()
        }
    })
}

fn format_tool_status(status: Option<ToolStatus>) -> String {
    match status {
        Some(ToolStatus::Done) => String::new(),
        Some(status) => format!(" ({status:?})").to_lowercase(),
        None => " (no result yet)".to_owned(),
    }
}

/// Renders `message` as a block quote, to distinguish it from the agent's output. Fenced code stays code, and all other
/// text is escaped.
fn render_user_message(heading: &str, message: &Message) -> String {
    let text = message.content.text.replace("\r\n", "\n").replace('\r', "\n");
    let escape_lines = |text: &str| text.trim_matches('\n').lines().map(escape_text).collect::<Vec<_>>().join("  \n");
    let mut blocks = Vec::new();
    let mut offset = 0;
    let mut events = Parser::new(&text).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = event else { continue };
        let code_lines = events.by_ref().map_while(|(event, _)| match event {
            Event::Text(code) => Some(code.into_string()),
            _ => None,
        });
        let language: String = info.chars().take_while(|c| c.is_alphanumeric() || "+#-_.".contains(*c)).collect();
        blocks.push(escape_lines(&text[offset..range.start]));
        blocks.push(render_code_block(&language, &code_lines.collect::<String>()));
        offset = range.end;
    }
    let files = message.content.attachments.iter().map(|file| format!("\nAttached: {}", file.name));
    blocks.push(escape_lines(&(text[offset..].to_owned() + &files.collect::<String>())));
    blocks.retain(|block| !block.trim().is_empty());
    format!("{heading}\n\n> {}", blocks.join("\n\n").replace('\n', "\n> "))
}

/// Escapes Markdown syntax in `text`, and replaces control characters with spaces.
fn escape_text(text: &str) -> String {
    let escape_char =
        |c: char| "\\`*_[]<>&#~|".contains(c).then_some('\\').into_iter().chain([if c.is_control() { ' ' } else { c }]);
    text.chars().flat_map(escape_char).collect()
}

fn render_code_block(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// Returns `markdown` unchanged, or as a code block if it has active content, link definitions or an unclosed fence.
fn sanitize_markdown(markdown: &str) -> String {
    let probe = format!("{markdown}\n\n---");
    let events: Vec<_> = Parser::new_ext(&probe, Options::ENABLE_TABLES).collect();
    let has_active_content = events.iter().any(|event| match event {
        Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => true,
        Event::Start(Tag::Link { dest_url, .. }) => !dest_url.starts_with("http") && dest_url.contains(':'),
        _ => false,
    });
    // A link reference definition would also apply to the other messages in the export.
    let has_definitions = Parser::new(markdown).reference_definitions().iter().next().is_some();
    if has_active_content || has_definitions || events.last() != Some(&Event::Rule) {
        render_code_block("markdown", markdown)
    } else {
        markdown.trim_end().to_owned()
    }
}
