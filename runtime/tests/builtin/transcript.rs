//! Formats a timeline or a model request as one line per row, for comparison with expected lines.

use intent::{MessageEnd, Row, TextBlock, Timeline};
use scripted_model::{Request, Role};

pub fn format_timeline(timeline: &Timeline) -> Vec<String> {
    let format_row = |row: &Row| match row {
        Row::User { message, .. } => format!("user: {}", message.content.text),
        Row::Steer(steer) if steer.applied.is_some() => format!("steer: {}", steer.message.content.text),
        Row::Steer(steer) => format!("steer (not applied): {}", steer.message.content.text),
        Row::Text(text) => format_text_block("text", text),
        Row::Thinking(text) => format_text_block("thinking", text),
        Row::Tool(tool) => match tool.status {
            Some(status) => format!("{}: {status:?}", tool.call.name),
            None => format!("{}: running: {}", tool.call.name, tool.output),
        },
        Row::Notice(notice) => format!("{:?}: {}", notice.kind, notice.text),
        Row::Unloaded(_) => unreachable!("the harness loads every row"),
        Row::End { result, .. } => format!("end: {:?}", result.outcome),
        Row::Request { response, .. } => format!("request: {response:?}"),
        Row::Unconfirmed { .. } | Row::Plan(_) => {
            panic!("the built-in agent never causes {row:?}")
        }
    };
    timeline.turns.iter().flat_map(|turn| &turn.rows).map(format_row).collect()
}

/// A call is formatted as its name, and a result as the constant `result`.
pub fn format_request(request: &Request) -> Vec<String> {
    let lines = request.messages.iter().filter_map(|message| {
        let text = &message.text;
        Some(match message.role {
            Role::System => return None,
            Role::User => format!("user: {text}"),
            Role::Image => format!("image: {text}"),
            Role::Assistant => format!("text: {text}"),
            Role::Thinking => format!("thinking: {text}"),
            Role::Call => format!("call: {}", text.split(' ').next().unwrap()),
            Role::Tool => "result".to_owned(),
        })
    });
    lines.collect()
}

pub fn list_tool_results(request: &Request) -> Vec<&str> {
    request.messages.iter().filter(|message| message.role == Role::Tool).map(|message| message.text.as_str()).collect()
}

fn format_text_block(kind: &str, TextBlock { text, end }: &TextBlock) -> String {
    match end {
        None | Some(MessageEnd::Whole) => format!("{kind}: {text}"),
        Some(MessageEnd::Cut) => format!("{kind} (cut): {text}"),
        Some(MessageEnd::Dropped) => format!("{kind} (dropped): {text}"),
    }
}
