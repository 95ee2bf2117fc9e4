//! The glob argument of the `find` and `grep` tools.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use globset::{GlobBuilder, GlobSet, escape};

use crate::builtin::workspace::Workspace;

/// A comma-separated list of globs. A relative glob matches at any depth, and a leading `!` excludes.
/// The name of a directory matches the files in it.
pub struct PathFilter {
    included: GlobSet,
    excluded: GlobSet,
}

impl PathFilter {
    pub fn new(workspace: &Workspace, list: &str) -> anyhow::Result<Self> {
        let globs = split_glob_list(list);
        let excluded: Vec<_> = globs.iter().filter_map(|glob| glob.strip_prefix('!')).collect();
        let mut included: Vec<_> = globs.iter().copied().filter(|glob| !glob.starts_with('!')).collect();
        // The comma may also be part of a file name.
        included.push(if included.is_empty() { "*" } else { list });
        Ok(Self { included: compile_globs(workspace, &included)?, excluded: compile_globs(workspace, &excluded)? })
    }

    /// `path` is relative to the workspace.
    pub fn matches_path(&self, path: &str) -> bool {
        self.included.is_match(path) && !self.excluded.is_match(path)
    }
}

/// Splits `list` at each comma that is outside braces and brackets.
fn split_glob_list(list: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let is_separator = |character| {
        match character {
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).filter(|glob| !glob.is_empty()).collect()
}

/// Brackets and braces are also matched literally, because they occur in file names such as `pages/[id].tsx`.
fn compile_globs(workspace: &Workspace, globs: &[&str]) -> anyhow::Result<GlobSet> {
    let mut builder = GlobSet::builder();
    for glob in globs {
        let (prefix, relative_glob) = split_anchor(workspace, glob)?;
        let suffix = if glob.ends_with('/') { "**" } else { "" };
        let compile_variant =
            |variant: &str| GlobBuilder::new(&format!("{prefix}{variant}{suffix}")).literal_separator(true).build();
        let with_literal_brackets = relative_glob.replace('[', r"\[").replace(']', r"\]");
        let variants = [&relative_glob, &with_literal_brackets].map(|variant| compile_variant(variant));
        if let [Err(error), Err(_)] = &variants {
            bail!("The glob {glob} is not valid: {}", error.kind());
        }
        let literal = escape(&relative_glob);
        let literal_variants = [compile_variant(&literal), compile_variant(&format!("{literal}/**"))];
        for variant in variants.into_iter().chain(literal_variants).flatten() {
            builder.add(variant);
        }
    }
    builder.build().context("The glob is not valid")
}

/// Returns the prefix that anchors `glob`, and the remainder of `glob` relative to the workspace.
fn split_anchor(workspace: &Workspace, glob: &str) -> anyhow::Result<(&'static str, String)> {
    ensure!(!glob.split('/').any(|segment| segment == ".."), "The glob {glob} contains `..`. Set path instead.");
    let expanded = workspace.expand_home(glob)?;
    if expanded.is_relative() {
        return Ok(("**/", glob.trim_start_matches("./").to_owned()));
    }
    let roots = [&workspace.resolve_root()?, workspace.get_directory()];
    let relative: Option<&Path> = roots.into_iter().find_map(|root| expanded.strip_prefix(root).ok());
    let relative = relative.with_context(|| format!("The glob {glob} is outside the workspace."))?.display();
    let mut relative = relative.to_string();
    if glob.ends_with('/') && !relative.is_empty() {
        relative.push('/');
    }
    Ok(("", relative))
}
