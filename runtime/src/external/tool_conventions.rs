//! The tool names, argument names and to-do list format that several agents have in common.

use intent::{PlanStep, Progress, ToolKind, Work};
use serde::Deserialize;

use super::json::{JsonText, deserialize_or_default};

/// Classifies a tool for a protocol that reports only the tool's name.
pub fn classify_tool(name: &str) -> ToolKind {
    match name {
        "bash" | "exec_shell" | "terminal" => ToolKind::Shell,
        "read" | "read_file" => ToolKind::Read,
        "apply_patch" | "edit" | "edit_file" | "patch" | "write" | "write_file" => ToolKind::Edit,
        "file_search" | "glob" | "grep" | "grep_files" | "search_files" | "web_search" => ToolKind::Search,
        _ => ToolKind::Other,
    }
}

/// The arguments that name what a call acts on.
#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct ToolArguments {
    pub command: Option<String>,
    pattern: Option<String>,
    query: Option<String>,
    #[serde(alias = "filePath")]
    path: Option<String>,
    url: Option<String>,
}

impl ToolArguments {
    pub fn into_title(self) -> Option<String> {
        let candidates = [self.command, self.pattern, self.query, self.path, self.url];
        candidates.into_iter().flatten().find(|argument| !argument.is_empty())
    }
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
pub struct TodoItem {
    content: JsonText,
    status: TodoStatus,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TodoStatus {
    #[default]
    Pending,
    #[serde(alias = "inProgress")]
    InProgress,
    Completed,
    Cancelled,
}

/// Converts `items` to a plan, without the cancelled ones.
pub fn build_plan(items: Vec<TodoItem>) -> Work {
    let steps = items.into_iter().filter_map(|item| {
        let progress = match item.status {
            TodoStatus::Pending => Progress::Pending,
            TodoStatus::InProgress => Progress::Active,
            TodoStatus::Completed => Progress::Done,
            TodoStatus::Cancelled => return None,
        };
        Some(PlanStep { text: item.content.0, progress })
    });
    Work::Plan(steps.collect())
}
