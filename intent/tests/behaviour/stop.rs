//! Stop, and Stop and send.

scripts! {
    deleting_the_message_of_stop_and_send_leaves_a_plain_stop: "
        run A
        queue B
        queue C
        stop and send B
        delete B
        agent ends stopped => stored only
        waiting = idle | queue C | held stopped
    "
    deleting_another_row_does_not_cancel_stop_and_send: "
        run A
        queue B
        queue C
        queue D
        stop and send B
        delete C
        agent ends stopped => prepare
        waiting = starting | queue B (sending), D
    "
    stop_sends_nothing_and_deletes_nothing: "
        run A
        queue B
        queue C
        stop => cancel
        waiting = stopping | queue B, C | held stopped
        stop => nothing
        agent ends stopped => stored only
        = user A; end stopped | idle | queue B, C | held stopped
    "
    stop_keeps_the_prompt_and_all_partial_work: "
        run A
        agent thinks hm
        agent calls one
        agent finishes one result
        agent calls two
        agent says partial
        stop
        agent ends stopped
        = user A; thinking hm; tool one (done, result); tool two (unfinished); text partial (cut); end stopped | idle
    "
    late_stop_has_no_effect: "
        run A
        queue B
        queue C
        agent answers a
        stop @1 => nothing
        stop @7 => UnknownRun
    "
    stop_before_dispatch_returns_the_turn: "
        send A
        stop => stored only
        agent is ready => nothing
        = end stopped | idle | returned A (stopped)
    "
    stop_after_dispatch_waits_for_the_runtime: "
        send A
        agent is ready
        stop => cancel
        waiting = stopping | queue A (sending)
        agent accepts
        agent ends stopped
        = user A; end stopped | idle
    "
    stop_returns_an_unaccepted_turn: "
        send A
        agent is ready
        stop
        agent ends stopped
        = end stopped | idle | returned A (stopped)
    "
    messages_sent_while_stopping_get_priority_in_order: "
        run A
        queue B
        stop
        send C => stored only
        send D
        queue E
        edit B
        save B as b
        waiting = stopping | queue C, D, b, E | held stopped
        agent ends stopped => prepare
        agent starts
        agent answers c => prepare
        agent starts
        agent answers d => stored only
        waiting = idle | queue b, E | held stopped
    "

    stop_and_send_waits_for_the_outcome_then_starts_one_run: "
        run A
        queue B
        queue C
        stop and send C => cancel
        waiting = stopping | queue C, B
        agent ends stopped => prepare
        agent starts
        = user A; end stopped; user C | running | queue B
        agent answers c => prepare
    "
    repeated_stop_and_send_starts_one_run: "
        run A
        queue B
        queue C
        stop and send C => cancel
        stop and send C @1 => stored only
        agent ends stopped
        stop and send C @1 => nothing
        agent starts
        stop and send C @1 => MessageNotFound
        waiting = running | queue B
    "
    stop_and_send_has_the_highest_priority: "
        run A
        queue B
        stop
        send C
        stop and send B => stored only
        waiting = stopping | queue B, C | held stopped
    "
    stop_and_send_bypasses_the_hold_without_clearing_it: "
        run A
        queue B
        queue C
        pause
        stop and send C
        agent ends stopped => prepare
        waiting = starting | queue C (sending), B | held paused
    "
    stop_and_send_proceeds_after_any_outcome: "
        run A
        queue B
        stop and send B
        agent dies => prepare
    "
    stop_and_send_does_not_send_a_placed_steer_again: "
        run A
        queue B
        steer S
        agent places S
        stop and send B
        agent ends stopped
        agent is ready => turn B
        = user A; steer S (delivered); end stopped | starting | queue B (sending)
    "
    stop_and_send_accepts_a_deferred_steer: "
        run A
        agent keeps steers back
        steer S
        stop and send S => cancel
        agent ends stopped
        agent is ready => turn S
    "
    stop_and_send_before_dispatch_returns_the_turn: "
        send A
        queue B
        stop and send B => prepare
        waiting = starting | queue B (sending) | returned A (stopped)
    "
    stop_and_send_refuses_a_missing_or_edited_message: "
        send R
        stop
        run A
        queue B
        queue C
        delete B
        edit C
        stop and send B => MessageNotFound
        stop and send C => BeingEdited
        stop and send R => NotQueued
        waiting = running | queue C (editing) | returned R (stopped)
    "
    late_stop_and_send_only_moves_its_message_to_the_front: "
        run A
        queue B
        queue C
        queue D
        agent answers a
        agent starts
        stop and send D @1 => stored only
        stop and send D @1 => nothing
        waiting = running | queue D, C
    "
    late_stop_and_send_does_not_bypass_the_hold: "
        run A
        queue B
        queue C
        agent ends error
        stop and send C => stored only
        waiting = idle | queue C, B | held failed
    "
    stop_after_stop_and_send_holds_the_message: "
        run A
        queue B
        queue C
        stop
        stop and send C
        stop => stored only
        agent ends stopped => stored only
        waiting = idle | queue C, B | held stopped
    "
    restart_after_stop_and_send_holds_the_message: "
        run A
        queue B
        queue C
        stop and send C
        server restarts => stored only
        waiting = idle | queue C, B | held restarted
    "
    stop_timeout_kills_the_runtime_and_keeps_stop_and_send: "
        run A
        stop times out => nothing
        steer S
        queue B
        stop and send B
        stop times out => kill, prepare
        waiting = starting | queue B (sending) | returned S (may have arrived)
        stop times out @1 => nothing
    "
    stop_timeout_of_a_subagent_interrupts_the_other_runs: "
        run A
        queue B
        agent spawns X
        stop @2
        stop times out @2 => kill
        = user A; end interrupted; end stopped | idle | queue B | held failed
    "
    unresponsive_runtime_can_be_restarted: "
        run A
        queue B
        restart the agent => NotStopping
        stop and send B
        composer = Send, Queue [stop, restart_runtime]
        restart the agent => kill
        = user A; end interrupted | idle | queue B | held restarted
        resume
        restart the agent @1 => nothing
    "
}
