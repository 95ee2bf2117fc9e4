//! The files that a conversation refers to: the user's attachments, and the images that tools returned.

use std::{fs, path::PathBuf, sync::Arc};

use anyhow::Context;
use intent::AttachmentId;
use tokio::task::spawn_blocking;
use uuid::Uuid;

use super::{conversation::ToolImage, images::fit_image, text::TextFile};
use crate::{SessionContext, SessionStore};

/// With an attachment's id, this forms the `path` by which `read_file` reads it.
const ATTACHMENT_PATH_PREFIX: &str = "attachment:";
/// `read_file` truncates a line that exceeds its output limit, and the shell cannot read an attachment instead.
const MAX_LINE_BYTES: usize = 1000;

#[derive(Clone)]
pub struct SessionFiles {
    store: Arc<dyn SessionStore>,
    image_directory: PathBuf,
}

impl SessionFiles {
    pub fn new(session: &SessionContext) -> Self {
        Self { store: session.store.clone(), image_directory: session.state_directory.join("images") }
    }

    pub async fn read_attachment(&self, id: AttachmentId) -> anyhow::Result<Vec<u8>> {
        self.store.read_attachment(id).await
    }

    pub async fn read_attachment_text(&self, id: AttachmentId) -> anyhow::Result<TextFile> {
        TextFile::decode_bytes(&self.read_attachment(id).await?)
            .context("It is neither text nor PNG, JPEG, GIF or WebP.")
    }

    /// Scales the image in `bytes` for the model, and stores it.
    pub async fn save_image(&self, name: String, bytes: Vec<u8>) -> anyhow::Result<ToolImage> {
        let directory = self.image_directory.clone();
        let save_file = move || {
            let image = fit_image(&bytes)?;
            let id = Uuid::new_v4();
            let result =
                fs::create_dir_all(&directory).and_then(|()| fs::write(directory.join(id.to_string()), image.bytes));
            result.context("The image could not be stored")?;
            Ok(ToolImage { id, name, media_type: image.media_type.to_owned() })
        };
        spawn_blocking(save_file).await?
    }

    pub async fn read_image(&self, image: &ToolImage) -> anyhow::Result<Vec<u8>> {
        let path = self.image_directory.join(image.id.to_string());
        Ok(spawn_blocking(|| fs::read(path)).await??)
    }
}

pub fn format_attachment_path(id: AttachmentId) -> String {
    format!("{ATTACHMENT_PATH_PREFIX}{}", id.0)
}

pub fn parse_attachment_path(path: &str) -> Option<AttachmentId> {
    path.strip_prefix(ATTACHMENT_PATH_PREFIX)?.parse().ok().map(AttachmentId)
}

/// Breaks each line of `text` that exceeds [`MAX_LINE_BYTES`].
pub fn wrap_long_lines(text: &str) -> String {
    let mut wrapped = String::with_capacity(text.len());
    for mut line in text.lines() {
        while line.len() > MAX_LINE_BYTES {
            let (start, remainder) = line.split_at(line.floor_char_boundary(MAX_LINE_BYTES));
            wrapped.extend([start, "\n"]);
            line = remainder;
        }
        wrapped.extend([line, "\n"]);
    }
    wrapped
}
