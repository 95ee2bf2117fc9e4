//! The `edit_file` tool. It matches either line ending, and preserves the file's encoding and line endings.

use anyhow::{Context, bail, ensure};
use intent::ToolKind;
use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    context::ToolContext,
    output::{ToolError, ToolOutput},
    schema::derive_spec,
    tool::Tool,
};
use crate::{
    builtin::{
        conversation::FileVersion,
        model::ToolSpec,
        near_match::describe_near_match,
        patch::restore_line_endings,
        text::{detect_line_ending, replace_line_endings},
        workspace::{FileChange, ResolvedPath, check_file_was_read},
    },
    secrets::{MASK, Redactor},
};

const NO_NEAR_MATCH_ADVICE: &str = "No line resembles it. Read the file again.";

pub struct EditFile;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    path: String,
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
}

impl Tool for EditFile {
    type Arguments = Arguments;

    const KIND: ToolKind = ToolKind::Edit;

    fn build_spec(&self) -> ToolSpec {
        derive_spec::<Self>(
            "edit_file",
            "In a file that you have read, replace old_text, which must occur exactly once unless replace_all is set.",
        )
    }

    fn format_title(&self, arguments: &Arguments) -> String {
        arguments.path.clone()
    }

    async fn execute_call(&self, arguments: Arguments, context: &mut ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let path = arguments.path.clone();
        let path = context.read_workspace(move |workspace| workspace.resolve_path(&path)).await?;
        let known_version = context.get_file_version(&path.relative);
        let redactor = context.get_redactor().clone();
        let change =
            context.read_workspace(move |_| prepare_change(path, known_version.as_ref(), &redactor, arguments)).await?;
        context.apply_file_change(change).await
    }
}

fn prepare_change(
    resolved_path: ResolvedPath,
    known_version: Option<&FileVersion>,
    redactor: &Redactor,
    arguments: Arguments,
) -> anyhow::Result<FileChange> {
    let Arguments { path, old_text, new_text, replace_all } = arguments;
    let file = resolved_path.read_editable_text()?;
    // Whether `old_text` occurs would reveal the content of a file that the model needs permission to read.
    check_file_was_read(&resolved_path, &file, known_version)?;
    ensure!(!old_text.is_empty(), "old_text is empty. The write_file tool makes a new file.");
    // `read_file` returns only LF, so a carriage return in an argument specifies the line endings explicitly.
    let is_verbatim = (old_text.contains('\r') || new_text.contains('\r')) && file.text.contains(&old_text);
    let pattern = regex::escape(&old_text);
    let pattern = if is_verbatim { pattern } else { replace_line_endings(&pattern, r"\r?\n") };
    let pattern = Regex::new(&pattern).context("old_text is too long")?;
    match pattern.find_iter(&file.text).count() {
        0 if old_text.contains(MASK) => {
            bail!("old_text does not occur in {path}. {MASK} stands for a hidden value, so old_text cannot include it.")
        }
        0 => {
            // The text is redacted first, because the description could reveal a secret one character at a time.
            let advice = describe_near_match(&redactor.redact_text(&file.text), &old_text);
            bail!("old_text does not occur in {path}. {}", advice.as_deref().unwrap_or(NO_NEAR_MATCH_ADVICE))
        }
        count @ 2.. if replace_all != Some(true) => {
            bail!("old_text occurs {count} times in {path}. Give more of it, or set replace_all.")
        }
        _ => {}
    }
    let build_replacement = |captures: &Captures| {
        let matched = captures.get_match();
        if is_verbatim && old_text.starts_with('\n') && file.text[..matched.start()].ends_with('\r') {
            // The match starts inside a CRLF, whose carriage return must not be duplicated.
            new_text.trim_prefix('\r').to_owned()
        } else if !is_verbatim && new_text.contains('\n') {
            restore_line_endings(matched.as_str(), &new_text, detect_line_ending(&file.text, matched.start()))
        } else {
            new_text.clone()
        }
    };
    let text = pattern.replace_all(&file.text, build_replacement).into_owned();
    Ok(FileChange::new_edit(resolved_path, file, text))
}
