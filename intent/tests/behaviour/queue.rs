//! Send, Queue and the hold.

scripts! {
    retry_ends_the_failure_hold: "
        run A
        queue B
        agent ends error
        retry C => prepare
        agent starts
        waiting = running | queue B
        agent answers c => prepare
    "
    failed_retry_holds_the_queue_again: "
        run A
        queue B
        agent ends error
        retry C
        agent starts
        agent ends error
        waiting = idle | queue B | held failed
    "
    retry_keeps_a_hold_that_the_user_set: "
        run A
        queue B
        agent ends error
        pause
        retry C
        agent starts
        waiting = running | queue B | held paused
    "
    second_retry_of_the_same_run_is_refused: "
        run A
        agent ends error
        retry B
        retry C @1 => RunSuperseded
    "
    send_while_idle_starts_a_run: "
        send A => prepare
        = starting | queue A (sending)
        agent is ready => turn A
        = starting | queue A (sending)
        agent accepts
        = user A | running
    "
    send_during_a_run_queues_the_message: "
        run A
        queue B
        send C => stored only
        = user A | running | queue B, C
    "
    send_during_agent_startup_queues_the_message: "
        send A
        send B => stored only
        = starting | queue A (sending), B
    "
    queue_while_idle_without_a_hold_starts_a_run: "
        queue A => prepare
    "
    queued_messages_are_sent_in_order_as_separate_turns: "
        run A
        queue B => stored only
        queue C => stored only
        agent answers a => prepare
        waiting = starting | queue B (sending), C
        agent starts
        agent answers b
        agent starts
        = user A; text a (final); end completed; user B; text b (final); end completed; user C | running
    "
    queue_does_not_drain_between_the_steps_of_a_run: "
        run A
        agent calls one
        queue B
        agent finishes one => stored only
        agent says so
        agent message whole => stored only
        agent calls two
        agent finishes two => stored only
        waiting = running | queue B
    "
    identical_texts_create_separate_messages: "
        run A
        queue B yes
        queue C yes
        delete B
        waiting = running | queue yes
    "
    duplicate_command_has_no_effect: "
        run A
        queue B
        repeat => nothing
        delete B
        queue B => nothing
        waiting = running
    "
    duplicate_command_returns_its_original_error: "
        steer S => UnknownRun
        run A
        steer S => UnknownRun
        = user A | running
    "
    pending_turn_rejects_changes: "
        send A
        delete A => AlreadyDispatched
        edit A => AlreadyDispatched
        agent is ready
        promote A => AlreadyDispatched
        move A last => AlreadyDispatched
        stop and send A => AlreadyDispatched
        agent accepts
        delete A => MessageNotFound
    "
    turn_is_dispatched_once: "
        send A
        agent is ready => turn A
        agent is ready => nothing
        agent accepts
        agent accepts => nothing
    "
    turn_is_not_accepted_before_dispatch: "
        send A
        agent accepts => nothing
    "
    refused_turn_stays_first_in_a_held_queue: "
        send A
        queue B
        agent is ready
        agent ends error => stored only
        = end error | idle | queue A, B | held failed
        resume => prepare
        waiting = starting | queue A (sending), B
    "
    startup_failure_leaves_the_turn_first_in_a_held_queue: "
        send A
        agent dies
        = end interrupted | idle | queue A | held failed
    "

    pause_holds_the_queue_without_stopping_the_run: "
        run A
        queue B
        pause => stored only
        pause => nothing
        agent answers a => stored only
        waiting = idle | queue B | held paused
        resume => prepare
        resume => nothing
    "
    failed_run_holds_the_queue: "
        run A
        queue B
        queue C
        agent ends error => stored only
        waiting = idle | queue B, C | held failed
    "
    step_limit_holds_the_queue: "
        run A
        queue B
        agent ends step_limit
        waiting = idle | queue B | held failed
    "
    run_that_the_agent_cancels_holds_the_queue: "
        run A
        queue B
        agent ends stopped
        waiting = idle | queue B | held stopped
    "
    restart_holds_the_queue: "
        run A
        queue B
        server restarts => stored only
        = user A; end interrupted | idle | queue B | held restarted
    "
    restart_holds_a_queue_that_an_edit_blocked: "
        run A
        queue B
        edit B
        agent answers a
        server restarts
        cancel editing B => stored only
        waiting = idle | queue B | held restarted
    "
    restart_does_not_change_an_idle_held_session: "
        run A
        queue B
        pause
        agent answers a
        server restarts => nothing
    "
    send_bypasses_the_hold_without_clearing_it: "
        run A
        queue B
        agent ends error
        send C => prepare
        waiting = starting | queue C (sending), B | held failed
        agent starts
        agent answers c => stored only
        waiting = idle | queue B | held failed
    "
    queue_appends_to_held_rows: "
        run A
        queue B
        agent ends error
        queue C => stored only
        waiting = idle | queue B, C | held failed
    "
    empty_queue_has_no_hold: "
        pause => nothing
        run A
        pause => nothing
        queue B
        agent ends error
        delete B
        waiting = idle
        queue C => prepare
    "
    failure_with_an_empty_queue_sets_no_hold: "
        run A
        agent ends error
        waiting = idle
    "

    rows_can_be_reordered: "
        run A
        queue B
        queue C
        queue D
        move D before B
        waiting = running | queue D, B, C
        move D before C
        waiting = running | queue B, D, C
        move B last
        waiting = running | queue D, C, B
        move C before B => nothing
        move C before C => nothing
        move B last => nothing
        move C before X => MessageNotFound
    "
    move_cannot_precede_a_priority_row: "
        run A
        queue B
        queue C
        queue D
        stop and send C
        move D before C
        waiting = stopping | queue C, D, B
        move C last => HasPriority
    "
    combine_merges_rows_in_queue_order: "
        run A
        queue B
        queue C
        queue D
        combine D B
        waiting = running | queue B//D, C
        delete D => MessageNotFound
        combine B C
        waiting = running | queue B//D//C
    "
    combine_requires_two_rows_without_edits: "
        run A
        queue B
        queue C
        combine => NothingToCombine
        combine B B => NothingToCombine
        combine B X => MessageNotFound
        combine B C B => NotQueued
        edit C
        combine B C => BeingEdited
    "
    split_undoes_combinations_latest_first_and_restores_the_order: "
        run A
        queue B
        queue C
        queue D
        combine B D
        queue E
        combine B E
        split B
        waiting = running | queue B//D, C, E
        split B
        waiting = running | queue B, C, D, E
        split B => nothing
        split X => MessageNotFound
    "
    restored_combination_can_be_split: "
        run A
        queue B
        queue C
        combine B C
        delete B
        split B => MessageNotFound
        restore B
        split B
        waiting = running | queue B, C
    "
    split_never_discards_an_edit: "
        run A
        queue B
        queue C
        combine B C
        edit B
        split B => BeingEdited
        save B as X
        split B => nothing
        waiting = running | queue X
    "
    split_does_not_change_the_message_of_stop_and_send: "
        run A
        queue B
        queue C
        combine B C
        stop and send B
        split B => HasPriority
    "
    deletions_are_undone_in_any_order_after_other_actions: "
        run A
        queue B
        queue C
        queue D
        delete D
        delete B
        queue E
        restore D
        restore B
        waiting = running | queue B, C, E, D
    "
    undo_restores_a_row_at_its_index: "
        run A
        queue B
        queue C
        queue D
        delete C
        delete C => nothing
        waiting = running | queue B, D
        restore C
        restore C => nothing
        waiting = running | queue B, C, D
        restore X => MessageNotFound
    "
    undo_of_the_last_held_row_restores_the_hold: "
        run A
        queue B
        agent ends error
        delete B
        restore B => stored only
        waiting = idle | queue B | held failed
    "
    restored_row_loses_its_priority: "
        run A
        queue B
        stop
        send C
        delete C
        agent ends stopped
        restore C => stored only
        waiting = idle | queue C, B | held stopped
    "
    undo_does_not_restore_a_hold_after_resume: "
        run A
        queue B
        queue C
        pause
        delete B
        resume
        restore B
        waiting = running | queue B, C
    "
    returned_message_is_never_sent_automatically: "
        send A
        stop
        resume => nothing
        run B
        agent answers b => stored only
        waiting = idle | returned A (stopped)
        requeue A => prepare
    "
    requeue_appends_a_returned_message_once: "
        send A
        stop
        run B
        queue C
        requeue A
        queue D
        requeue A => nothing
        requeue X => MessageNotFound
        waiting = running | queue C, A, D
    "
    returned_message_can_be_deleted_and_restored: "
        send A
        stop
        delete A
        waiting = idle
        restore A
        waiting = idle | returned A (stopped)
    "
}
