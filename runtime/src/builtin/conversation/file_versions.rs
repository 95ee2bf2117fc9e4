//! Tracks which version of each file the model has received, so that a write from a stale read can be refused.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The content of a file when the model last read or wrote it. Its JSON is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileVersion {
    /// Relative to the workspace.
    path: String,
    digest: String,
    /// The number of consecutive lines, from the first, that the model has received or written.
    pub known_line_count: usize,
    /// Whether the model received a mask in place of a secret.
    pub is_redacted: bool,
}

#[derive(Default)]
pub struct FileVersions {
    versions: HashMap<String, FileVersion>,
    /// Recorded by the running call. It takes effect with the call's result, which a crash can prevent.
    pending_version: Option<FileVersion>,
}

impl FileVersion {
    pub fn new(path: &str, text: &str, known_line_count: usize, is_redacted: bool) -> Self {
        Self { path: path.to_owned(), digest: compute_digest(text), known_line_count, is_redacted }
    }

    pub fn has_text(&self, text: &str) -> bool {
        self.digest == compute_digest(text)
    }
}

impl FileVersions {
    pub fn get_version(&self, path: &str) -> Option<&FileVersion> {
        self.versions.get(path)
    }

    pub fn set_pending_version(&mut self, version: Option<FileVersion>) {
        self.pending_version = version;
    }

    pub fn commit_pending_version(&mut self) {
        if let Some(version) = self.pending_version.take() {
            self.versions.insert(version.path.clone(), version);
        }
    }
}

fn compute_digest(text: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(text))
}
