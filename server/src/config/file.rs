//! The TOML file.

use std::{collections::BTreeMap, fs, io, io::Write, num::NonZeroU32, path::Path};

use super::approve::Approve;
use anyhow::{Context, anyhow, ensure};
use intent::{MessageMode, SteerTiming};
use runtime::settings::{Agent, McpServer, Provider};
use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item, ser::ValueSerializer, value};

use crate::paths;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    pub default_message_mode: MessageMode,
    pub steer_timing: SteerTiming,
    pub default_runtime: Option<String>,
    pub model: Option<String>,
    pub approve: Approve,
    pub max_steps: Option<NonZeroU32>,
    pub idle_seconds: Option<u32>,
    pub providers: BTreeMap<String, Provider>,
    pub mcp: BTreeMap<String, McpServer>,
    pub agents: BTreeMap<String, Agent>,
}

/// The text of the config file, retained to locate errors and to preserve comments in edits.
pub struct ConfigSource<'a> {
    path: &'a Path,
    text: String,
}

impl<'a> ConfigSource<'a> {
    /// A missing file is read as empty.
    pub fn read_file(path: &'a Path) -> anyhow::Result<Self> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            bytes => bytes.with_context(|| format!("Cannot read {}", path.display()))?,
        };
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self { path, text: text.into_owned() };
        ensure!(
            !malformed,
            source.build_error_at_offset(source.text.find('\u{fffd}'), "this is not UTF-8; save the file as UTF-8")
        );
        Ok(source)
    }

    pub fn parse_config(&self) -> anyhow::Result<ConfigFile> {
        toml_edit::de::from_str(&self.text)
            .map_err(|error| self.build_error_at_offset(error.span().map(|span| span.start), error.message()))
    }

    /// Builds an error that is located at the value under the key path `keys`.
    pub fn build_error_at_key(&self, keys: &[&str], message: &str) -> anyhow::Error {
        let document = toml_edit::Document::parse(&self.text).ok();
        let item =
            document.as_ref().and_then(|document| keys.iter().try_fold(document.as_item(), |item, key| item.get(key)));
        self.build_error_at_offset(item.and_then(Item::span).map(|span| span.start), message)
    }

    pub fn edit_document(&mut self, edit: impl FnOnce(&mut DocumentMut, &ConfigFile)) -> anyhow::Result<()> {
        let file = self.parse_config()?;
        let mut document = self.text.parse()?;
        edit(&mut document, &file);
        self.text = document.to_string();
        Ok(())
    }

    /// Replaces the file atomically. Only its owner can read it, because it can contain API keys.
    pub fn save_file(&self) -> anyhow::Result<()> {
        let write_file = || {
            // Writing to the target of a symlink preserves the symlink.
            let path = self.path.canonicalize().or_else(|_| std::path::absolute(self.path))?;
            paths::replace_file(&path, |file| file.write_all(self.text.as_bytes()))
        };
        write_file().with_context(|| format!("Cannot write {}", self.path.display()))
    }

    /// Reports the line number but not the line, which can contain an API key.
    fn build_error_at_offset(&self, offset: Option<usize>, message: &str) -> anyhow::Error {
        let line = offset.and_then(|offset| self.text.get(..offset)).map(|before| before.matches('\n').count() + 1);
        anyhow!("{}{}: {message}", self.path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())
    }
}

/// Sets `item` if `new` is `Some`, and preserves the comments around the old value.
pub fn set_value(item: &mut Item, new: Option<impl Serialize>) {
    if let Some(mut new) = new.and_then(|new| new.serialize(ValueSerializer::new()).ok()) {
        if let Some(old) = item.as_value() {
            new.decor_mut().clone_from(old.decor());
        }
        *item = value(new);
    }
}
