//! A user's message.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{AttachmentId, CommandError, MessageId, limits};

/// A message keeps its id from the composer to the journal. Its content is shared, so that cloning a state is cheap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub content: Arc<Content>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    #[serde(default)]
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The model that was chosen when this was typed. A later choice does not change a waiting message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// A reference to a file that the server has stored. Events do not contain its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub id: AttachmentId,
    pub name: String,
    pub media_type: String,
}

impl Attachment {
    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }
}

impl Content {
    pub fn from_text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.attachments.is_empty()
    }

    /// The title of a session that starts with this content: its first line, truncated at a word boundary.
    pub fn derive_title(&self) -> String {
        const MAX_CHARS: usize = 60;
        let file = self.attachments.first().map(|file| file.name.as_str());
        let line = self.text.trim().lines().next().or(file).unwrap_or_default().trim_end();
        let Some((end, _)) = line.char_indices().nth(MAX_CHARS) else { return line.to_owned() };
        let words = line[..end].rsplit_once(' ').map_or(&line[..end], |(words, _)| words);
        format!("{}…", words.trim_end())
    }

    /// Checks that the content is not empty and is within the size limits.
    pub fn validate_message(&self) -> Result<(), CommandError> {
        if self.is_empty() { Err(CommandError::Empty) } else { self.validate_size() }
    }

    pub fn validate_size(&self) -> Result<(), CommandError> {
        let mut names = self.attachments.iter().flat_map(|file| [&file.name, &file.media_type]).chain(&self.model);
        if self.text.len() > limits::MESSAGE_BYTES {
            Err(CommandError::TooLong)
        } else if self.attachments.len() > limits::ATTACHMENTS {
            Err(CommandError::TooManyAttachments)
        } else if names.any(|name| name.len() > limits::NAME_BYTES) {
            Err(CommandError::NameTooLong)
        } else {
            Ok(())
        }
    }

    /// Identifies the text and the attachments. It is 32-bit FNV-1a, which is the same on every platform and release.
    pub fn compute_digest(&self) -> u32 {
        let bytes = self.text.bytes().chain(self.attachments.iter().flat_map(|file| file.id.0.into_bytes()));
        bytes.fold(0x811c_9dc5, |digest, byte| (digest ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    }

    /// Appends the text of `other` as a new paragraph, and its attachments without duplicates.
    pub fn append_content(&mut self, other: &Self) {
        if !self.text.is_empty() && !other.text.is_empty() {
            self.text.push_str("\n\n");
        }
        self.text.push_str(&other.text);
        for file in &other.attachments {
            if !self.attachments.contains(file) {
                self.attachments.push(file.clone());
            }
        }
    }
}
