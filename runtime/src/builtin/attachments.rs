//! The contents of attachments and tool images, in the form that is sent to a model. The journal stores only their
//! metadata.

use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use intent::{Attachment, NoticeKind};
use tokio::task::spawn_blocking;
use uuid::Uuid;

use super::{
    conversation::{BYTES_PER_TOKEN, ToolImage},
    images::{MAX_IMAGE_BYTES, fit_image},
    model::{Image, Input},
    session_files::{SessionFiles, format_attachment_path, wrap_long_lines},
    session_io::{SessionIo, Stopped},
};

/// The media types that every API accepts. Any other file is decoded as text.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// The limit on the text of one attachment in the prompt, if the context window is unknown.
const DEFAULT_TEXT_LIMIT: usize = 256 << 10;
/// Otherwise the limit is the context window divided by this number.
const WINDOW_DIVISOR: usize = 3;

pub struct AttachmentCache {
    files: SessionFiles,
    contents: HashMap<Uuid, FileContent>,
}

enum FileContent {
    Image(Image),
    /// `text` has `included_bytes` of the file, and its markup.
    Text {
        text: String,
        included_bytes: usize,
        is_truncated: bool,
    },
}

impl AttachmentCache {
    pub fn new(files: SessionFiles) -> Self {
        Self { files, contents: HashMap::new() }
    }

    pub fn get_input(&self, id: Uuid, name: &str) -> Input<'_> {
        match self.contents.get(&id) {
            Some(FileContent::Image(image)) => Input::Image(image),
            Some(FileContent::Text { text, .. }) => Input::Text(text.into()),
            None => Input::Text(format!("[The file {name} is not available.]").into()),
        }
    }

    /// Whether the next [`Self::load_attachments`] for `window` will shorten a text.
    pub fn has_oversized_text(&self, window: Option<u64>) -> bool {
        self.contents.values().any(|content| content.exceeds_limit(get_text_limit(window)))
    }

    /// Loads the files that the conversation references, and evicts all others. `window` is in tokens.
    pub async fn load_attachments(&mut self, io: &mut SessionIo, window: Option<u64>) -> Result<(), Stopped> {
        let text_limit = get_text_limit(window);
        self.contents.retain(|_, content| !content.exceeds_limit(text_limit));
        let mut referenced = HashSet::new();
        let mut is_missing = |id| referenced.insert(id) && !self.contents.contains_key(&id);
        let mut attachments = Vec::new();
        for (message, is_current_run) in io.get_conversation().list_user_messages() {
            let missing = message.content.attachments.iter().filter(|file| is_missing(file.id.0));
            attachments.extend(missing.map(|file| (file.clone(), is_current_run)));
        }
        let images: Vec<_> =
            io.get_conversation().list_tool_images().filter(|image| is_missing(image.id)).cloned().collect();
        self.contents.retain(|id, _| referenced.contains(id));

        for (file, is_current_run) in attachments {
            let result = io.wait_unless_stopped(self.read_attachment(&file, text_limit)).await?;
            let warning = self.insert_result(file.id.0, &file.name, result);
            if is_current_run && let Some(warning) = warning {
                io.send_notice(NoticeKind::Warning, warning).await;
            }
        }
        for image in images {
            let result = io.wait_unless_stopped(self.read_tool_image(&image)).await?;
            self.insert_result(image.id, &image.name, result);
        }
        Ok(())
    }

    /// Returns a warning if the prompt does not contain the whole file.
    fn insert_result(&mut self, id: Uuid, name: &str, result: anyhow::Result<FileContent>) -> Option<String> {
        let (content, warning) = match result {
            Ok(content @ FileContent::Text { is_truncated: true, .. }) => {
                (content, Some(format!("{name} is long, so the model gets its start, and can read the rest in parts.")))
            }
            Ok(content) => (content, None),
            Err(error) => {
                let warning = format!("{name} was left out. {error:#}");
                (
                    FileContent::Text { text: format!("[{warning}]"), included_bytes: 0, is_truncated: false },
                    Some(warning),
                )
            }
        };
        self.contents.insert(id, content);
        warning
    }

    async fn read_attachment(&self, file: &Attachment, text_limit: usize) -> anyhow::Result<FileContent> {
        if !IMAGE_TYPES.contains(&file.media_type.as_str()) {
            return Ok(format_text_file(file, &self.files.read_attachment_text(file.id).await?.text, text_limit));
        }
        let bytes = self.files.read_attachment(file.id).await?;
        let file = file.clone();
        let encode_image = move || match fit_image(&bytes) {
            Ok(image) => Ok(FileContent::new_image(&file.name, image.media_type, &image.bytes)),
            // The provider's decoder may accept more than this one.
            Err(_) if bytes.len() <= MAX_IMAGE_BYTES => {
                Ok(FileContent::new_image(&file.name, &file.media_type, &bytes))
            }
            Err(error) => Err(error),
        };
        spawn_blocking(encode_image).await?
    }

    async fn read_tool_image(&self, image: &ToolImage) -> anyhow::Result<FileContent> {
        Ok(FileContent::new_image(&image.name, &image.media_type, &self.files.read_image(image).await?))
    }
}

impl FileContent {
    fn new_image(name: &str, media_type: &str, bytes: &[u8]) -> Self {
        Self::Image(Image { name: name.into(), media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) })
    }

    fn exceeds_limit(&self, text_limit: usize) -> bool {
        matches!(self, Self::Text { included_bytes, .. } if *included_bytes > text_limit)
    }
}

fn get_text_limit(window: Option<u64>) -> usize {
    window.map_or(DEFAULT_TEXT_LIMIT, |tokens| (tokens as usize).saturating_mul(BYTES_PER_TOKEN) / WINDOW_DIVISOR)
}

fn format_text_file(file: &Attachment, text: &str, limit: usize) -> FileContent {
    let format_element = |text| format!("<file name={:?}>\n{text}\n</file>", file.name);
    if text.len() <= limit {
        return FileContent::Text { text: format_element(text), included_bytes: text.len(), is_truncated: false };
    }
    let wrapped = wrap_long_lines(text);
    let start = wrapped[..wrapped.floor_char_boundary(limit)].rsplit_once('\n').map_or("", |(lines, _)| lines);
    let line_count = start.split('\n').count() - usize::from(start.is_empty());
    let footer = format!(
        "[Lines 1 to {line_count} of {}. Read on with read_file, path {:?} and offset {}.]",
        wrapped.lines().count(),
        format_attachment_path(file.id),
        line_count + 1
    );
    FileContent::Text {
        text: format!("{}\n{footer}", format_element(start)),
        included_bytes: start.len(),
        is_truncated: true,
    }
}
