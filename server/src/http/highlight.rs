//! Syntax highlighting for finished code blocks.

use std::sync::LazyLock;

use axum::Json;
use protocol::{Highlight, Highlighted, TokenKind};
use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
    util::LinesWithEndings,
};

use super::{error::HttpError, extract::JsonBody};

/// Grammars are regular expressions, which can be very slow on larger inputs.
const MAX_CODE_BYTES: usize = 512 << 10;
const MAX_LINE_BYTES: usize = 2000;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
static TOKEN_KINDS: LazyLock<Vec<(Scope, TokenKind)>> = LazyLock::new(|| {
    let kinds = [
        ("comment", TokenKind::Comment),
        ("string", TokenKind::String),
        ("constant", TokenKind::Constant),
        ("keyword.control", TokenKind::Keyword),
        ("keyword.declaration", TokenKind::Keyword),
        ("keyword.other", TokenKind::Keyword),
        ("storage", TokenKind::Keyword),
        ("entity.name.tag", TokenKind::Keyword),
        ("entity.name.function", TokenKind::Function),
        ("support.function", TokenKind::Function),
        ("support.macro", TokenKind::Function),
        ("variable.function", TokenKind::Function),
        ("entity", TokenKind::Type),
        ("support.type", TokenKind::Type),
        ("support.class", TokenKind::Type),
        ("markup.inserted", TokenKind::Inserted),
        ("markup.deleted", TokenKind::Deleted),
    ];
    kinds.into_iter().filter_map(|(scope, kind)| Some((Scope::new(scope).ok()?, kind))).collect()
});

pub async fn highlight_code(JsonBody(block): JsonBody<Highlight>) -> Result<Json<Highlighted>, HttpError> {
    Ok(Json(tokio::task::spawn_blocking(move || compute_spans(&block).unwrap_or_default()).await?))
}

fn compute_spans(Highlight { language, code }: &Highlight) -> Option<Highlighted> {
    if code.len() > MAX_CODE_BYTES || code.lines().any(|line| line.len() > MAX_LINE_BYTES) {
        return None;
    }
    let mut parser = ParseState::new(GRAMMARS.find_syntax_by_token(language)?);
    let mut scopes = ScopeStack::new();
    let mut spans = Vec::<(usize, Option<TokenKind>)>::new();
    for line in LinesWithEndings::from(code) {
        for (text, change) in ScopeRegionIterator::new(&parser.parse_line(line, &GRAMMARS).ok()?, line) {
            scopes.apply(change).ok()?;
            match (spans.last_mut(), find_token_kind(&scopes)) {
                _ if text.is_empty() => {}
                (Some((length, last)), kind) if *last == kind => *length += text.len(),
                (_, kind) => spans.push((text.len(), kind)),
            }
        }
    }
    Some(Highlighted(spans))
}

/// Returns the kind of the innermost scope that has one.
fn find_token_kind(scopes: &ScopeStack) -> Option<TokenKind> {
    let find_kind =
        |scope: &Scope| TOKEN_KINDS.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)).map(|(_, kind)| *kind);
    scopes.as_slice().iter().rev().find_map(find_kind)
}
