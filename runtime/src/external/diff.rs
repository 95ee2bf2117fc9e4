//! Conversions from the formats in which agents describe a change to a file.

use std::time::Duration;

use intent::Diff;
use similar::TextDiff;

/// After this timeout a diff is still correct, but may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

pub fn compute_diff(path: &str, old: &str, new: &str) -> Diff {
    let patch = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old, new).unified_diff().to_string();
    Diff { path: path.to_owned(), patch }
}

/// Splits a unified diff by file, and drops the headers. Hunks with no header above them belong to `path`.
pub fn split_patch(path: &str, patch: &str) -> Vec<Diff> {
    let lines: Vec<&str> = patch.split_inclusive('\n').collect();
    let mut diffs = vec![Diff { path: path.to_owned(), patch: String::new() }];
    let mut in_hunk = false;
    for (index, line) in lines.iter().enumerate() {
        if let Some(path) = parse_file_header(&lines[index..]) {
            diffs.push(Diff { path: path.to_owned(), patch: String::new() });
            in_hunk = false;
        }
        in_hunk = line.starts_with("@@") || (in_hunk && line.starts_with([' ', '+', '-', '\\', '\n']));
        if in_hunk && let Some(diff) = diffs.last_mut() {
            diff.patch.push_str(line);
        }
    }
    diffs.retain(|diff| !diff.patch.is_empty());
    diffs
}

/// Returns the path in the file header at the start of `lines`, if there is one.
fn parse_file_header<'a>(lines: &[&'a str]) -> Option<&'a str> {
    let [old, new, hunk, ..] = lines else { return None };
    let (old, new) = (old.strip_prefix("--- ")?.trim_end(), new.strip_prefix("+++ ")?.trim_end());
    let (name, prefix) = if new == "/dev/null" { (old, "a/") } else { (new, "b/") };
    hunk.starts_with("@@").then(|| name.trim_prefix(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_patch_separates_files_and_removes_headers() {
        let edit = "@@ -1,2 +1,2 @@\n--- a comment\n+++ counter\n same\n";
        let removal = "@@ -1 +0,0 @@\n-gone\n";
        let patch = format!(
            "diff --git a/x b/x\n--- a/x\n+++ b/x\n{edit}diff --git a/y b/y\n--- a/y\n+++ /dev/null\n{removal}"
        );
        let expected =
            [("x", edit), ("y", removal)].map(|(path, patch)| Diff { path: path.into(), patch: patch.into() });
        assert_eq!(split_patch("", &patch), expected);
    }

    #[test]
    fn split_patch_assigns_headerless_hunks_to_the_given_path() {
        assert_eq!(split_patch("x", "@@ -1 +1 @@\n-a\n+b\n"), [compute_diff("x", "a\n", "b\n")]);
    }
}
