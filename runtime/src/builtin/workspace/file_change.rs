//! The only code through which a tool writes a file.

use std::{collections::HashSet, path::Path};

use anyhow::{Context, bail, ensure};
use intent::Diff;

use super::{
    access::{ResolvedPath, Workspace},
    atomic_write::write_atomically,
};
use crate::{
    builtin::{
        conversation::FileVersion,
        patch::format_patch,
        text::{TRUNCATION_MARKER_SUFFIX, TextFile},
    },
    secrets::{MASK, Redactor},
};

/// A change that has been computed but not written, so that the user can review its diff.
pub struct FileChange {
    pub diff: Diff,
    /// Appended to the call's result.
    pub note: Option<&'static str>,
    path: ResolvedPath,
    /// `None` if the file does not exist.
    original: Option<TextFile>,
    new_text: String,
    /// Whether the model supplied all of `new_text`, and not only a fragment.
    is_replacement: bool,
}

impl FileChange {
    pub fn new_replacement(path: ResolvedPath, original: Option<TextFile>, new_text: String) -> Self {
        let patch = format_patch(original.as_ref().map_or("", |file| &file.text), &new_text);
        let diff = Diff { path: path.relative.clone(), patch };
        Self { diff, note: None, path, original, new_text, is_replacement: true }
    }

    pub fn new_edit(path: ResolvedPath, original: TextFile, new_text: String) -> Self {
        Self { is_replacement: false, ..Self::new_replacement(path, Some(original), new_text) }
    }

    pub fn get_absolute_path(&self) -> &Path {
        &self.path.absolute
    }

    pub fn is_no_op(&self) -> bool {
        self.original.as_ref().is_some_and(|file| file.text == self.new_text)
    }

    /// Fails if the change would destroy content that the model has not received. `known_version` is the version that
    /// the model last read or wrote.
    pub fn check_preconditions(&self, known_version: Option<&FileVersion>, redactor: &Redactor) -> anyhow::Result<()> {
        self.check_version(known_version)?;
        let name = &self.path.relative;
        let old_text = self.original.as_ref().map_or("", |file| &file.text);
        let has_secret =
            known_version.is_some_and(|version| version.is_redacted) || redactor.redact_text(old_text) != old_text;
        ensure!(
            !(has_secret && adds_mask(old_text, &self.new_text)),
            "{name} contains a secret that is shown to you as {MASK}. This change would save the mask instead of the \
             secret, so nothing was written. Use edit_file on text that does not include {MASK}."
        );
        ensure!(
            !(self.is_replacement && self.original.is_some() && adds_truncation_marker(old_text, &self.new_text)),
            "This change would save a truncation marker instead of the omitted text of {name}, so nothing was \
             written. Use edit_file."
        );
        Ok(())
    }

    fn check_version(&self, known_version: Option<&FileVersion>) -> anyhow::Result<()> {
        let Some(original) = &self.original else { return Ok(()) };
        let name = &self.path.relative;
        check_file_was_read(&self.path, original, known_version)?;
        // An edit replaces only text that the model quotes, so a partial read is sufficient.
        if let Some(version) = known_version.filter(|_| self.is_replacement) {
            let line_count = original.text.lines().count();
            ensure!(
                version.known_line_count >= line_count,
                "You have not read all {line_count} lines of {name}, so nothing was written. \
                 Read on with offset {}, or use edit_file.",
                version.known_line_count + 1
            );
        }
        Ok(())
    }

    /// Returns the version that the model knows after the write.
    pub fn build_next_version(&self, known_version: Option<&FileVersion>) -> FileVersion {
        let old_line_count = self.original.as_ref().map_or(0, |file| file.text.lines().count());
        let edited_version = known_version.filter(|_| !self.is_replacement);
        let is_fully_known = edited_version.is_none_or(|version| version.known_line_count >= old_line_count);
        let known_line_count = if is_fully_known { self.new_text.lines().count() } else { 0 };
        let is_redacted = edited_version.is_some_and(|version| version.is_redacted);
        FileVersion::new(&self.path.relative, &self.new_text, known_line_count, is_redacted)
    }

    /// Fails if the file has changed since the diff was computed, which can happen while a permission request is open.
    pub fn write_file(self, workspace: &Workspace) -> anyhow::Result<()> {
        let Self { path, original, new_text, .. } = self;
        let check_unchanged = || {
            // The prefix prevents the expansion of a leading `~`.
            let is_unchanged = workspace.resolve_path(&format!("./{}", path.relative))?.absolute == path.absolute
                && path.read_editable_text_if_exists()? == original;
            ensure!(is_unchanged, "it changed in the meantime. Read it again.");
            Ok(())
        };
        let bytes = original.as_ref().unwrap_or(&TextFile::default()).encode_text(&new_text);
        check_unchanged()
            .and_then(|()| write_atomically(&path.absolute, &bytes, check_unchanged))
            .with_context(|| format!("{} cannot be written", path.relative))
    }
}

/// Fails unless `file` is empty, or `known_version` shows that the model has read its current content.
pub fn check_file_was_read(
    path: &ResolvedPath,
    file: &TextFile,
    known_version: Option<&FileVersion>,
) -> anyhow::Result<()> {
    let name = &path.relative;
    match known_version {
        Some(version) if !version.has_text(&file.text) => {
            bail!("{name} has changed since you last read it, so nothing was written. Read it again.")
        }
        None if !file.text.is_empty() => {
            bail!("{name} exists and you have not read it, so nothing was written. Read it first.")
        }
        _ => Ok(()),
    }
}

/// A mask that `old_text` contains literally may remain, on an unchanged line.
fn adds_mask(old_text: &str, new_text: &str) -> bool {
    let old_lines: HashSet<_> = old_text.lines().filter(|line| line.contains(MASK)).collect();
    new_text.matches(MASK).count() > old_text.matches(MASK).count()
        || new_text.lines().any(|line| line.contains(MASK) && !old_lines.contains(line))
}

fn adds_truncation_marker(old_text: &str, new_text: &str) -> bool {
    new_text.contains(TRUNCATION_MARKER_SUFFIX) && !old_text.contains(TRUNCATION_MARKER_SUFFIX)
}
