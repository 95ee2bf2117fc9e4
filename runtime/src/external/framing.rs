//! Decodes one line of an agent's output. Invalid text costs only itself, and no message is dropped in silence.

use std::{borrow::Cow, sync::LazyLock};

use anyhow::bail;
use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Matches a surrogate pair, a lone surrogate (in the capture group) or any other escape.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\\(?:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2})|.)").expect("a valid pattern")
});

/// Returns `None` for a line that is not meant as a message, such as a banner or a log record. Fails for a malformed
/// message, because it could be the one that ends the turn.
pub fn decode_line<Message: DeserializeOwned>(line: &[u8]) -> anyhow::Result<Option<Message>> {
    let line = String::from_utf8_lossy(line);
    let error = match parse_json_text(&line) {
        Ok(message) => return Ok(Some(message)),
        Err(error) => error,
    };
    match parse_json_text::<Value>(&line) {
        Err(error) if line.starts_with("{\"") => bail!("it sent a message that is not valid JSON: {error}"),
        Ok(message) if message.get("jsonrpc").is_some() => bail!("it sent a message that is not valid JSON-RPC"),
        _ => tracing::debug!(%error, "skipped a line that is not JSON-RPC"),
    }
    Ok(None)
}

/// Reads each lone surrogate as U+FFFD. JavaScript writes one when it truncates a string inside a character.
pub fn parse_json_text<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&replace_lone_surrogates(text)))
}

fn replace_lone_surrogates(text: &str) -> Cow<'_, str> {
    ESCAPE.replace_all(text, |escape: &Captures| escape.get(1).map_or(&escape[0], |_| "\u{fffd}").to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invalid_characters_are_replaced_and_their_neighbours_kept() {
        let line = b"\"\\ud83d \\ud83d\\ude00 \\ude00 \\\\ud83d \xff\"";
        assert_eq!(decode_line::<String>(line).unwrap().unwrap(), "\u{fffd} \u{1f600} \u{fffd} \\ud83d \u{fffd}");
    }

    #[test]
    fn malformed_message_is_an_error_and_other_output_is_skipped() {
        for line in ["", "Welcome", "{ debug: 1 }", r#"{"level": "info"}"#] {
            assert_eq!(decode_line::<String>(line.as_bytes()).unwrap(), None);
        }
        for line in [r#"{"id": 3, "result": {"stopRea"#, r#"{"jsonrpc": "2.0", "id": 3}"#] {
            assert!(decode_line::<String>(line.as_bytes()).is_err());
        }
    }
}
