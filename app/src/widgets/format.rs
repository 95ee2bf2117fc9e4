//! Text formatting for views.

use std::fmt::{self, Write};

/// For `aria-*` attributes, whose absence does not mean `false`.
pub fn format_aria_bool(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}

/// Returns "1 message" or "2 messages" for the `noun` "message".
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Escapes text for use in HTML, between tags or in a double-quoted attribute.
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            other => f.write_char(other),
        })
    }
}
