//! Reduces a command's output to the text that a terminal would leave: no colours, and the last frame of a progress bar.
//!
//! Unlike a terminal, this keeps tabs and never wraps a line, because the model copies text from the output.

use vte::{Params, Parser, Perform};

use super::text::Excerpt;

/// How much of the end of the output the cursor can return to.
const SCREEN_BYTES: usize = 16 << 10;
/// Limits the padding that one cursor movement can cause.
const MAX_COLUMN: usize = 500;

pub enum Operation {
    Print(String),
    CarriageReturn,
    MoveUp(usize),
    MoveDown(usize),
    MoveLeft(usize),
    MoveRight(usize),
    EraseToLineEnd,
    EraseToLineStart,
    EraseToScreenEnd,
}

#[derive(Default)]
pub struct TerminalParser {
    parser: Parser,
    /// Until the first escape, the parser is in its ground state, and text without control characters can bypass it.
    has_seen_escape: bool,
}

#[derive(Default)]
struct OperationList(Vec<Operation>);

/// An excerpt of the output, whose end can still be overwritten.
pub struct Screen {
    scrollback: Excerpt,
    text: String,
    /// A byte index in `text`.
    cursor: usize,
}

/// Text for a row that can only be appended to. A line that is overwritten is shown again when it is complete.
pub struct LiveText {
    line: Screen,
    shown_line: String,
    is_overwriting: bool,
    /// How many lines the cursor is above the last one. Those lines have already been shown.
    row_offset: usize,
}

impl TerminalParser {
    pub fn parse_chunk(&mut self, chunk: &str) -> Vec<Operation> {
        self.has_seen_escape |= chunk.contains('\x1b');
        if !self.has_seen_escape && !['\r', '\x07', '\x08'].into_iter().any(|control| chunk.contains(control)) {
            return vec![Operation::Print(chunk.to_owned())];
        }
        let mut operations = OperationList::default();
        self.parser.advance(&mut operations, chunk.as_bytes());
        operations.0
    }
}

impl Perform for OperationList {
    fn print(&mut self, character: char) {
        match self.0.last_mut() {
            Some(Operation::Print(text)) => text.push(character),
            _ => self.0.push(Operation::Print(character.into())),
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\r' => self.0.push(Operation::CarriageReturn),
            b'\x07' => {}
            b'\x08' => self.0.push(Operation::MoveLeft(1)),
            _ => self.print(byte.into()),
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, intermediates: &[u8], _: bool, action: char) {
        let parameter = parameters.iter().next().and_then(<[u16]>::first).map_or(0, |value| usize::from(*value));
        let count = parameter.max(1);
        match (intermediates, action, parameter) {
            ([], 'A', _) => self.0.push(Operation::MoveUp(count)),
            ([], 'B', _) => self.0.push(Operation::MoveDown(count)),
            ([], 'C', _) => self.0.push(Operation::MoveRight(count)),
            ([], 'D', _) => self.0.push(Operation::MoveLeft(count)),
            ([], 'E', _) => self.0.extend([Operation::CarriageReturn, Operation::MoveDown(count)]),
            ([], 'F', _) => self.0.extend([Operation::CarriageReturn, Operation::MoveUp(count)]),
            ([], 'G', _) => self.0.extend([Operation::CarriageReturn, Operation::MoveRight(count - 1)]),
            ([], 'J', 0) => self.0.push(Operation::EraseToScreenEnd),
            ([], 'K', 0) => self.0.push(Operation::EraseToLineEnd),
            ([], 'K', 1) => self.0.push(Operation::EraseToLineStart),
            ([], 'K', 2) => self.0.extend([Operation::EraseToLineStart, Operation::EraseToLineEnd]),
            _ => {}
        }
    }
}

impl Screen {
    /// `limit` is that of [`Excerpt::new`].
    pub fn new(limit: usize) -> Self {
        Self { scrollback: Excerpt::new(limit), text: String::new(), cursor: 0 }
    }

    pub fn apply_operation(&mut self, operation: &Operation) {
        match *operation {
            Operation::Print(ref text) => self.print_text(text),
            Operation::CarriageReturn => self.cursor = self.find_line_start(),
            Operation::MoveUp(count) => {
                let column = self.get_column();
                self.cursor =
                    self.text[..self.cursor].rmatch_indices('\n').nth(count).map_or(0, |(index, _)| index + 1);
                self.move_right(column);
            }
            Operation::MoveDown(count) => {
                let column = self.get_column();
                let line_ends = self.text[self.cursor..].match_indices('\n').take(count);
                if let Some((offset, _)) = line_ends.last() {
                    self.cursor += offset + 1;
                    self.move_right(column);
                }
            }
            Operation::MoveLeft(count) => {
                let characters = self.text[self.find_line_start()..self.cursor].chars().rev().take(count);
                self.cursor -= characters.map(char::len_utf8).sum::<usize>();
            }
            Operation::MoveRight(count) => self.move_right(count),
            Operation::EraseToLineEnd => {
                let end = self.find_line_end();
                self.text.replace_range(self.cursor..end, "");
            }
            Operation::EraseToLineStart => {
                let (start, column) = (self.find_line_start(), self.get_column());
                self.text.replace_range(start..self.cursor, &" ".repeat(column));
                self.cursor = start + column;
            }
            Operation::EraseToScreenEnd => self.text.truncate(self.cursor),
        }
        if self.cursor > 2 * SCREEN_BYTES {
            let end = self.text.floor_char_boundary(self.cursor - SCREEN_BYTES);
            self.scrollback.push_text(self.text.drain(..end).as_str());
            self.cursor -= end;
        }
    }

    /// Returns an excerpt of the text since the previous call.
    pub fn take_text(&mut self) -> String {
        let text = self.get_text();
        self.scrollback.take_text();
        self.text.clear();
        self.cursor = 0;
        text
    }

    pub fn get_text(&self) -> String {
        let mut excerpt = self.scrollback.clone();
        excerpt.push_text(&self.text);
        excerpt.take_text()
    }

    fn print_text(&mut self, mut text: &str) {
        while self.cursor < self.text.len() && !text.is_empty() {
            let line_end = self.find_line_end();
            if let Some(remainder) = text.strip_prefix('\n') {
                if line_end == self.text.len() {
                    self.text.push('\n');
                }
                (self.cursor, text) = (line_end + 1, remainder);
            } else {
                let (segment, remainder) = text.split_at(text.find('\n').unwrap_or(text.len()));
                let end = self.find_offset_in_line(segment.chars().count()).0;
                self.text.replace_range(self.cursor..end, segment);
                (self.cursor, text) = (self.cursor + segment.len(), remainder);
            }
        }
        self.text += text;
        self.cursor += text.len();
    }

    fn move_right(&mut self, count: usize) {
        let (index, missing_count) = self.find_offset_in_line(count.min(MAX_COLUMN));
        self.text.insert_str(index, &" ".repeat(missing_count));
        self.cursor = index + missing_count;
    }

    /// Returns the index that is `count` characters after the cursor, and by how many characters the line is too short.
    fn find_offset_in_line(&self, count: usize) -> (usize, usize) {
        let characters = self.text[self.cursor..self.find_line_end()].chars().take(count);
        characters.fold((self.cursor, count), |(index, count), character| (index + character.len_utf8(), count - 1))
    }

    fn get_column(&self) -> usize {
        self.text[self.find_line_start()..self.cursor].chars().count()
    }

    fn find_line_start(&self) -> usize {
        self.text[..self.cursor].rfind('\n').map_or(0, |index| index + 1)
    }

    fn find_line_end(&self) -> usize {
        self.text[self.cursor..].find('\n').map_or(self.text.len(), |offset| self.cursor + offset)
    }
}

impl Default for LiveText {
    fn default() -> Self {
        Self { line: Screen::new(SCREEN_BYTES), shown_line: String::new(), is_overwriting: false, row_offset: 0 }
    }
}

impl LiveText {
    /// Appends to `output` what `operation` adds to the row.
    pub fn apply_operation(&mut self, operation: &Operation, output: &mut String) {
        match operation {
            Operation::Print(text) => {
                for segment in text.split_inclusive('\n') {
                    self.print_segment(segment, output);
                }
            }
            Operation::MoveUp(count) => self.row_offset += count,
            Operation::MoveDown(count) => self.row_offset = self.row_offset.saturating_sub(*count),
            _ if self.row_offset > 0 => {}
            _ => {
                self.line.apply_operation(operation);
                self.is_overwriting = !self.shown_line.is_empty();
            }
        }
    }

    fn print_segment(&mut self, segment: &str, output: &mut String) {
        let content = segment.trim_suffix('\n');
        let ends_line = content.len() < segment.len();
        if self.row_offset > 0 {
            self.row_offset -= usize::from(ends_line);
            return;
        }
        self.line.print_text(content);
        if !self.is_overwriting {
            *output += content;
            self.shown_line += content;
        }
        if ends_line {
            let line = self.line.take_text();
            if self.is_overwriting {
                *output += &line.strip_prefix(&self.shown_line).map_or_else(|| format!("\n{line}"), str::to_owned);
            }
            output.push('\n');
            self.shown_line.clear();
            self.is_overwriting = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the final text and the live text for `output`, which arrives in chunks of `chunk_length` characters.
    fn render_output(output: &str, chunk_length: usize) -> (String, String) {
        let (mut parser, mut screen) = (TerminalParser::default(), Screen::new(1000));
        let (mut live_text, mut live_output) = (LiveText::default(), String::new());
        for chunk in output.chars().collect::<Vec<_>>().chunks(chunk_length) {
            for operation in parser.parse_chunk(&String::from_iter(chunk)) {
                screen.apply_operation(&operation);
                live_text.apply_operation(&operation, &mut live_output);
            }
        }
        (screen.take_text(), live_output)
    }

    #[test]
    fn output_is_rendered_as_in_a_terminal_for_any_chunk_length() {
        let cases = [
            ("a\tb\n\x1b[1;31mred\x1b[0m é\n", "a\tb\nred é\n", "a\tb\nred é\n"),
            ("dos\r\nlines\r\n", "dos\nlines\n", "dos\nlines\n"),
            ("  0%\r 50%\r100%\ndone\n", "100%\ndone\n", "  0%\n100%\ndone\n"),
            ("lông line\rshort\n", "shortline\n", "lông line\nshortline\n"),
            ("long line\r\x1b[Kshort\n", "short\n", "long line\nshort\n"),
            ("old\x1b[2K\x1b[1Gnew!\n", "new!\n", "old\nnew!\n"),
            ("|\x08/\x08-\x07", "-", "|"),
            ("a 0%\nb 0%\n\x1b[2Aa 9%\nb 7%\nend\n", "a 9%\nb 7%\nend\n", "a 0%\nb 0%\nend\n"),
            ("keep\nx\ny\n\x1b[2F\x1b[Jz\n", "keep\nz\n", "keep\nx\ny\n"),
            ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\x1b[?25h\n", "link\n", "link\n"),
        ];
        for (output, expected_text, expected_live_text) in cases {
            for chunk_length in [1, 3, 1000] {
                assert_eq!(render_output(output, chunk_length), (expected_text.into(), expected_live_text.into()));
            }
        }
    }

    #[test]
    fn random_control_sequences_do_not_panic() {
        let pieces = ["é", "ab", "\n", "\r", "\x08", "\x1b[", "2", "999", "A", "B", "C", "D", "G", "J", "K", "\x1b[1K"];
        let mut rng = fastrand::Rng::with_seed(1);
        let output: String = (0..20_000).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        assert_eq!(render_output(&output, 7), render_output(&output, 1000));
    }
}
