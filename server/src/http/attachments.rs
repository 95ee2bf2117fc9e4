//! Images and text files for messages. The media type is detected from the content, never from the file name.

use axum::{
    Json,
    body::Bytes,
    extract::{Path, Query, State},
    http::header,
    response::IntoResponse,
};
use futures::future::OptionFuture;
use intent::{Attachment, AttachmentId, SessionId};
use serde::Deserialize;
use uuid::Uuid;

use super::{error::HttpError, session_fields::validate_name, state::App};

/// The image types that models accept. None of them can contain a script.
const IMAGE_MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const TEXT_MEDIA_TYPE: &str = "text/plain; charset=utf-8";

#[derive(Deserialize)]
pub struct UploadQuery {
    name: String,
    session: Option<SessionId>,
}

pub async fn upload_attachment(
    State(app): State<App>,
    Query(upload): Query<UploadQuery>,
    bytes: Bytes,
) -> Result<Json<Attachment>, HttpError> {
    let name = validate_name("file name", upload.name)?;
    let image = infer::get(&bytes).map(|kind| kind.mime_type()).filter(|kind| IMAGE_MEDIA_TYPES.contains(kind));
    let (media_type, bytes) = match image {
        Some(image) => (image, bytes.into()),
        None => (TEXT_MEDIA_TYPE, decode_text(&name, &bytes)?.into_bytes()),
    };
    let file = Attachment { id: AttachmentId(Uuid::new_v4()), name, media_type: media_type.to_owned() };
    let session = OptionFuture::from(upload.session.map(|id| app.journal.find_session_key(id))).await.transpose()?;
    Ok(Json(app.journal.store_attachment(file, bytes, session).await?))
}

pub async fn download_attachment(
    State(app): State<App>,
    Path(id): Path<AttachmentId>,
) -> Result<impl IntoResponse, HttpError> {
    let (media_type, bytes) =
        app.journal.read_attachment(id).await?.ok_or(HttpError::new_not_found("There is no such attachment."))?;
    Ok(([(header::CONTENT_TYPE, media_type)], [(header::CACHE_CONTROL, "private, max-age=31536000, immutable")], bytes))
}

fn decode_text(name: &str, bytes: &[u8]) -> Result<String, HttpError> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(HttpError::new_invalid(format!(
            "{name} cannot be attached: it is neither a PNG, JPEG, GIF or WebP image, nor text in UTF-8 or UTF-16."
        ))),
    }
}
