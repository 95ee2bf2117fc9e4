//! Scales and compresses an image to the limits that every provider accepts.

use std::io::Cursor;

use anyhow::{Context, ensure};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgb, RgbImage, codecs::jpeg::JpegEncoder};

/// Anthropic's limit for a request with many images. The other providers scale to about the same size.
const MAX_EDGE_PIXELS: u32 = 2000;
/// Every later request repeats an image, and providers limit the size of a request.
pub const MAX_IMAGE_BYTES: usize = 1 << 20;
/// Tried in order, until the image fits in [`MAX_IMAGE_BYTES`].
const JPEG_QUALITIES: [u8; 3] = [85, 60, 30];
/// The limit on the memory of a decoded image.
const MAX_DECODED_BYTES: u64 = 512 << 20;

pub struct EncodedImage {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

/// Returns `bytes` unchanged if the image is within the limits. This is CPU-bound, so it needs a blocking thread.
pub fn fit_image(bytes: &[u8]) -> anyhow::Result<EncodedImage> {
    let format = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
    let format = format.context("The image is not PNG, JPEG, GIF or WebP.")?;
    let mut decoder =
        ImageReader::with_format(Cursor::new(bytes), format).into_decoder().context("The image is damaged")?;
    let (width, height) = decoder.dimensions();
    let is_oversized = width.max(height) > MAX_EDGE_PIXELS;
    if !is_oversized && bytes.len() <= MAX_IMAGE_BYTES {
        return Ok(EncodedImage { media_type: format.to_mime_type(), bytes: bytes.to_vec() });
    }
    ensure!(decoder.total_bytes() <= MAX_DECODED_BYTES, "The image has too many pixels: {width} by {height}.");
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder).context("The image is damaged")?;
    if is_oversized {
        image = image.thumbnail(MAX_EDGE_PIXELS, MAX_EDGE_PIXELS);
    }
    image.apply_orientation(orientation);
    // PNG keeps the text of a screenshot sharp. An image that was too large at this size would be so again.
    if is_oversized && format == ImageFormat::Png {
        let mut png = Vec::new();
        image.write_to(Cursor::new(&mut png), ImageFormat::Png)?;
        if png.len() <= MAX_IMAGE_BYTES {
            return Ok(EncodedImage { media_type: "image/png", bytes: png });
        }
    }
    encode_jpeg(&remove_transparency(image))
}

fn encode_jpeg(image: &RgbImage) -> anyhow::Result<EncodedImage> {
    let mut bytes = Vec::new();
    for quality in JPEG_QUALITIES {
        bytes.clear();
        JpegEncoder::new_with_quality(&mut bytes, quality).encode_image(image)?;
        if bytes.len() <= MAX_IMAGE_BYTES {
            break;
        }
    }
    Ok(EncodedImage { media_type: "image/jpeg", bytes })
}

/// Composites `image` over white, because JPEG has no alpha channel.
fn remove_transparency(image: DynamicImage) -> RgbImage {
    if !image.has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u16::from);
        Rgb([red, green, blue].map(|channel| (255 - (255 - channel) * alpha / 255) as u8))
    })
}
