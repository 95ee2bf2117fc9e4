//! The `write_file` tool. A file that it replaces retains its encoding, and by default its line endings.

use intent::ToolKind;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    context::ToolContext,
    output::{ToolError, ToolOutput},
    schema::derive_spec,
    tool::Tool,
};
use crate::builtin::{
    model::ToolSpec,
    patch::restore_line_endings,
    text::replace_line_endings,
    workspace::{FileChange, Workspace},
};

const CRLF_RETAINED_NOTE: &str = "Its CRLF line endings were not converted. To convert them, set line_endings to lf.";

pub struct WriteFile;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    path: String,
    content: String,
    line_endings: Option<LineEndings>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LineEndings {
    #[serde(alias = "LF")]
    Lf,
    #[serde(alias = "CRLF")]
    Crlf,
}

impl Tool for WriteFile {
    type Arguments = Arguments;

    const KIND: ToolKind = ToolKind::Edit;

    fn build_spec(&self) -> ToolSpec {
        derive_spec::<Self>("write_file", "Create a file, or replace one that you have read.")
    }

    fn format_title(&self, arguments: &Arguments) -> String {
        arguments.path.clone()
    }

    async fn execute_call(&self, arguments: Arguments, context: &mut ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let change = context.read_workspace(|workspace| prepare_change(workspace, arguments)).await?;
        context.apply_file_change(change).await
    }
}

fn prepare_change(workspace: &Workspace, arguments: Arguments) -> anyhow::Result<FileChange> {
    let path = workspace.resolve_path(&arguments.path)?;
    let original = path.read_editable_text_if_exists()?;
    let old_text = original.as_ref().map_or("", |file| &file.text);
    let content = original.as_ref().map_or(arguments.content.as_str(), |file| file.strip_bom(&arguments.content));
    let mut note = None;
    let text = match arguments.line_endings {
        Some(LineEndings::Lf) => replace_line_endings(content, "\n"),
        Some(LineEndings::Crlf) => replace_line_endings(content, "\r\n"),
        // `read_file` returns only LF, so LF in `content` is not a request to convert.
        None if old_text.contains("\r\n") && !content.contains("\r\n") => {
            let text = restore_line_endings(old_text, content, "\r\n");
            note = text.contains("\r\n").then_some(CRLF_RETAINED_NOTE);
            text
        }
        None => content.to_owned(),
    };
    let mut change = FileChange::new_replacement(path, original, text);
    change.note = note;
    Ok(change)
}
