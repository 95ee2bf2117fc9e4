//! Errors of model requests. Each has a message for the user, and a kind that determines the recovery.

use std::{sync::LazyLock, time::Duration};

use regex::Regex;
use reqwest::StatusCode;
use serde_json::Value;

use crate::builtin::text::truncate_middle;

const MAX_DETAIL_BYTES: usize = 600;

/// Matches the wording of each provider's context overflow error. The tests have an example of each.
static OVERFLOW_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(&[
        r"context[ _](length|size|window|limit)",
        r"(prompt|input) (is )?too long",
        r"(input|prompt) token count",
        r"maximum (prompt|model|allowed input) length",
        r"exceeded model token limit",
        r"prompt exceeds max length",
        r"range of input length",
        r"max_model_len",
        r"reduce the length of the messages",
    ])
});
/// Captures the size of the context window from an overflow error.
static WINDOW_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let prefixes = [
        r"(?:context|prompt) length is (?:only )?",
        r"context (?:size|length) \(",
        r#""n_ctx":\s*"#,
        r"tokens > ",
        r"tokens allowed \(",
        r"model token limit: ",
        r"input length should be \[1, ",
        r"model length of ",
    ];
    compile_pattern(&[&format!(r"(?:{})(\d+)", prefixes.join("|"))])
});
static RATE_LIMIT_PATTERN: LazyLock<Regex> = LazyLock::new(|| compile_pattern(&[r"rate[ _]limit", r"tokens per min"]));
/// Matches the errors of a model without vision, which some servers send with HTTP 404 or 500.
static NO_VISION_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(&[r"image input", r"not support (image|vision|multimodal)"]));
/// Matches the codes of error events for which a retry of the same request fails again.
static REJECTION_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(&[r#""(code|type)":\s*"(invalid_|image_|unsupported_|\w+_policy|insufficient_quota)"#])
});

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The same request may succeed later.
    Transient {
        retry_after: Option<Duration>,
    },
    Unreachable,
    Overflow(Overflow),
    /// The request exceeds a limit in bytes, because of either its images or its text.
    BodyTooLarge,
    /// The provider rejected the content of the request.
    Rejected,
    /// Recovery requires action by the user.
    Permanent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow {
    /// The context window in tokens, if the error states it.
    pub window: Option<u64>,
}

/// An HTTP response with an error status.
pub struct ErrorResponse<'a> {
    pub status: StatusCode,
    pub body: &'a str,
    pub retry_after: Option<Duration>,
    pub url: &'a str,
    pub model: &'a str,
    pub has_key: bool,
}

impl ModelError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn new_transient(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Transient { retry_after: None }, message)
    }

    pub fn new_truncated_stream() -> Self {
        Self::new_transient("The connection closed before the model had finished.")
    }

    pub fn new_idle_timeout(duration: Duration) -> Self {
        Self::new_transient(format!("The model has been silent for {} s.", duration.as_secs()))
    }

    pub fn new_missing_call() -> Self {
        Self::new_transient("The provider announced a tool call, and did not send it.")
    }

    pub fn new_content_filtered() -> Self {
        Self::new(ErrorKind::Permanent, "The provider's content filter ended the reply.")
    }

    /// Converts an error event in a response that had a success status.
    pub fn from_error_event(event: &str) -> Self {
        let kind = match parse_overflow(event) {
            Some(overflow) => ErrorKind::Overflow(overflow),
            None if REJECTION_PATTERN.is_match(event) && !RATE_LIMIT_PATTERN.is_match(event) => ErrorKind::Rejected,
            None => ErrorKind::Transient { retry_after: None },
        };
        Self::new(kind, format!("The provider reported an error.{}", format_provider_message(event)))
    }
}

impl From<ErrorResponse<'_>> for ModelError {
    fn from(ErrorResponse { status, body, retry_after, url, model, has_key }: ErrorResponse) -> Self {
        let body_contains = |word: &str| body.to_lowercase().contains(word);
        let (kind, summary) = match status.as_u16() {
            429 if body_contains("insufficient_quota") => {
                (ErrorKind::Permanent, "The account is out of credit".to_owned())
            }
            // Groq uses HTTP 413 for its limit on tokens per minute.
            code @ (413 | 429) if code == 429 || RATE_LIMIT_PATTERN.is_match(body) => {
                (ErrorKind::Transient { retry_after }, "The provider's rate limit was reached".to_owned())
            }
            401 | 403 if !has_key => (ErrorKind::Permanent, format!("{url} wants an API key, and none is set")),
            401 => (ErrorKind::Permanent, "The provider refused the API key".to_owned()),
            402 => (ErrorKind::Permanent, "The account is out of credit".to_owned()),
            403 => (ErrorKind::Permanent, "The API key is not allowed to do this".to_owned()),
            _ if let Some(overflow) = parse_overflow(body) => {
                (ErrorKind::Overflow(overflow), "The prompt is too long".to_owned())
            }
            413 if body_contains("image") => (ErrorKind::Rejected, "An image is too large".to_owned()),
            413 => (ErrorKind::BodyTooLarge, "The request is too large".to_owned()),
            404 | 500 if NO_VISION_PATTERN.is_match(body) => {
                (ErrorKind::Rejected, "The model does not accept images".to_owned())
            }
            404 if !model.is_empty() && body_contains("model") => {
                (ErrorKind::Permanent, format!("The provider has no model \"{model}\""))
            }
            300..=399 | 404 | 405 => (ErrorKind::Permanent, format!("There is no model API at {url}. Check the URL")),
            408 | 409 | 500.. => (ErrorKind::Transient { retry_after }, "The provider had a fault".to_owned()),
            _ => (ErrorKind::Rejected, "The provider refused the request".to_owned()),
        };
        Self::new(kind, format!("{summary} (HTTP {}).{}", status.as_u16(), format_provider_message(body)))
    }
}

fn parse_overflow(error: &str) -> Option<Overflow> {
    let parse_window = || WINDOW_PATTERN.captures(error)?[1].parse().ok().filter(|&tokens| tokens > 0);
    let is_overflow = OVERFLOW_PATTERN.is_match(error) && !RATE_LIMIT_PATTERN.is_match(error);
    is_overflow.then(|| Overflow { window: parse_window() })
}

/// Quotes the provider's error message in `body`. Returns an empty string if there is none, or if it is HTML.
fn format_provider_message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let pointers = ["/error/metadata/raw", "/error/message", "/0/error/message", "/error", "/message", "/detail"];
    let message = pointers.iter().find_map(|pointer| json.pointer(pointer)?.as_str()).unwrap_or(body).trim();
    if message.is_empty() || message.starts_with('<') {
        String::new()
    } else {
        format!(" It says: \"{}\"", truncate_middle(message, MAX_DETAIL_BYTES))
    }
}

fn compile_pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?i){}", alternatives.join("|"))).expect("the pattern is fixed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overflow_errors_are_parsed_with_context_window() {
        let cases = [
            ("This model's maximum context length is 128000 tokens. However, you requested 130000", Some(128_000)),
            ("prompt is too long: 210000 tokens > 200000 maximum", Some(200_000)),
            (r#"{"error":{"type":"exceed_context_size_error","n_prompt_tokens":3000,"n_ctx":2048}}"#, Some(2048)),
            ("Your input exceeds the context window of this model.", None),
            ("Invalid request: Your request exceeded model token limit: 262144 (requested: 291351)", Some(262_144)),
            (r#"{"error":{"code":"1261","message":"Prompt exceeds max length"}}"#, None),
            (r#"{"error":{"code":"1261","message":"Prompt too long"}}"#, None),
            ("InternalError.Algo.InvalidParameter: Range of input length should be [1, 129024]", Some(129_024)),
            ("The decoder prompt (length 9000) is longer than the maximum model length of 8192.", Some(8192)),
            ("You passed 9000 input tokens. However, the model's context length is only 8192 tokens", Some(8192)),
            ("Input length (9000) exceeds model's maximum context length (8192).", Some(8192)),
            ("Make sure that `max_model_len` is no smaller than the number of text tokens.", None),
            ("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)", Some(1_048_575)),
            ("Please reduce the length of the messages or completion.", None),
            ("the input length exceeds the context length", None),
        ];
        for (error, window) in cases {
            assert_eq!(parse_overflow(error), Some(Overflow { window }), "{error}");
        }
        assert_eq!(parse_overflow("Rate limit reached: 30000 tokens per minute"), None);
    }
}
