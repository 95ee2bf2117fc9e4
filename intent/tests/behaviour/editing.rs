//! Editing a message that waits.

use intent::{Action, CommandError, Content, Input};

use crate::script::{build_command, derive_message_id, run_script};

#[crate::test]
fn edit_is_refused_if_its_message_has_changed() {
    let mut session = run_script("run A\nqueue B\nedit B\nsave B as changed");
    for (text, expected) in [("B", Err(CommandError::MessageChanged)), ("changed", Ok(()))] {
        let base = Some(Content::from_text(text).compute_digest());
        let command =
            build_command(&format!("edit {text}"), Action::BeginEdit { message: derive_message_id("B"), base });
        assert_eq!(session.submit_input(Input::Command(command)).result.unwrap().map(drop), expected);
    }
}

scripts! {
    edited_row_keeps_its_index_and_sends_the_saved_text: "
        run A
        queue B
        queue C
        edit B
        waiting = running | queue B (editing), C
        save B as second
        edit B
        save B as third
        waiting = running | queue third, C
        agent answers a
        agent is ready => turn third
    "
    edit_of_the_first_row_blocks_the_queue: "
        run A
        queue B
        queue C
        edit B
        agent answers a => stored only
        waiting = idle | queue B (editing), C
        save B as new => prepare
    "
    edit_does_not_block_earlier_rows: "
        run A
        queue B
        queue C
        edit C
        agent answers a => prepare
    "
    send_bypasses_an_edited_row: "
        run A
        queue B
        edit B
        agent answers a
        send C => prepare
        waiting = starting | queue C (sending), B (editing)
    "
    any_client_can_cancel_an_edit: "
        run A
        queue B
        edit B
        agent answers a
        cancel editing B => prepare
        cancel editing B => nothing
        agent is ready => turn B
    "
    cancel_ends_only_its_own_edit: "
        run A
        queue B
        queue C
        edit B
        edit C
        cancel editing C
        waiting = running | queue B (editing), C
    "
    saving_a_cancelled_edit_returns_an_error: "
        run A
        queue B
        edit B
        cancel editing B
        save B as new => EditCancelled
        waiting = running | queue B
    "
    saving_an_edit_of_a_deleted_row_returns_an_error: "
        run A
        queue B
        queue C
        edit B
        delete B
        save B as new => MessageNotFound
        restore B
        waiting = running | queue B, C
        agent answers a => prepare
    "
    row_rejects_a_concurrent_edit: "
        run A
        queue B
        edit B
        edit B => BeingEdited
        promote B => BeingEdited
    "
    an_edit_cannot_empty_a_message: r#"
        run A
        queue B
        edit B
        save B as "" => Empty
        waiting = running | queue B (editing)
    "#
    edit_of_a_deferred_steer_blocks_later_steers: "
        run A
        agent keeps steers back
        steer S
        steer T
        edit S
        agent allows steers => stored only
        save S as new => steer new T
    "
    edit_does_not_requeue_a_returned_message: "
        send A
        stop
        edit A
        save A as new => stored only
        waiting = idle | returned new (stopped)
    "
}
