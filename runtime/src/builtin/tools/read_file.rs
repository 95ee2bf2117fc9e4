//! The `read_file` tool. Its output has `\n` line endings, whatever the file's encoding and line endings are.

use std::num::NonZeroUsize;

use anyhow::ensure;
use intent::{AttachmentId, ToolKind, ToolStatus};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    context::ToolContext,
    output::{ToolError, ToolOutput},
    permission::Operation,
    schema::derive_spec,
    tool::Tool,
};
use crate::{
    builtin::{
        conversation::FileVersion,
        model::ToolSpec,
        session_files::{parse_attachment_path, wrap_long_lines},
        text::{TextFile, truncate_middle},
        workspace::{Workspace, contains_private_key},
    },
    secrets::Redactor,
};

const INVALID_ENCODING_NOTE: &str = "[This file is not valid UTF-8 or UTF-16. Invalid bytes are shown as \u{fffd}, and the file tools cannot change it.]";

const IMAGE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

pub struct ReadFile;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<NonZeroUsize>,
}

struct LoadedFile {
    /// Relative to the workspace.
    path: String,
    content: TextFile,
    has_credentials: bool,
}

impl Tool for ReadFile {
    type Arguments = Arguments;

    const KIND: ToolKind = ToolKind::Read;

    fn build_spec(&self) -> ToolSpec {
        derive_spec::<Self>("read_file", "Read an image or a text file, or limit lines of it from line offset.")
    }

    fn format_title(&self, arguments: &Arguments) -> String {
        arguments.path.clone()
    }

    async fn execute_call(&self, arguments: Arguments, context: &mut ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        if let Some(id) = parse_attachment_path(&arguments.path) {
            return read_attachment(id, arguments, context).await;
        }
        let path = arguments.path.clone();
        if path.rsplit_once('.').is_some_and(|(_, extension)| IMAGE_EXTENSIONS.contains(&&*extension.to_lowercase())) {
            return read_image(path, context).await;
        }
        let file = context.read_workspace(move |workspace| load_file(workspace, &path)).await?;
        if file.has_credentials {
            context.request_permission(Operation::FileRead(file.path.clone())).await?;
        }
        let max_bytes = context.get_output_limit();
        let redactor = context.get_redactor().clone();
        let known_version = context.get_file_version(&file.path);
        let (output, version) =
            context.read_workspace(move |_| read_lines(&file, &arguments, known_version, &redactor, max_bytes)).await?;
        context.record_file_version(version).await;
        Ok(output)
    }
}

async fn read_attachment(
    id: AttachmentId,
    arguments: Arguments,
    context: &mut ToolContext<'_>,
) -> Result<ToolOutput, ToolError> {
    let mut content = context.read_attachment_text(id).await?;
    let max_bytes = context.get_output_limit();
    let redactor = context.get_redactor().clone();
    let read_text = move |_: &Workspace| {
        content.text = wrap_long_lines(&content.text);
        let file = LoadedFile { path: arguments.path.clone(), content, has_credentials: false };
        read_lines(&file, &arguments, None, &redactor, max_bytes)
    };
    Ok(context.read_workspace(read_text).await?.0)
}

async fn read_image(path: String, context: &mut ToolContext<'_>) -> Result<ToolOutput, ToolError> {
    let read_bytes = move |workspace: &Workspace| {
        let path = workspace.resolve_path(&path)?;
        Ok((path.read_bytes()?, path))
    };
    let (bytes, path) = context.read_workspace(read_bytes).await?;
    if path.has_credential_name {
        context.request_permission(Operation::FileRead(path.relative.clone())).await?;
    }
    let text = format!("[The image {} follows this result.]", path.relative);
    context.attach_image(path.relative, bytes).await?;
    Ok(ToolOutput::new(ToolStatus::Done, text))
}

fn load_file(workspace: &Workspace, path: &str) -> anyhow::Result<LoadedFile> {
    let path = workspace.resolve_path(path)?;
    let content = path.read_text()?;
    let has_credentials = path.has_credential_name || contains_private_key(&content.text);
    Ok(LoadedFile { path: path.relative, content, has_credentials })
}

/// Returns the requested lines, and the version of the file that the model knows once it has received them.
fn read_lines(
    file: &LoadedFile,
    arguments: &Arguments,
    known_version: Option<FileVersion>,
    redactor: &Redactor,
    max_bytes: usize,
) -> anyhow::Result<(ToolOutput, FileVersion)> {
    let text = &file.content.text;
    let line_count = text.lines().count();
    if line_count == 0 {
        let version = FileVersion::new(&file.path, text, 0, false);
        return Ok((ToolOutput::new(ToolStatus::Done, "[The file is empty.]"), version));
    }
    let start = arguments.offset.unwrap_or(0).saturating_sub(1);
    ensure!(start < line_count, "{} has only {line_count} lines.", arguments.path);
    let mut version = known_version
        .filter(|version| version.has_text(text))
        .unwrap_or_else(|| FileVersion::new(&file.path, text, 0, false));
    let mut output = ToolOutput::new(ToolStatus::Done, "");
    let mut end = start;
    for line in text.lines().skip(start).take(arguments.limit.map_or(usize::MAX, NonZeroUsize::get)) {
        // Redaction precedes truncation, which could split a secret.
        let redacted_line = redactor.redact_text(line);
        if end > start && output.text.len() + redacted_line.len() > max_bytes {
            break;
        }
        version.is_redacted |= redacted_line != line;
        output.text += &truncate_middle(&redacted_line, max_bytes);
        output.text.push('\n');
        end += 1;
    }
    if start <= version.known_line_count {
        version.known_line_count = version.known_line_count.max(end);
    }
    if file.content.is_lossy {
        output = output.with_footer(INVALID_ENCODING_NOTE);
    }
    if end < line_count {
        let footer = format!("[Lines {} to {end} of {line_count}. Read on with offset {}.]", start + 1, end + 1);
        output = output.with_footer(&footer);
    }
    Ok((output, version))
}
