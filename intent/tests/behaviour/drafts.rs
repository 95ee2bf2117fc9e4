//! Merging the changes that two tabs make to one draft.

use intent::*;

use crate::{limits::build_attachment, script::derive_uuid};

/// A change by `tab`, whose composer last took its content from the revision `base_revision`.
struct TestChange {
    tab: &'static str,
    base_revision: usize,
    kind: DraftKind,
    content: Content,
}

fn build_typed_change(tab: &'static str, base_revision: usize, text: &str) -> TestChange {
    TestChange { tab, base_revision, kind: DraftKind::Typed, content: Content::from_text(text) }
}

fn build_sent_change(tab: &'static str, base_revision: usize, text: &str) -> TestChange {
    TestChange { kind: DraftKind::Sent, ..build_typed_change(tab, base_revision, text) }
}

fn apply_changes<const N: usize>(changes: [TestChange; N]) -> Content {
    let mut record = DraftRecord::default();
    let mut revisions = vec![Content::default()];
    for (version, TestChange { tab, base_revision, kind, content }) in (1..).zip(changes) {
        let tab = TabId(derive_uuid(tab));
        let base = revisions[base_revision].clone();
        let change = DraftChange { tab, version, base, base_version: base_revision as u64, kind, content };
        // The second delivery must have no effect.
        record.apply_change(&change);
        record.apply_change(&change);
        revisions.push(record.draft.content.clone());
    }
    assert_eq!(record.draft.revision, N as u64);
    record.draft.content
}

fn merge_texts(base: &str, first: &str, second: &str) -> String {
    let changes = [("other", 0, base), ("desk", 1, first), ("phone", 1, second)];
    apply_changes(changes.map(|(tab, revision, text)| build_typed_change(tab, revision, text))).text
}

#[crate::test]
fn concurrent_edits_merge_by_word() {
    assert_eq!(merge_texts("a b c", "x a b c", "a c y"), "x a c y");
    assert_eq!(merge_texts("a b c", "a x c", "a y c"), "a x y c");
    assert_eq!(merge_texts("a", "a x", "a y"), "a x y");
    assert_eq!(merge_texts("a b", "a\n\n  b", "a b c\n"), "a\n\n  b c\n");
    assert_eq!(merge_texts("  a b", "  a", "  x a b"), "  x a");
}

#[crate::test]
fn word_typed_after_a_trailing_space_stays_apart_from_a_concurrent_insertion() {
    let cases = [
        ("a", "a ", "a x", "a y x"),
        ("a", "a b ", "a x", "a b y x"),
        ("a", "a b ", "a x ", "a b y x "),
        ("a b", "a ", "a b x", "a y x"),
        ("", "b ", "x", "b y\n\nx"),
    ];
    for (base, own, other, expected) in cases {
        assert_eq!(type_after_merge(own, merge_texts(base, own, other)), expected);
        let text = type_after_merge(own, merge_texts(base, other, own));
        assert!(text.split_whitespace().any(|word| word == "y"), "{text}");
    }
}

/// Types "y" at the position in `merged` that corresponds to the end of `own`.
fn type_after_merge(own: &str, mut merged: String) -> String {
    merged.insert(map_caret(own, &merged, own.len()), 'y');
    merged
}

#[crate::test]
fn moved_word_is_removed_by_a_later_deletion() {
    assert_eq!(merge_texts("a b c", "c a b x", ""), "x");
}

#[crate::test]
fn distant_edits_of_a_long_draft_merge_by_word() {
    let build_text = |prefix: &str| (0..5000).map(|index| format!("{prefix}{} ", index % 1700)).collect::<String>();
    let [body, pasted] = ["w", "pasted"].map(build_text);
    let base = format!("a {body}b {body}c");
    let first = format!("first a {body}{body}c");
    let second = format!("{pasted}{body}b {body}c second");
    assert!(merge_texts(&base, &first, &second) == format!("first {pasted}{body}{body}c second"));
    assert!(merge_texts(&body, &pasted, &build_text("x")).split_whitespace().count() == 10_000);
}

#[crate::test]
fn scripts_without_spaces_merge_by_character() {
    assert_eq!(merge_texts("备份数据库", "先备份数据库", "备份数据库吧"), "先备份数据库吧");
}

#[crate::test]
fn change_based_on_the_latest_revision_replaces_the_draft() {
    assert_eq!(
        apply_changes([build_typed_change("desk", 0, "one"), build_typed_change("phone", 1, "two")]).text,
        "two"
    );
}

#[crate::test]
fn consecutive_changes_of_one_tab_do_not_conflict() {
    assert_eq!(
        apply_changes([build_typed_change("desk", 0, "helo"), build_typed_change("desk", 0, "hello")]).text,
        "hello"
    );
}

#[crate::test]
fn conflict_keeps_both_texts() {
    assert_eq!(
        apply_changes([build_typed_change("desk", 0, "one"), build_typed_change("phone", 0, "two")]).text,
        "one\n\ntwo"
    );
}

#[crate::test]
fn stale_change_does_not_undo_a_merge() {
    let text = apply_changes([
        build_typed_change("desk", 0, "one"),
        build_typed_change("phone", 0, "two"),
        build_typed_change("phone", 0, "three"),
    ])
    .text;
    assert!(text.contains("one") && text.contains("three"), "{text}");
}

#[crate::test]
fn merge_does_not_duplicate_a_common_prefix() {
    assert_eq!(
        apply_changes([build_typed_change("desk", 0, "one"), build_typed_change("phone", 0, "one two")]).text,
        "one two"
    );
    assert_eq!(
        apply_changes([build_typed_change("desk", 0, "one two"), build_typed_change("phone", 0, "one")]).text,
        "one two"
    );
    assert_eq!(apply_changes([build_typed_change("desk", 0, "one"), build_typed_change("phone", 0, "")]).text, "one");
}

#[crate::test]
fn send_removes_only_the_sent_text() {
    assert_eq!(apply_changes([build_typed_change("desk", 0, "one"), build_sent_change("phone", 1, "one")]).text, "");
    assert_eq!(apply_changes([build_typed_change("desk", 0, "on"), build_sent_change("phone", 0, "one")]).text, "");
    assert_eq!(
        apply_changes([build_typed_change("desk", 0, "one two"), build_sent_change("phone", 0, "one")]).text,
        "two"
    );
    assert_eq!(
        apply_changes([build_typed_change("desk", 0, "other"), build_sent_change("phone", 0, "one")]).text,
        "other"
    );
}

#[crate::test]
fn attachments_are_merged_and_removed_like_text() {
    let add_attachments = |names: &[&str], change: TestChange| TestChange {
        content: Content { attachments: names.iter().map(|name| build_attachment(name)).collect(), ..change.content },
        ..change
    };
    let build_desktop_change = || add_attachments(&["a", "b"], build_typed_change("desk", 0, ""));
    assert_eq!(
        apply_changes([build_desktop_change(), add_attachments(&["b", "c"], build_typed_change("phone", 0, ""))])
            .attachments,
        ["a", "b", "c"].map(build_attachment)
    );
    assert_eq!(
        apply_changes([build_desktop_change(), add_attachments(&["b"], build_sent_change("phone", 0, ""))]).attachments,
        [build_attachment("a")]
    );
}

#[crate::test]
fn caret_stays_beside_its_word_when_the_text_around_it_changes() {
    let long_text = "word ".repeat(10_000);
    let cases = [
        ("mine|", "mine|\n\ntheirs"),
        ("mine|", "theirs\n\nmine|"),
        ("one tw|o three", "🙂 one tw|o three four"),
        ("one two |three", "two |three"),
        ("one tw|o three", "one 2| three"),
        ("one tw|o three", "one |three"),
        ("数据|库", "新数据|库表"),
        ("gone|", "|"),
        (&*format!("{long_text}a|b"), &*format!("new {long_text}a|b")),
        (&*format!("a|b {long_text}"), &*format!("a|b {long_text} new")),
    ];
    let find_caret = |text: &str| text.encode_utf16().position(|unit| unit == u16::from(b'|')).unwrap();
    for (index, (old, new)) in cases.into_iter().enumerate() {
        let caret = map_caret(&old.replace('|', ""), &new.replace('|', ""), find_caret(old));
        assert_eq!(caret, find_caret(new), "case {index}");
    }
}
