//! Parses Markdown into [`Op`]s, and records the last checkpoint from which parsing can resume.

use std::{mem, ops::Range};

use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::ops::Op;

pub const COPY_CLASS: &str = "copy-code";
pub const BATCH_CLASS: &str = "blocks";
/// Deeper nesting is flattened, because a browser's layout is recursive.
pub const MAX_DEPTH: usize = 48;
/// Code is split into chunks of this many lines, so that only the last chunk is parsed and laid out again.
pub const CODE_LINES: usize = 24;
/// Top-level blocks after the first `BATCH_BLOCKS` are wrapped in batches, so that layout visits only the last batch.
pub const BATCH_BLOCKS: usize = 12;

#[derive(Default)]
pub struct ParsedMarkdown {
    pub ops: Vec<Op>,
    /// Appended text cannot change the ops before this checkpoint.
    pub checkpoint: Option<Checkpoint>,
}

/// The start of a top-level block, or of a part of one: a chunk of code, a table row or a list item.
#[derive(Clone, Default)]
pub struct Checkpoint {
    pub op_index: usize,
    pub offset: usize,
    /// How many top-level blocks come before this one.
    pub blocks_before: usize,
    /// For a part: the source range that opens its enclosing block, and the number of ops that the range produces.
    pub prefix: (Range<usize>, usize),
}

pub fn parse_markdown(source: &str) -> ParsedMarkdown {
    parse_suffix(source, 0)
}

/// Parses `source` that starts at a [`Checkpoint`], whose batch is already open.
pub fn parse_suffix(source: &str, blocks_before: usize) -> ParsedMarkdown {
    let complete_lines_end = source.rfind('\n').map_or(0, |newline| newline + 1);
    let mut builder = OpBuilder { source, complete_lines_end, block_count: blocks_before, ..OpBuilder::default() };
    builder.in_batch = blocks_before >= BATCH_BLOCKS;
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        builder.handle_event(event, range.start);
    }
    builder.end_batch();
    builder.parsed
}

#[derive(Default)]
struct OpBuilder<'a> {
    source: &'a str,
    complete_lines_end: usize,
    parsed: ParsedMarkdown,
    /// For each open tag: how many elements it opened, and the text to append when it ends.
    open_tags: Vec<(usize, String)>,
    block_count: usize,
    in_batch: bool,
    block: Checkpoint,
    prefix: Option<(Range<usize>, usize)>,
    link_depth: usize,
    in_code: bool,
    /// The number of complete lines in the open chunk of code, if there is one.
    code_lines: Option<usize>,
    in_table_head: bool,
    columns: Vec<Alignment>,
    column: usize,
}

impl OpBuilder<'_> {
    fn handle_event(&mut self, event: Event, offset: usize) {
        if self.open_tags.is_empty() {
            self.begin_block(offset);
        }
        match event {
            Event::Start(tag) => self.start_tag(tag, offset),
            Event::End(tag) => self.end_tag(tag),
            Event::Text(code) if self.in_code => self.push_code(&code, offset),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.push_text(&text),
            Event::Code(code) => {
                self.open_element("code", &[]);
                self.push_text(&code);
                self.close_element();
            }
            Event::SoftBreak => self.push_text("\n"),
            Event::HardBreak => self.push_empty_element("br", &[]),
            Event::Rule => self.push_empty_element("hr", &[]),
            Event::TaskListMarker(done) => {
                let state = if done { "Done" } else { "To do" };
                self.push_empty_element("span", &[("class", "task"), ("role", "img"), ("aria-label", state)]);
            }
            // The parser options for these events are disabled.
            Event::FootnoteReference(_) | Event::InlineMath(_) | Event::DisplayMath(_) => {}
        }
    }

    fn begin_block(&mut self, offset: usize) {
        if self.block_count.is_multiple_of(BATCH_BLOCKS) && !self.parsed.ops.is_empty() {
            self.end_batch();
            self.open_element("div", &[("class", BATCH_CLASS)]);
            self.in_batch = true;
        }
        let op_index = self.parsed.ops.len();
        let offset = self.find_line_start(offset);
        self.block = Checkpoint { op_index, offset, blocks_before: self.block_count, prefix: (0..0, 0) };
        self.block_count += 1;
        self.prefix = None;
        self.record_checkpoint(self.block.clone());
    }

    fn end_batch(&mut self) {
        if self.in_batch {
            self.close_element();
        }
    }

    fn start_tag(&mut self, tag: Tag, offset: usize) {
        if self.open_tags.len() == 1 && matches!(tag, Tag::Item | Tag::TableRow) {
            self.begin_part(offset);
        }
        let (elements, suffix) =
            if self.open_tags.len() < MAX_DEPTH { self.open_tag(&tag) } else { (0, String::new()) };
        self.link_depth += usize::from(matches!(tag, Tag::Link { .. } | Tag::Image { .. }));
        self.open_tags.push((elements, suffix));
    }

    fn open_tag(&mut self, tag: &Tag) -> (usize, String) {
        let elements = match tag {
            // An item's first paragraph gets no element, so a list that becomes loose changes no rendered item.
            Tag::Paragraph if matches!(self.parsed.ops.last(), Some(Op::Open { name: "li", .. })) => 0,
            Tag::Paragraph => self.open_element("p", &[("dir", "auto")]),
            Tag::HtmlBlock => self.open_element("p", &[("class", "verbatim")]),
            Tag::Heading { level, .. } => {
                self.open_element(["h1", "h2", "h3", "h4", "h5", "h6"][*level as usize - 1], &[("dir", "auto")])
            }
            Tag::BlockQuote(_) => self.open_element("blockquote", &[]),
            Tag::CodeBlock(kind) => self.open_code_block(kind),
            Tag::List(Some(first)) => self.open_element("ol", &[("start", &first.to_string()), ("dir", "auto")]),
            Tag::List(None) => self.open_element("ul", &[("dir", "auto")]),
            Tag::Item => self.open_element("li", &[]),
            Tag::Table(columns) => {
                self.columns.clone_from(columns);
                self.open_element("div", &[("class", "table"), ("tabindex", "0")]) + self.open_element("table", &[])
            }
            Tag::TableHead => {
                (self.in_table_head, self.column) = (true, 0);
                self.open_element("thead", &[]) + self.open_element("tr", &[])
            }
            Tag::TableRow => {
                self.column = 0;
                self.open_element("tr", &[])
            }
            Tag::TableCell => self.open_cell(),
            Tag::Emphasis => self.open_element("em", &[]),
            Tag::Strong => self.open_element("strong", &[]),
            Tag::Strikethrough => self.open_element("del", &[]),
            Tag::Link { link_type: LinkType::Email, dest_url, .. } => self.open_link(&format!("mailto:{dest_url}")),
            Tag::Link { dest_url, .. } => self.open_link(dest_url),
            // An image becomes a link, because loading it would leak to its host whatever the model put in the URL.
            Tag::Image { dest_url, .. } => {
                let elements = self.open_link(dest_url);
                self.push_text("Image: ");
                return (elements, format!(" ({dest_url})"));
            }
            _ => 0,
        };
        (elements, String::new())
    }

    fn end_tag(&mut self, tag: TagEnd) {
        let (mut elements, suffix) = self.open_tags.pop().unwrap_or_default();
        self.push_text(&suffix);
        elements += usize::from(self.code_lines.take().is_some());
        for _ in 0..elements {
            self.close_element();
        }
        match tag {
            TagEnd::CodeBlock => self.in_code = false,
            TagEnd::Link | TagEnd::Image => self.link_depth -= 1,
            TagEnd::TableHead if mem::take(&mut self.in_table_head) => {
                let body = self.open_element("tbody", &[]);
                if let Some((table_elements, _)) = self.open_tags.last_mut() {
                    *table_elements += body;
                }
            }
            _ => {}
        }
    }

    fn open_code_block(&mut self, kind: &CodeBlockKind) -> usize {
        let language = match kind {
            CodeBlockKind::Fenced(info) => info.split([' ', ',']).next().unwrap_or_default(),
            CodeBlockKind::Indented => "",
        };
        self.in_code = true;
        let frame = self.open_element("div", &[("class", "code"), ("data-language", language)]);
        self.push_empty_element("button", &[("type", "button"), ("class", COPY_CLASS), ("aria-label", "Copy code")]);
        frame + self.open_element("pre", &[("tabindex", "0")]) + self.open_element("code", &[])
    }

    fn push_code(&mut self, code: &str, mut offset: usize) {
        for piece in code.split_inclusive('\n') {
            if self.code_lines.is_none() {
                if self.open_tags.len() == 1 {
                    self.begin_part(offset);
                }
                self.open_element("span", &[("class", "lines")]);
            }
            self.push_text(piece);
            let lines = self.code_lines.unwrap_or(0) + usize::from(piece.ends_with('\n'));
            self.code_lines = (lines < CODE_LINES).then_some(lines);
            if self.code_lines.is_none() {
                self.close_element();
            }
            offset += piece.len();
        }
    }

    fn open_cell(&mut self) -> usize {
        let name = if self.in_table_head { "th" } else { "td" };
        self.column += 1;
        match self.columns.get(self.column - 1) {
            Some(Alignment::Center) => self.open_element(name, &[("class", "center")]),
            Some(Alignment::Right) => self.open_element(name, &[("class", "right")]),
            _ => self.open_element(name, &[]),
        }
    }

    fn open_link(&mut self, url: &str) -> usize {
        let scheme = url.split_once(':').map_or("", |(scheme, _)| scheme);
        if self.link_depth > 0 || !["http", "https", "mailto"].iter().any(|safe| safe.eq_ignore_ascii_case(scheme)) {
            return 0;
        }
        self.open_element("a", &[("href", url), ("title", url), ("target", "_blank"), ("rel", "noopener noreferrer")])
    }

    fn begin_part(&mut self, offset: usize) {
        let op_index = self.parsed.ops.len();
        let offset = self.find_line_start(offset);
        let prefix = self.prefix.get_or_insert((self.block.offset..offset, op_index - self.block.op_index)).clone();
        // An indented code block has no opening line, and a blank line would not open it again.
        if !prefix.0.is_empty() || !self.in_code {
            self.record_checkpoint(Checkpoint { op_index, offset, prefix, ..self.block });
        }
    }

    /// Ignores a checkpoint on an incomplete line, because that line may still become part of the previous block.
    fn record_checkpoint(&mut self, checkpoint: Checkpoint) {
        if checkpoint.offset < self.complete_lines_end {
            self.parsed.checkpoint = Some(checkpoint);
        }
    }

    fn find_line_start(&self, offset: usize) -> usize {
        let before = &self.source.as_bytes()[..offset.min(self.source.len())];
        before.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1)
    }

    /// Returns 1, the number of elements opened, so that callers can add them up.
    fn open_element(&mut self, name: &'static str, attributes: &[(&'static str, &str)]) -> usize {
        let attributes = attributes.iter().map(|&(attribute, value)| (attribute, value.to_owned())).collect();
        self.parsed.ops.push(Op::Open { name, attributes });
        1
    }

    fn push_empty_element(&mut self, name: &'static str, attributes: &[(&'static str, &str)]) {
        self.open_element(name, attributes);
        self.close_element();
    }

    fn close_element(&mut self) {
        self.parsed.ops.push(Op::Close);
    }

    fn push_text(&mut self, text: &str) {
        match self.parsed.ops.last_mut() {
            _ if text.is_empty() => {}
            Some(Op::Text(last)) => last.push_str(text),
            _ => self.parsed.ops.push(Op::Text(text.to_owned())),
        }
    }
}
