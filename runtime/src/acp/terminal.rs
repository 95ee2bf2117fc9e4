//! The output and exit status of one terminal that the agent reports.

use agent_client_protocol_schema::v2::{TerminalExitStatus, TerminalUpdate};
use base64::prelude::{BASE64_STANDARD, Engine};
use intent::ToolStatus;

/// A job can run for days, so only the end of a terminal's output is kept.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Terminal {
    output: Vec<u8>,
    /// The first bytes of a character that the last chunk did not complete.
    partial_character: Vec<u8>,
    exit_status: Option<TerminalExitStatus>,
}

impl Terminal {
    pub fn apply_update(&mut self, update: TerminalUpdate) {
        if let Some(output) = update.output.value() {
            self.output = decode_output(&output.data);
        }
        if let Some(status) = update.exit_status.take() {
            self.exit_status = Some(status);
        }
    }

    /// Returns the text that the chunk `base64` completes.
    pub fn append_output(&mut self, base64: &str) -> String {
        let chunk = decode_output(base64);
        self.output.extend(&chunk);
        if self.output.len() > 2 * MAX_OUTPUT_BYTES {
            self.output.drain(..self.output.len() - MAX_OUTPUT_BYTES);
        }
        let bytes = [&self.partial_character[..], &chunk].concat();
        let last_invalid = bytes.utf8_chunks().last().map_or_default(|chunk| chunk.invalid());
        let is_partial = str::from_utf8(last_invalid).is_err_and(|error| error.error_len().is_none());
        let (complete, partial) = bytes.split_at(bytes.len() - if is_partial { last_invalid.len() } else { 0 });
        self.partial_character = partial.to_vec();
        String::from_utf8_lossy(complete).into_owned()
    }

    pub fn format_output(&self) -> String {
        String::from_utf8_lossy(&self.output).into_owned()
    }

    pub fn has_exited(&self) -> bool {
        self.exit_status.is_some()
    }

    /// Claude reports the status of a background command only in the last line of its output.
    pub fn get_job_status(&self) -> ToolStatus {
        let output = self.format_output();
        let last_line = output.trim_end().lines().next_back().unwrap_or_default();
        let printed_code = last_line.strip_prefix("[exited with code ").and_then(|rest| rest.strip_suffix(']'));
        let reported_code = self.exit_status.as_ref().and_then(|status| status.exit_code);
        match reported_code.or_else(|| printed_code?.parse().ok()) {
            Some(0) => ToolStatus::Done,
            Some(_) => ToolStatus::Failed,
            None => ToolStatus::Unfinished,
        }
    }
}

fn decode_output(base64: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(base64).unwrap_or_else(|_| base64.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn character_split_over_chunks_is_decoded_once() {
        let bytes = "a\u{1f600}b".as_bytes();
        for split in 0..bytes.len() {
            let mut terminal = Terminal::default();
            let texts =
                [&bytes[..split], &bytes[split..]].map(|chunk| terminal.append_output(&BASE64_STANDARD.encode(chunk)));
            assert_eq!(texts.concat(), "a\u{1f600}b");
        }
    }
}
