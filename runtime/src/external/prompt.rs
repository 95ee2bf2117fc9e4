//! A user's message in the form that agents accept: text and images.

use std::collections::HashMap;

use anyhow::{Context, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use intent::{AttachmentId, Message, MessageId};

/// The bytes of each attachment, or the error that reading it produced.
pub type AttachmentContents = HashMap<AttachmentId, Result<Vec<u8>, String>>;

#[derive(Clone, Debug)]
pub struct Prompt {
    pub id: MessageId,
    /// The message's text, followed by its attached text files.
    pub text: String,
    pub images: Vec<Image>,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

impl Prompt {
    /// Fails if any attachment of `message` cannot be included.
    pub fn from_message(message: &Message, contents: &AttachmentContents, allows_images: bool) -> anyhow::Result<Self> {
        let mut prompt = Self { id: message.id, text: message.content.text.clone(), images: Vec::new() };
        for attachment in &message.content.attachments {
            let name = &attachment.name;
            let content = contents.get(&attachment.id).with_context(|| format!("{name} could not be read"))?;
            let bytes = content.as_ref().map_err(|error| anyhow!("{name} could not be read: {error}"))?;
            if attachment.is_image() {
                ensure!(allows_images, "{name} is an image, which this agent cannot take here.");
                let base64 = BASE64_STANDARD.encode(bytes);
                prompt.images.push(Image { media_type: attachment.media_type.clone(), base64 });
            } else {
                let text = str::from_utf8(bytes).ok();
                let text = text.with_context(|| format!("{name} is neither text nor an image."))?;
                prompt.text += &format!("\n\n<file name={name:?}>\n{text}\n</file>");
            }
        }
        Ok(prompt)
    }

    /// Appends `next` as a new paragraph.
    pub fn join_prompt(mut self, next: Self) -> Self {
        self.text = format!("{}\n\n{}", self.text, next.text);
        self.images.extend(next.images);
        self
    }

    /// Returns `None` if the message has only images.
    pub fn get_nonblank_text(&self) -> Option<&str> {
        Some(self.text.as_str()).filter(|text| !text.trim().is_empty())
    }
}
