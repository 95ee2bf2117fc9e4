//! The replica, its predictions, and the outbox.

use intent::*;

use crate::{
    script::{ScriptSession, build_command, derive_message_id, derive_uuid, run_script},
    transcript,
};

fn build_replica(session: &ScriptSession) -> Replica {
    Replica::new(Snapshot { state: session.state.clone(), timeline: session.timeline.clone(), older: None })
}

fn get_run_id(session: &ScriptSession) -> RunId {
    session.state.run.as_ref().unwrap().id
}

#[crate::test]
fn prediction_marks_pending_messages_as_unsent() {
    let mut session = run_script("run A\nqueue B");
    session.names.push("C".to_owned());
    let run = get_run_id(&session);
    let pending_commands = [
        build_command("C", Action::Queue(Content::from_text("C"))),
        build_command("S", Action::Steer { run, content: Content::from_text("S") }),
        build_command("1", Action::Promote { message: derive_message_id("B"), run }),
        build_command("2", Action::BeginEdit { message: derive_message_id("C"), base: None }),
    ];
    let predicted = build_replica(&session).predict_state(&pending_commands);
    assert_eq!(
        transcript::format_pending_rows(&session, &predicted),
        "steer S: Not sent yet. Waiting for the server, steer B: Not sent yet. Waiting for the server"
    );
    assert!(transcript::format_strip(&session, &predicted.build_strip()).starts_with("C (editing, unsent) "));
}

#[crate::test]
fn predicted_run_id_matches_the_stored_run_id() {
    let send = build_command("A", Action::Send(Content::from_text("A")));
    let predicted = Replica::default().predict_state([&send]).state.run.unwrap().id;
    assert_eq!(predicted, get_run_id(&run_script("send A")));
}

#[crate::test]
fn prediction_skips_a_command_whose_events_have_arrived() {
    for script in ["run A\nqueue B", "run A\nqueue B\ndelete B", "run B"] {
        let session = run_script(script);
        let predicted =
            build_replica(&session).predict_state([&build_command("B", Action::Queue(Content::from_text("B")))]);
        assert_eq!(predicted, session.state.into(), "{script}");
    }
}

#[crate::test]
fn prediction_returns_the_command_error() {
    let predicted = build_replica(&run_script("run A")).predict_state([]);
    let validate_text =
        |text: &str| predicted.validate_command(&build_command("B", Action::Queue(Content::from_text(text))));
    assert_eq!([validate_text("B"), validate_text(" ")], [Ok(()), Err(CommandError::Empty)]);
}

#[crate::test]
fn replica_ignores_duplicates_and_rejects_gaps() {
    let session = run_script("run A\nagent says one\nagent says two");
    let (mut replica, [earlier @ .., one, two]) = (Replica::default(), &session.journal[..]) else { unreachable!() };
    earlier.iter().for_each(|envelope| drop(replica.apply_event(envelope).unwrap()));
    assert_eq!(replica.apply_event(two), Err(SequenceGap));
    [one, one, two, one].into_iter().for_each(|envelope| drop(replica.apply_event(envelope).unwrap()));
    assert_eq!(replica, build_replica(&session));
}

#[crate::test]
fn token_changes_one_row_and_appends_none() {
    let mut session = run_script("run A");
    let mut replica = build_replica(&session);
    let mut collect_changes = |line: &str| {
        let seen = session.journal.len();
        session.execute_script(line);
        let all: Vec<TimelineChange> =
            session.journal[seen..].iter().map(|envelope| replica.apply_event(envelope).unwrap()).collect();
        (
            all.iter().any(|changes| changes.appended),
            all.into_iter().flat_map(|changes| changes.rows).collect::<Vec<_>>(),
        )
    };
    assert_eq!(collect_changes("agent says one"), (true, vec![]));
    assert_eq!(collect_changes("agent says two"), (false, vec![1]));
    assert_eq!(collect_changes("agent calls ls"), (true, vec![1]));
    assert_eq!(collect_changes("agent prints ls file"), (false, vec![2]));
    assert_eq!(collect_changes("queue B"), (false, vec![]));
    assert_eq!(collect_changes("pause\nagent ends error"), (true, vec![2]));
    assert_eq!(collect_changes("resume"), (true, vec![]));
}

#[crate::test]
fn turn_page_is_prepended_only_if_its_cursor_matches() {
    let [first, second] = run_script("run A\nagent answers a\nrun B").timeline.turns.try_into().unwrap();
    let timeline = Timeline { turns: vec![second.clone()] };
    let mut replica = Replica::new(Snapshot { state: SessionState::default(), timeline, older: Some(Seq(7)) });
    for through in [Seq(3), Seq(7), Seq(7)] {
        replica.prepend_turns(through, vec![first.clone()], None);
    }
    assert_eq!(replica.get_snapshot().timeline.turns, [first, second]);
}

fn build_outbox(commands: &[(&str, &str, u64)]) -> Outbox {
    let mut outbox = Outbox::default();
    for &(name, session, made) in commands {
        let (session, command) =
            (SessionId(derive_uuid(session)), build_command(name, Action::Send(Content::from_text(name))));
        outbox.insert_entry(OutboxEntry {
            session,
            command,
            position: outbox.get_next_position(),
            confirmed_at: Timestamp(made),
        });
    }
    outbox
}

fn collect_texts<'a>(commands: impl Iterator<Item = &'a OutboxEntry>) -> Vec<&'a str> {
    commands.map(|outgoing| outgoing.command.action.get_content().unwrap().text.as_str()).collect()
}

#[crate::test]
fn outbox_keeps_creation_order_regardless_of_clock_and_load_order() {
    let made = build_outbox(&[("A", "one", 900), ("B", "one", 100), ("C", "two", 500), ("D", "one", 300)]);
    let mut loaded = Outbox::default();
    made.iter_entries()
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
        .cycle()
        .take(6)
        .for_each(|outgoing| loaded.insert_entry(outgoing.clone()));
    assert_eq!(collect_texts(loaded.iter_due_entries(Timestamp(1000))), ["A", "B", "C", "D"]);
    loaded.remove_entry(CommandId(derive_uuid("B")));
    assert_eq!(collect_texts(loaded.iter_session(SessionId(derive_uuid("one")))), ["A", "D"]);
}

#[crate::test]
fn overdue_command_blocks_only_its_own_session() {
    let outbox = build_outbox(&[("A", "one", 0), ("B", "one", 200_000), ("C", "two", 200_000)]);
    assert_eq!(collect_texts(outbox.iter_due_entries(Timestamp(300_000))), ["A", "B", "C"]);
    assert_eq!(collect_texts(outbox.iter_due_entries(Timestamp(300_001))), ["C"]);
}
