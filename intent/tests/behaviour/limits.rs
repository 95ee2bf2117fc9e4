//! Validation of messages, and the limits on a session.

use intent::{limits::*, *};

use crate::script::{ScriptSession, build_command, derive_message_id, derive_uuid, run_script};

pub fn build_attachment(name: &str) -> Attachment {
    Attachment { id: AttachmentId(derive_uuid(name)), name: name.to_owned(), media_type: "image/png".to_owned() }
}

fn queue_content(session: &mut ScriptSession, name: &str, content: Content) -> Result<(), CommandError> {
    session.submit_input(Input::Command(build_command(name, Action::Queue(content)))).result.unwrap().map(drop)
}

fn build_content(bytes: usize) -> Content {
    Content::from_text("x".repeat(bytes))
}

#[crate::test]
fn message_requires_text_or_an_attachment() {
    assert_eq!(Content::from_text(" \n").validate_message(), Err(CommandError::Empty));
    assert_eq!(Content { attachments: vec![build_attachment("a")], ..Content::default() }.validate_message(), Ok(()));
    assert!(
        build_attachment("a").is_image()
            && !Attachment { media_type: "text/plain".to_owned(), ..build_attachment("a") }.is_image()
    );
}

#[crate::test]
fn message_is_refused_above_each_limit() {
    let build_with_files = |count| Content { attachments: vec![build_attachment("a"); count], ..Content::default() };
    let build_with_model = |bytes| Content { model: Some("m".repeat(bytes)), ..Content::from_text("x") };
    assert_eq!(
        [0, 1].map(|over| build_content(1024 * 1024 + over).validate_message()),
        [Ok(()), Err(CommandError::TooLong)]
    );
    assert_eq!(
        [0, 1].map(|over| build_with_files(ATTACHMENTS + over).validate_message()),
        [Ok(()), Err(CommandError::TooManyAttachments)]
    );
    assert_eq!(
        [0, 1].map(|over| build_with_model(NAME_BYTES + over).validate_message()),
        [Ok(()), Err(CommandError::NameTooLong)]
    );
}

#[crate::test]
fn full_queue_refuses_new_messages_but_accepts_edits() {
    let mut session = run_script("run A\nqueue X\ndelete X");
    (0..500).for_each(|n| queue_content(&mut session, &format!("m{n}"), Content::from_text("m")).unwrap());
    session.execute_script(
        "queue B => QueueFull
         steer S => QueueFull
         restore X => QueueFull
         edit m1
         save m1 as new
         delete m2
         queue C",
    );
    assert_eq!(session.state.queue.len(), 500);
}

#[crate::test]
fn queue_enforces_its_byte_limit() {
    let mut session = run_script("run A");
    (0..64).for_each(|n| queue_content(&mut session, &format!("m{n}"), build_content(MESSAGE_BYTES)).unwrap());
    session.execute_script("queue B => QueueFull\ncombine m0 m1 => TooLong");
}

#[crate::test]
fn undo_is_limited_to_the_latest_deletions() {
    let mut session = run_script("run A");
    (0..=UNDO_DEPTH).for_each(|n| session.execute_script(&format!("queue m{n}\ndelete m{n}")));
    session.execute_script("restore m0 => MessageNotFound\nrestore m1");
}

#[crate::test]
fn message_with_an_unknown_attachment_is_refused() {
    let context =
        DecisionContext { attachments_exist: false, ..DecisionContext::new(Timestamp(0), RunId(derive_uuid("run"))) };
    let send =
        build_command("A", Action::Send(Content { attachments: vec![build_attachment("a")], ..Content::default() }));
    let decision = decide(&SessionState::default(), Input::Command(send), &context);
    assert_eq!(decision, Decision { result: Some(Err(CommandError::UnknownAttachment)), ..Decision::default() });
}

#[crate::test]
fn queued_message_keeps_its_original_model() {
    let mut session = run_script("run A");
    for (name, own, chosen) in [("B", None, "x"), ("C", Some("y"), "z")] {
        let mut queued =
            build_command(name, Action::Queue(Content { model: own.map(str::to_owned), ..Content::from_text(name) }));
        queued.set_default_model(Some(chosen.to_owned()));
        session.submit_input(Input::Command(queued));
    }
    session.execute_script("edit B\nsave B as new");
    let models: Vec<_> =
        session.state.iter_waiting_messages().map(|row| (row.id, row.content.model.as_deref())).collect();
    assert_eq!(models, [(derive_message_id("B"), Some("x")), (derive_message_id("C"), Some("y"))]);
}

#[crate::test]
fn id_round_trips_as_a_uuid_string() {
    let text = "67e55044-10b1-426f-9247-bb680e5fe0c8";
    assert_eq!(text.parse::<SessionId>().unwrap().to_string(), text);
}
