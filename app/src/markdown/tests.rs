use super::{
    ops::{Op, to_html},
    parse::{BATCH_BLOCKS, CODE_LINES, MAX_DEPTH, parse_markdown},
    stream::{IncrementalParser, Patch},
};

fn render_html(source: &str) -> String {
    to_html(&parse_markdown(source).ops)
}

/// Applies `patch` to a list of ops, as `dom::apply_patch` applies it to the DOM.
fn apply_patch(page: &mut Vec<Op>, patch: &Patch) {
    for (depth, &children) in patch.removals.iter().enumerate() {
        if depth > 0 {
            assert_eq!(page.pop(), Some(Op::Close));
        }
        for _ in 0..children {
            let mut unopened = 0;
            while {
                match page.pop().unwrap() {
                    Op::Close => unopened += 1,
                    Op::Open { .. } => unopened -= 1,
                    Op::Text(_) => {}
                }
                unopened > 0
            } {}
        }
    }
    if let Some(Op::Text(text)) = page.last_mut() {
        text.push_str(patch.appended_text);
    }
    page.extend_from_slice(patch.ops);
}

#[test]
fn raw_html_is_escaped() {
    assert_eq!(
        render_html("a <img src=x onerror=\"go()\">"),
        "<p dir=\"auto\">a &lt;img src=x onerror=&quot;go()&quot;&gt;</p>"
    );
    assert_eq!(render_html("<script>go()</script>"), "<p class=\"verbatim\">&lt;script&gt;go()&lt;/script&gt;</p>");
    assert!(render_html("```\"><b>\ncode\n```").contains("data-language=\"&quot;&gt;&lt;b&gt;\""));
}

#[test]
fn only_http_and_mailto_urls_become_links() {
    for url in ["javascript:go()", "JaVaScRiPt:go()", "java&#9;script:go()", "data:text/html,x", "/api/logout", "//a.b"]
    {
        assert_eq!(render_html(&format!("[text]({url})")), "<p dir=\"auto\">text</p>", "{url}");
    }
    assert!(render_html("[text](HTTPS://example.com)").contains("<a href=\"HTTPS://example.com\""));
    assert!(render_html("<me@example.com>").contains("<a href=\"mailto:me@example.com\""));
}

#[test]
fn image_renders_as_link_with_its_url() {
    for source in ["![cat](https://example.com/c.png)", "![cat][c]\n\n[c]: https://example.com/c.png"] {
        assert!(
            render_html(source).ends_with(">Image: cat (https://example.com/c.png)</a></p>"),
            "{}",
            render_html(source)
        );
    }
}

#[test]
fn nesting_is_bounded_and_keeps_the_text() {
    let page = render_html(&format!("{} deep", ">".repeat(10_000)));
    assert_eq!(page.matches("<blockquote>").count(), MAX_DEPTH);
    assert!(page.contains("deep"));
}

#[test]
fn blocks_after_first_batch_are_wrapped() {
    let rules = "<hr>".repeat(BATCH_BLOCKS);
    let expected = format!(r#"{rules}<div class="blocks">{rules}</div><div class="blocks"><hr></div>"#);
    assert_eq!(render_html(&"***\n".repeat(2 * BATCH_BLOCKS + 1)), expected);
}

#[test]
fn incremental_parse_equals_full_parse() {
    #[rustfmt::skip]
    const LINES: [&str; 22] = [
        "", "", "plain *and* **bold** é", "# Title", "#hashtag", "===", "---", "```rust", "```", "  ```", "    deep",
        "- item", "  - nested", "1. first", "2. second", "> quote", "| a | b |", "|---|--:|", "`code` [x](https://a.b)",
        "<div>", "\ttab", "crlf\r",
    ];
    let generate_lines = |random: &mut fastrand::Rng| {
        let repeat_count = if random.u8(..24) == 0 { CODE_LINES } else { 1 };
        format!("{}\n", LINES[random.usize(..LINES.len())]).repeat(repeat_count)
    };
    for seed in 0..1000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let text: String = (0..12).map(|_| generate_lines(&mut random)).collect();
        let text = "A\n\n".repeat(random.usize(..=2 * BATCH_BLOCKS)) + &text;
        let mut parser = IncrementalParser::default();
        let mut page = Vec::new();
        for (end, _) in text.char_indices().filter(|_| random.u8(..3) == 0) {
            apply_patch(&mut page, &parser.update_text(&text[..end]));
            assert_eq!(to_html(&page), render_html(&text[..end]), "seed {seed}: {:?}", &text[..end]);
        }
        apply_patch(&mut page, &parser.finish_text(&text));
        assert_eq!(to_html(&page), render_html(&text), "seed {seed}");
    }
}

#[test]
fn token_cost_is_independent_of_block_length() {
    for (opening, line) in
        [("```rust\n", "let x = 1;\n"), ("| a |\n|---|\n", "| 1 |\n"), ("", "- item\n"), ("", "Hi.\n\n")]
    {
        let mut parser = IncrementalParser::default();
        let mut text = opening.to_owned();
        for character in line.repeat(500).chars() {
            text.push(character);
            assert!(
                parser.get_unstable_source(&text).len() <= opening.len() + (CODE_LINES + 2) * line.len(),
                "{line:?}"
            );
            assert!(parser.update_text(&text).ops.len() < 24, "{line:?}");
        }
    }
}

#[test]
fn token_extends_last_text_node() {
    let mut parser = IncrementalParser::default();
    parser.update_text("One.\n\nTw");
    assert_eq!(
        parser.update_text("One.\n\nTwo"),
        Patch { removals: vec![0, 0], appended_text: "o", ops: &[Op::Close] }
    );
}

#[test]
fn later_link_definition_resolves_at_message_end() {
    let text = "See [this].\n\nMore.\n\n[this]: https://example.com\n";
    let mut parser = IncrementalParser::default();
    let mut page = Vec::new();
    for end in 0..=text.len() {
        apply_patch(&mut page, &parser.update_text(&text[..end]));
    }
    apply_patch(&mut page, &parser.finish_text(text));
    assert!(to_html(&page).contains("href=\"https://example.com\""));
}
