//! The `find` tool, which searches for files by name.

use intent::{ToolKind, ToolStatus};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    context::ToolContext,
    glob::PathFilter,
    output::{ToolError, ToolOutput},
    schema::derive_spec,
    search::{SearchReport, resolve_search_path, search_directory},
    tool::Tool,
};
use crate::builtin::{model::ToolSpec, workspace::Workspace};

pub struct Find;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    pattern: String,
    path: Option<String>,
}

impl Tool for Find {
    type Arguments = Arguments;

    const KIND: ToolKind = ToolKind::Search;

    fn build_spec(&self) -> ToolSpec {
        derive_spec::<Self>(
            "find",
            "List the files under path that match a glob, such as *.rs. Files that git ignores are skipped.",
        )
    }

    fn format_title(&self, arguments: &Arguments) -> String {
        arguments.pattern.clone()
    }

    async fn execute_call(&self, arguments: Arguments, context: &mut ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let max_bytes = context.get_output_limit();
        let text = context.read_workspace(move |workspace| search_paths(workspace, &arguments, max_bytes)).await?;
        Ok(ToolOutput::new(ToolStatus::Done, text))
    }
}

fn search_paths(workspace: &Workspace, arguments: &Arguments, max_bytes: usize) -> anyhow::Result<String> {
    let path = resolve_search_path(workspace, arguments.path.as_deref())?;
    let filter = PathFilter::new(workspace, &arguments.pattern)?;
    let mut report = SearchReport::new(max_bytes);
    if path.absolute.is_dir() {
        search_directory(workspace, &path, &filter, &mut report, |file, report| report.add_match(&file.relative))?;
    } else if filter.matches_path(&path.relative) {
        report.add_match(&path.relative);
    }
    Ok(report.into_text())
}
