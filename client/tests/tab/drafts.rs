//! Saving drafts, and merging them with those of other devices.

use client::{MemoryStorage, Output, Storage, TypedResponse, UnsentText};
use intent::{Action, CommandId, Content, Draft, DraftKind, DraftRecord, RequestId, Seq, limits};
use protocol::ServerFrame;
use serde_json::json;

use crate::support::{OTHER_SESSION, SESSION, Tab};

fn open_device(server_draft: &Draft) -> Tab {
    Tab::new_online(&MemoryStorage::default(), server_draft)
}

#[test]
fn unsaved_text_is_restored_after_a_reload() {
    let storage = MemoryStorage::default();
    let mut record = DraftRecord::default();
    let mut tab = Tab::new_offline(&storage, &record.draft);
    tab.type_text("unsaved");
    tab.client.flush_drafts();

    let mut reloaded = Tab::new_online(&storage, &record.draft);
    assert_eq!(reloaded.draft_text, "unsaved");
    reloaded.save_draft(&mut record);
    assert_eq!(record.draft.content.text, "unsaved");
    assert!(storage.list_keys("").is_empty());
}

#[test]
fn text_sent_offline_is_not_restored_after_a_reload() {
    let storage = MemoryStorage::default();
    let mut record = DraftRecord::default();
    let mut tab = Tab::new_online(&storage, &record.draft);
    tab.type_text("hel");
    tab.save_draft(&mut record);
    tab.client.handle_socket_closed();
    tab.client.change_draft(SESSION, DraftKind::Sent, Content::from_text("hello"));
    assert_eq!(Tab::new_offline(&storage, &record.draft).draft_text, "");
}

#[test]
fn remote_draft_does_not_overwrite_unsaved_text() {
    let mut record = DraftRecord::default();
    let mut phone = open_device(&record.draft);
    let mut desktop = open_device(&record.draft);
    desktop.type_text("desk");
    phone.type_text("phone");
    phone.save_draft(&mut record);
    desktop.receive_frame(ServerFrame::Draft { session: SESSION, draft: record.draft.clone() });
    assert_eq!(desktop.draft_text, "desk");
    desktop.save_draft(&mut record);
    assert_eq!(desktop.draft_text, "phone\n\ndesk");
}

#[test]
fn typing_during_a_conflict_duplicates_nothing() {
    let mut record = DraftRecord::default();
    let mut phone = open_device(&record.draft);
    let mut desktop = open_device(&record.draft);
    phone.type_text("phone");
    phone.save_draft(&mut record);
    desktop.type_text("de");
    record.apply_change(&desktop.take_draft_changes()[0]);
    desktop.type_text("desk");
    desktop.receive_frame(ServerFrame::DraftSaved { session: SESSION, draft: Ok(record.draft.clone()) });
    desktop.save_draft(&mut record);
    assert_eq!(desktop.draft_text, "phone\n\ndesk");
    assert_eq!(record.draft.content.text, "phone\n\ndesk");
}

#[test]
fn refused_text_of_a_closed_session_is_appended_to_its_draft() {
    let storage = MemoryStorage::default();
    let mut tab = Tab::new_online(&storage, &Draft::default());
    let command = tab.send_action(SESSION, Action::Queue(Content::from_text("refused"))).unwrap();
    tab.client.open_session(OTHER_SESSION, None, tab.now);
    tab.receive_error(command, "queue_full");
    let server_draft = Draft { revision: 3, content: Content::from_text("draft") };
    assert_eq!(Tab::new_offline(&storage, &server_draft).draft_text, "draft\n\nrefused");
}

#[test]
fn refusal_that_two_tabs_handle_concurrently_returns_its_text_once_and_keeps_later_typing() {
    // A tab sees another tab's writes to storage only after a delay, so each tab has its own copy here.
    let [storage, copy] = [MemoryStorage::default(), MemoryStorage::default()];
    let mut first = Tab::new_online(&storage, &Draft::default());
    let command = first.queue_text("refused").unwrap();
    for key in storage.list_keys("") {
        copy.write_item(&key, &storage.read_item::<serde_json::Value>(&key).unwrap()).unwrap();
    }
    let second = Tab::new_online(&copy, &Draft::default());

    let mut record = DraftRecord::default();
    for (mut tab, before, after) in [(first, "one", "two"), (second, "three", "four")] {
        tab.type_text(before);
        tab.receive_error(command, "queue_full");
        tab.type_text(&format!("{before}\n\nrefused"));
        tab.type_text(&format!("{before}\n\nrefused {after}"));
        tab.save_draft(&mut record);
    }
    let mut words: Vec<_> = record.draft.content.text.split_whitespace().collect();
    words.sort_unstable();
    assert_eq!(words, ["four", "one", "refused", "three", "two"]);
}

#[test]
fn format_1_changes_are_restored() {
    let storage = MemoryStorage::default();
    let tab = OTHER_SESSION.0;
    let changes = json!([{"tab": tab, "base": 0, "kind": "typed", "content": {"text": "unsaved"}}]);
    storage.write_item(&format!("midturn:draft:{SESSION}:{tab}"), &changes).unwrap();
    assert_eq!(Tab::new_offline(&storage, &Draft::default()).draft_text, "unsaved");
}

#[test]
fn simultaneous_typing_on_two_devices_keeps_each_word_once() {
    let mut record = DraftRecord::default();
    let mut devices = [
        (open_device(&record.draft), "the quick brown fox ran"),
        (open_device(&record.draft), "über lazy dogs sleep on"),
    ];
    for length in 1..=23 {
        // Each device saves the next character before it hears about the previous one.
        for (device, text) in &mut devices {
            device.type_text(&text.chars().take(length).collect::<String>());
            record.apply_change(&device.take_draft_changes()[0]);
        }
    }
    let mut words: Vec<_> = record.draft.content.text.split_whitespace().collect();
    words.sort_unstable();
    assert_eq!(words, ["brown", "dogs", "fox", "lazy", "on", "quick", "ran", "sleep", "the", "über"]);
}

#[test]
fn word_added_offline_remains_alone_after_another_device_sends_the_draft() {
    let mut record = DraftRecord::default();
    let mut desktop = open_device(&record.draft);
    desktop.type_text("fix the test");
    desktop.save_draft(&mut record);
    let mut phone = Tab::new_offline(&MemoryStorage::default(), &record.draft);
    desktop.client.change_draft(SESSION, DraftKind::Sent, Content::from_text("fix the test"));
    desktop.save_draft(&mut record);
    phone.type_text("fix the test today");
    phone.receive_hello();
    phone.save_draft(&mut record);
    assert_eq!(phone.draft_text, "today");
}

#[test]
fn typing_before_the_saved_draft_arrives_keeps_both() {
    let mut record = DraftRecord::default();
    let mut tab = open_device(&record.draft);
    tab.type_text("saved");
    tab.save_draft(&mut record);
    tab.client.open_session(OTHER_SESSION, None, tab.now);
    tab.client.open_session(SESSION, None, tab.now);
    tab.type_text("new");
    tab.save_draft(&mut record);
    assert_eq!(tab.draft_text, "saved\n\nnew");
}

#[test]
fn older_copy_in_a_second_offline_tab_does_not_replace_newer_text() {
    let storage = MemoryStorage::default();
    let mut record = DraftRecord::default();
    let mut first = Tab::new_offline(&storage, &record.draft);
    first.type_text("old words");
    first.client.flush_drafts();
    let mut second = Tab::new_offline(&storage, &record.draft);
    first.type_text("new words");
    for tab in [&mut first, &mut second] {
        tab.receive_hello();
        tab.save_draft(&mut record);
        assert_eq!(tab.draft_text, "new words");
    }
}

#[test]
fn stored_changes_are_sent_after_the_changes_that_they_are_based_on() {
    let storage = MemoryStorage::default();
    let mut record = DraftRecord::default();
    let mut older_tab = Tab::new_offline(&storage, &record.draft);
    let mut newer_tab = Tab::new_offline(&storage, &record.draft);
    newer_tab.type_text("one two");
    newer_tab.client.flush_drafts();
    older_tab.client.open_session(SESSION, None, older_tab.now);
    older_tab.client.change_draft(SESSION, DraftKind::Sent, Content::from_text("one two"));

    Tab::new_online(&storage, &Draft::default()).save_draft(&mut record);
    assert_eq!((record.draft.revision, record.draft.content.text.as_str()), (2, ""));
}

#[test]
fn oversized_draft_stays_in_the_browser_until_it_is_shortened() {
    let storage = MemoryStorage::default();
    let mut record = DraftRecord::default();
    let text = "x".repeat(9 * limits::MESSAGE_BYTES);
    let mut tab = Tab::new_online(&storage, &record.draft);
    tab.type_text(&text);
    assert!(tab.take_draft_changes().is_empty());
    let notices = tab.take_outputs(|output| match output {
        Output::RefusedInOpenSession { error, .. } => Some(error.message.clone()),
        _ => None,
    });
    assert_eq!(notices, ["This draft is kept only in this browser. The message is longer than 1 MB."]);

    let mut reloaded = Tab::new_online(&storage, &record.draft);
    assert!(reloaded.draft_text == text);
    reloaded.type_text("short");
    reloaded.save_draft(&mut record);
    assert_eq!(record.draft.content.text, "short");
    assert!(storage.list_keys("").is_empty());
}

#[test]
fn unreadable_records_are_named_and_kept() {
    let storage = MemoryStorage::default();
    let keys = [
        format!("midturn:draft-change:{SESSION}:a"),
        format!("midturn:draft:{SESSION}:b"),
        "midturn:orphan:c".to_owned(),
        "midturn:outbox:c".to_owned(),
    ];
    for key in &keys {
        storage.write_item(key, &"damaged").unwrap();
    }
    let notices = Tab::new_online(&storage, &Draft::default()).take_outputs(|output| match output {
        Output::RefusedWithoutSession { reason, .. } => Some(reason.clone()),
        _ => None,
    });
    assert!(keys.iter().all(|key| notices.concat().contains(key)), "{notices:?}");
    assert_eq!(storage.list_keys(""), keys);
}

#[test]
fn response_that_grows_while_another_tab_moves_it_joins_the_draft_whole_and_once() {
    let build_text = |version, text: &str| {
        let (id, request, text) = (CommandId(SESSION.0), RequestId(SESSION.0), text.to_owned());
        let responses =
            vec![TypedResponse { id, version, request, field_index: 0, seq: Seq(1), text, selected: Vec::new() }];
        UnsentText { cancelled_edit: None, responses }
    };
    let (empty, first, second) = (UnsentText::default(), build_text(1, "two"), build_text(2, "one two"));
    let storage = MemoryStorage::default();
    let mut record = DraftRecord::default();
    let [mut typing, mut moving] = [(); 2].map(|()| Tab::new_online(&storage, &record.draft));
    typing.client.store_unsent_text(SESSION, &empty, &first);
    typing.client.store_unsent_text(SESSION, &first, &second);
    moving.client.append_response_to_draft(SESSION, &first.responses[0]);
    moving.client.store_unsent_text(SESSION, &first, &empty);
    moving.save_draft(&mut record);
    assert_eq!(typing.client.load_unsent_text(SESSION), second);

    for tab in [&mut typing, &mut moving] {
        tab.client.append_response_to_draft(SESSION, &second.responses[0]);
        tab.save_draft(&mut record);
    }
    assert_eq!(record.draft.content.text, "one two");
}
