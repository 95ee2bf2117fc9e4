//! Records the origin that the key in `MIDTURN_API_KEY` was first used for, so that no later edit of the config file
//! sends it to another one.

use std::{fs, io, io::Write, path::Path};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use crate::paths;

/// Its JSON is a stored format.
#[derive(Serialize, Deserialize)]
pub struct KeyBinding {
    key_digest: Vec<u8>,
    pub origin: String,
}

impl KeyBinding {
    pub fn new(key: &str, url: &str) -> Self {
        Self { key_digest: Sha256::digest(key).to_vec(), origin: parse_origin(url) }
    }

    /// Returns `None` if `path` has no binding, or has one for another key than `key`.
    pub fn read_file(path: &Path, key: &str) -> Option<Self> {
        let binding: Self = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        (binding.key_digest == Sha256::digest(key).as_slice()).then_some(binding)
    }

    pub fn write_file(&self, path: &Path) -> io::Result<()> {
        paths::replace_file(path, |file| file.write_all(&serde_json::to_vec(self)?))
    }

    pub fn allows_url(&self, url: &str) -> bool {
        self.origin == parse_origin(url)
    }
}

fn parse_origin(url: &str) -> String {
    Url::parse(url).map_or_default(|url| url.origin().ascii_serialization())
}
