//! Storing, sending and resending commands.

use client::{MemoryStorage, OrphanedMessage, Output, Storage, StorageFull};
use intent::{Action, CommandId, Content, Draft, DraftRecord, OutboxEntry, PlanReview, RequestId, Seq, Timestamp};
use protocol::{ApiError, ServerFrame};
use serde_json::json;
use uuid::Uuid;

use crate::support::{OTHER_SESSION, SESSION, Tab};

const OVERDUE_TIME: Timestamp = Timestamp(OutboxEntry::OVERDUE_AFTER_MILLIS + 1);

fn open_offline_tab(storage: &MemoryStorage) -> Tab {
    Tab::new_offline(storage, &Draft::default())
}

fn open_online_tab(storage: &MemoryStorage) -> Tab {
    Tab::new_online(storage, &Draft::default())
}

fn take_returned_texts(tab: &mut Tab) -> Vec<String> {
    tab.take_outputs(|output| match output {
        Output::ReturnToComposer { content, .. } => Some(content.text.clone()),
        _ => None,
    })
}

#[test]
fn commands_of_several_tabs_outlive_them_and_are_sent_in_order() {
    let storage = MemoryStorage::default();
    let mut first = open_offline_tab(&storage);
    let mut second = open_offline_tab(&storage);
    first.queue_text("one").unwrap();
    second.queue_text("two").unwrap();
    first.queue_text("three").unwrap();
    assert_eq!(open_online_tab(&storage).take_sent_texts(), ["one", "two", "three"]);
}

#[test]
fn command_is_sent_once_per_socket_until_it_is_acknowledged() {
    let storage = MemoryStorage::default();
    let mut tab = open_online_tab(&storage);
    let command = tab.queue_text("one").unwrap();
    assert_eq!(tab.take_sent_texts(), ["one"]);
    tab.send_action(SESSION, Action::Pause).unwrap();
    assert!(tab.take_sent_texts().is_empty());
    tab.reopen_socket();
    assert_eq!(tab.take_sent_texts(), ["one"]);
    tab.receive_frame(ServerFrame::CommandResult { command, result: Ok(Seq(1)) });
    assert!(open_online_tab(&storage).take_sent_texts().is_empty());
}

#[test]
fn only_one_tab_reports_the_refusal_of_a_closed_tabs_command() {
    let storage = MemoryStorage::default();
    let command = open_offline_tab(&storage).queue_text("one").unwrap();
    let returned = [open_online_tab(&storage), open_online_tab(&storage)].map(|mut tab| {
        tab.receive_error(command, "queue_full");
        take_returned_texts(&mut tab)
    });
    assert_eq!(returned, [vec!["one"], vec![]]);
}

#[test]
fn refused_text_returns_in_only_one_of_two_open_tabs() {
    let storage = MemoryStorage::default();
    let mut author = open_online_tab(&storage);
    let command = author.queue_text("one").unwrap();
    let returned = [open_online_tab(&storage), author].map(|mut tab| {
        tab.receive_error(command, "queue_full");
        take_returned_texts(&mut tab)
    });
    assert_eq!(returned, [vec!["one"], vec![]]);
}

#[test]
fn command_that_may_have_arrived_is_taken_back_only_if_the_server_has_not_executed_it() {
    for was_executed in [false, true] {
        let storage = MemoryStorage::default();
        let mut tab = open_online_tab(&storage);
        let command = tab.queue_text("one").unwrap();
        tab.take_sent_commands();
        tab.client.handle_socket_closed();
        tab.now = OVERDUE_TIME;
        tab.client.reconnect_now(tab.now);
        tab.receive_hello();
        tab.client.resolve_overdue_commands(SESSION, false, tab.now);
        assert!(take_returned_texts(&mut tab).is_empty());
        assert_eq!(
            tab.take_sent_commands(),
            [intent::Command { id: command, action: Action::Send(Content::default()) }]
        );

        match was_executed {
            true => tab.receive_frame(ServerFrame::CommandResult { command, result: Ok(Seq(1)) }),
            false => tab.receive_error(command, "empty"),
        }
        let errors = tab.take_outputs(|output| matches!(output, Output::RefusedInOpenSession { .. }).then_some(()));
        assert_eq!((take_returned_texts(&mut tab).is_empty(), errors.len()), (was_executed, usize::from(was_executed)));
        tab.save_draft(&mut DraftRecord::default());
        assert!(storage.list_keys("").is_empty());
    }
}

#[test]
fn overdue_command_is_sent_only_after_confirmation() {
    let storage = MemoryStorage::default();
    let mut tab = open_offline_tab(&storage);
    tab.queue_text("one").unwrap();
    tab.now = OVERDUE_TIME;
    tab.receive_hello();
    assert!(tab.take_sent_texts().is_empty());
    tab.client.resolve_overdue_commands(SESSION, true, tab.now);

    let mut reloaded = open_offline_tab(&storage);
    reloaded.now = OVERDUE_TIME;
    reloaded.receive_hello();
    assert_eq!(reloaded.take_sent_texts(), ["one"]);
}

#[test]
fn withdrawn_overdue_command_returns_to_the_composer() {
    let storage = MemoryStorage::default();
    let mut tab = open_offline_tab(&storage);
    tab.queue_text("one").unwrap();
    tab.client.resolve_overdue_commands(SESSION, false, OVERDUE_TIME);
    assert_eq!(take_returned_texts(&mut tab), ["one"]);
    assert!(open_online_tab(&storage).take_sent_texts().is_empty());
}

#[test]
fn full_storage_refuses_only_commands_with_content() {
    let mut tab = open_online_tab(&MemoryStorage::new_full());
    assert_eq!(tab.queue_text("one"), Err(StorageFull));
    assert!(tab.send_action(SESSION, Action::Pause).is_ok());
    assert_eq!(tab.take_sent_commands().len(), 1);
}

fn take_orphans(tab: &mut Tab) -> Vec<OrphanedMessage> {
    let mut lists = tab.take_outputs(|output| match output {
        Output::OrphansChanged(orphans) => Some(orphans.clone()),
        _ => None,
    });
    lists.pop().unwrap_or_default()
}

#[test]
fn refused_text_of_a_deleted_session_is_kept_until_one_tab_takes_it() {
    let storage = MemoryStorage::default();
    let mut author = open_offline_tab(&storage);
    author.client.set_session_title(OTHER_SESSION, "Deleted".to_owned());
    let command = author.send_action(OTHER_SESSION, Action::Queue(Content::from_text("one"))).unwrap();
    let mut first = open_online_tab(&storage);
    first.receive_error(command, "unknown_session");
    assert!(take_returned_texts(&mut first).is_empty());

    let mut second = open_online_tab(&storage);
    let orphan = take_orphans(&mut second).remove(0);
    assert_eq!(orphan.session_title.as_deref(), Some("Deleted"));
    let returned = [first, second].map(|mut tab| {
        tab.client.resolve_orphan(&orphan.key, Some(SESSION));
        take_returned_texts(&mut tab)
    });
    assert_eq!(returned, [vec!["one"], vec![]]);
    assert!(storage.list_keys("").is_empty());
}

#[test]
fn overdue_messages_and_the_unsaved_draft_of_a_deleted_session_become_orphans_in_order() {
    let mut tab = open_offline_tab(&MemoryStorage::default());
    for text in ["one", "two"] {
        tab.queue_text(text).unwrap();
    }
    tab.type_text("three");
    tab.client.close_session(SESSION);
    tab.now = OVERDUE_TIME;
    tab.receive_hello();
    let error = ApiError { code: "unknown_session".to_owned(), message: String::new() };
    tab.receive_frame(ServerFrame::DraftSaved { session: SESSION, draft: Err(error) });
    tab.receive_frame(ServerFrame::SessionDeleted(SESSION));
    let texts: Vec<_> = take_orphans(&mut tab).into_iter().map(|orphan| orphan.content.text).collect();
    assert_eq!(texts, ["one", "two", "three"]);
}

#[test]
fn format_1_entry_is_sent() {
    let storage = MemoryStorage::default();
    let id = CommandId(OTHER_SESSION.0);
    let command = json!({"id": id, "type": "queue", "text": "one"});
    let entry = json!({"session": SESSION, "command": command, "position": 0, "made": 0});
    storage.write_item(&format!("midturn:outbox:{id}"), &entry).unwrap();
    assert_eq!(open_online_tab(&storage).take_sent_texts(), ["one"]);
}

#[test]
fn overdue_command_is_either_sent_or_taken_back_when_two_tabs_decide() {
    for first_sends in [true, false] {
        let storage = MemoryStorage::default();
        let mut first = open_offline_tab(&storage);
        first.queue_text("one").unwrap();
        let mut second = open_offline_tab(&storage);
        let mut sent = Vec::new();
        let mut returned = Vec::new();
        for (tab, should_send) in [(&mut second, first_sends), (&mut first, !first_sends)] {
            tab.now = OVERDUE_TIME;
            tab.client.resolve_overdue_commands(SESSION, should_send, tab.now);
            returned.extend(take_returned_texts(tab));
        }
        for tab in [&mut first, &mut second] {
            tab.receive_hello();
            sent.extend(tab.take_sent_texts());
        }
        assert_eq!((sent.is_empty(), returned.len()), (!first_sends, usize::from(!first_sends)));
    }
}

fn build_answer_action(secret_indices: Vec<usize>) -> Action {
    let answers = vec![vec!["Postgres".to_owned(), "version 16".to_owned()], vec!["hunter2".to_owned()]];
    Action::AnswerQuestions { request: RequestId(Uuid::nil()), answers, secret_indices }
}

#[test]
fn refused_responses_return_to_the_composer_without_secrets() {
    let mut tab = open_online_tab(&MemoryStorage::default());
    let feedback =
        Action::ReviewPlan { request: RequestId(Uuid::nil()), review: PlanReview::Feedback("Shorter".into()) };
    for action in [build_answer_action(vec![1]), feedback] {
        let command = tab.send_action(SESSION, action).unwrap();
        tab.receive_error(command, "request_closed");
    }
    assert_eq!(take_returned_texts(&mut tab), ["Postgres, version 16", "Shorter"]);
}

#[test]
fn secret_answer_is_resent_but_never_stored() {
    let storage = MemoryStorage::default();
    let mut tab = open_offline_tab(&storage);
    let command = tab.send_action(SESSION, build_answer_action(vec![1])).unwrap();
    tab.now = OVERDUE_TIME;
    tab.client.resolve_overdue_commands(SESSION, true, tab.now);
    assert!(storage.list_keys("").is_empty());
    tab.receive_hello();
    assert_eq!(tab.take_sent_commands().iter().map(|sent| sent.id).collect::<Vec<_>>(), [command]);
}
