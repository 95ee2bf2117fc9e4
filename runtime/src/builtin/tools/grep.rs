//! The `grep` tool, which searches for lines by regular expression.

use std::io::{self, Read};

use anyhow::Context;
use encoding_rs::UTF_8;
use intent::{ToolKind, ToolStatus};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    context::ToolContext,
    glob::PathFilter,
    output::{ToolError, ToolOutput},
    permission::Operation,
    schema::derive_spec,
    search::{SearchReport, resolve_search_path, search_directory},
    tool::Tool,
};
use crate::{
    builtin::{
        model::ToolSpec,
        workspace::{MAX_FILE_BYTES, ResolvedPath, SkipReason, Workspace, contains_private_key},
    },
    secrets::Redactor,
};

/// A matching line is truncated to this length. A longer line is usually generated code.
const MAX_LINE_BYTES: usize = 300;
/// The number of bytes before the match that a truncated line retains.
const LEADING_CONTEXT_BYTES: usize = 100;
const CHUNK_BYTES: u64 = 256 << 10;

pub struct Grep;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
}

struct LineSearch {
    pattern: Regex,
    redactor: Redactor,
    max_bytes: usize,
}

/// The result of searching one file.
#[derive(Default)]
struct FileMatches {
    lines: Vec<String>,
    byte_count: usize,
    is_binary: bool,
    has_private_key: bool,
}

struct SearchResult {
    report: SearchReport,
    /// The file that needs permission before `report` is sent to the model.
    credential_path: Option<String>,
}

impl Tool for Grep {
    type Arguments = Arguments;

    const KIND: ToolKind = ToolKind::Search;

    fn build_spec(&self) -> ToolSpec {
        derive_spec::<Self>(
            "grep",
            "List the lines that match a regular expression, in the files under path that match glob.",
        )
    }

    fn format_title(&self, arguments: &Arguments) -> String {
        arguments.pattern.clone()
    }

    async fn execute_call(&self, arguments: Arguments, context: &mut ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let search = LineSearch {
            pattern: Regex::new(&arguments.pattern).context("The pattern is not a regular expression")?,
            redactor: context.get_redactor().clone(),
            max_bytes: context.get_output_limit(),
        };
        let has_line_break = arguments.pattern.contains('\n') || arguments.pattern.contains(r"\n");
        let result = context.read_workspace(move |workspace| search.search_path(workspace, &arguments)).await?;
        if let Some(path) = result.credential_path {
            context.request_permission(Operation::FileRead(path)).await?;
        }
        let needs_note = has_line_break && result.report.is_empty();
        let output = ToolOutput::new(ToolStatus::Done, result.report.into_text());
        Ok(if needs_note {
            output.with_footer("[Each line is searched alone, so a line break never matches.]")
        } else {
            output
        })
    }
}

impl LineSearch {
    /// A file that `path` names is searched whatever its size and content, and whether or not it matches `glob`.
    fn search_path(&self, workspace: &Workspace, arguments: &Arguments) -> anyhow::Result<SearchResult> {
        let path = resolve_search_path(workspace, arguments.path.as_deref())?;
        let mut report = SearchReport::new(self.max_bytes);
        if path.absolute.is_dir() {
            let filter = PathFilter::new(workspace, arguments.glob.as_deref().unwrap_or_default())?;
            search_directory(workspace, &path, &filter, &mut report, |file, report| {
                match self.search_directory_entry(workspace, &file) {
                    Ok(lines) => report.add_matches(&lines),
                    Err(reason) => report.add_skipped_path(reason, file.relative),
                }
            })?;
            return Ok(SearchResult { report, credential_path: None });
        }
        let matches =
            self.search_file(workspace, &path, true).with_context(|| format!("{} cannot be read", path.relative))?;
        report.add_matches(&matches.lines);
        let has_credentials = path.has_credential_name || matches.has_private_key;
        Ok(SearchResult { report, credential_path: has_credentials.then_some(path.relative) })
    }

    fn search_directory_entry(&self, workspace: &Workspace, file: &ResolvedPath) -> Result<Vec<String>, SkipReason> {
        if file.has_credential_name {
            return Err(SkipReason::Credentials);
        }
        if file.absolute.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
            return Err(SkipReason::TooLarge);
        }
        match self.search_file(workspace, file, false) {
            Err(_) => Err(SkipReason::Unreadable),
            Ok(matches) if matches.has_private_key => Err(SkipReason::Credentials),
            Ok(matches) if matches.is_binary => Err(SkipReason::Binary),
            Ok(matches) => Ok(matches.lines),
        }
    }

    /// Reads `file` in chunks. A line longer than [`MAX_FILE_BYTES`] is searched in parts, which bounds the memory.
    fn search_file(&self, workspace: &Workspace, file: &ResolvedPath, allow_binary: bool) -> io::Result<FileMatches> {
        let mut reader = file.open_file()?;
        // The decoder switches to UTF-16 at a byte order mark.
        let mut decoder = UTF_8.new_decoder();
        let mut matches = FileMatches::default();
        let mut chunk = Vec::new();
        let mut pending_text = String::new();
        let mut line_number = 1;
        let mut is_at_end = false;
        while !is_at_end && matches.byte_count <= self.max_bytes && !workspace.is_cancelled() {
            chunk.clear();
            is_at_end = (reader.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? as u64) < CHUNK_BYTES;
            let chunk_start = pending_text.len();
            pending_text.reserve(decoder.max_utf8_buffer_length(chunk.len()).ok_or(io::ErrorKind::OutOfMemory)?);
            // The reserved capacity guarantees that the whole chunk is decoded.
            let _ = decoder.decode_to_string(&chunk, &mut pending_text, is_at_end);
            matches.is_binary |= pending_text[chunk_start..].contains('\0');
            if matches.is_binary && !allow_binary {
                break;
            }
            let end = match pending_text[chunk_start..].rfind('\n') {
                Some(index) if !is_at_end => chunk_start + index + 1,
                None if !is_at_end && pending_text.len() as u64 <= MAX_FILE_BYTES => continue,
                _ => pending_text.len(),
            };
            let text = &pending_text[..end];
            matches.has_private_key |= contains_private_key(text);
            for (line, number) in text.lines().zip(line_number..) {
                if matches.byte_count <= self.max_bytes && self.pattern.is_match(line) {
                    let formatted_line = format!("{}:{number}: {}", file.relative, self.format_excerpt(line));
                    matches.byte_count += formatted_line.len() + 1;
                    matches.lines.push(formatted_line);
                }
            }
            line_number += text.matches('\n').count();
            pending_text.drain(..end);
        }
        if matches.byte_count > self.max_bytes {
            // An additional line makes the report state that it is truncated.
            matches.lines.push(String::new());
        }
        Ok(matches)
    }

    /// Truncates `line` around its first match. Redaction precedes truncation, which could split a secret.
    fn format_excerpt(&self, line: &str) -> String {
        let line = self.redactor.redact_text(line);
        let match_start = self.pattern.find(&line).map_or(0, |found| found.start());
        let start = match_start.saturating_sub(LEADING_CONTEXT_BYTES).min(line.len().saturating_sub(MAX_LINE_BYTES));
        let start = line.ceil_char_boundary(start);
        let end = line.floor_char_boundary(start + MAX_LINE_BYTES);
        let prefix = if start > 0 { "…" } else { "" };
        let suffix = if end < line.len() { "…" } else { "" };
        format!("{prefix}{}{suffix}", line[start..end].replace('\0', "␀"))
    }
}
