//! A steer while its run is live.

scripts! {
    late_steers_for_a_completed_run_are_all_sent_in_order: "
        run A
        agent answers a
        steer S @1
        steer T @1
        waiting = starting | queue S (sending, steer, Too late), T (steer, Too late)
        agent starts
        agent answers s
        agent starts
        agent answers t
        steer U @1 => prepare
    "
    late_steer_is_returned_after_the_run_of_an_earlier_one_is_stopped: "
        run A
        agent answers a
        steer S @1
        agent starts
        stop
        steer T @1
        waiting = stopping | returned T (Too late)
    "
    inherited_steer_keeps_the_times_of_its_receipt: "
        run A
        steer S
        steer T
        agent receives T
        agent says a
        agent makes a turn of S
        steps = Stored 5, Delivered 6
    "
    receipt_advances_with_each_runtime_event: "
        run A
        agent says partial
        steer S => steer S
        = user A; text partial | running | pending S (sending)
        agent receives S
        agent receives S => nothing
        = user A; text partial | running | pending S (delivered)
        agent message cut
        agent places S
        = user A; text partial (cut); steer S (delivered) | running
        agent says new
        = user A; text partial (cut); steer S (applied); text new | running
    "
    steer_starts_no_turn_and_does_not_change_the_queue: "
        run A
        queue B
        steer S => steer S
        agent places S
        agent answers a
        = user A; steer S (applied); text a (final); end completed | starting | queue B (sending)
    "
    work_before_placement_precedes_the_steer: "
        run A
        agent says one
        steer S
        agent receives S
        agent says _two
        agent calls ls
        = user A; text one two; tool ls | running | pending S (delivered)
        agent finishes ls
        agent places S
        agent says three
        = user A; text one two; tool ls (done); steer S (applied); text three | running
    "
    thinking_or_a_tool_call_applies_a_steer: "
        run A
        steer S
        agent places S
        agent thinks hm
        steer T
        agent places T
        agent calls ls
        = user A; steer S (applied); thinking hm; steer T (applied); tool ls | running
    "
    only_new_model_output_applies_a_steer: "
        run A
        agent calls ls
        steer S
        agent places S
        agent calls ls -l
        agent prints ls file
        agent finishes ls
        agent notes Retrying
        agent says => nothing
        = user A; tool ls -l (done, file); steer S (delivered); notice Retrying | running
    "
    tool_call_update_does_not_apply_a_steer: "
        run A
        agent calls ls
        agent calls ls -l
        steer S
        agent places S
        agent calls ls -la
        agent calls cat
        agent finishes cat
        steps = Stored 6, Delivered 7, Placed 7, Applied 9
    "
    output_in_a_later_run_does_not_apply_a_steer: "
        run A
        steer S
        agent places S
        agent ends error
        run B
        agent says b
        = user A; steer S (delivered); end error; user B; text b | running
    "
    tool_call_applies_a_steer_when_errors_arrive_as_text: "
        run A with errors as text
        steer S
        agent places S
        agent says maybe
        = user A; steer S (delivered); text maybe | running
        agent calls ls
        = user A; steer S (applied); text maybe; tool ls | running
    "
    completed_run_applies_a_steer_when_errors_arrive_as_text: "
        run A with errors as text
        steer S
        agent places S
        agent says fine
        agent message whole
        agent ends completed
        = user A; steer S (applied); text fine (final); end completed | idle
    "
    failed_run_applies_no_steer_when_errors_arrive_as_text: "
        run A with errors as text
        steer S
        agent places S
        agent says HTTP 400
        agent ends error
        = user A; steer S (delivered); text HTTP 400 (cut); end error | idle
    "
    evidence_for_an_undispatched_steer_is_ignored: "
        run A
        queue B
        agent keeps steers back
        steer S
        agent receives S => nothing
        agent places S => nothing
        agent refuses S => nothing
        agent places B => nothing
    "
    steer_is_placed_once: "
        run A
        steer S
        agent places S
        agent places S => nothing
        agent drops S => nothing
    "
    model_text_cannot_place_a_steer: "
        run A
        agent says steer S (applied)
        worklog = Working (open): Prompt, Work
    "
    dropped_text_stays_in_the_timeline_with_a_marker: "
        run A
        agent thinks hm
        agent says partial
        steer S
        agent message dropped
        agent places S
        agent answers new
        = user A; thinking hm (dropped); text partial (dropped); steer S (applied); text new (final); end completed | idle
    "

    steers_deferred_during_startup_are_dispatched_together: "
        send A
        steer S => stored only
        agent is ready => turn A
        steer T => stored only
        = starting | pending S (sending), T (sending) | queue A (sending)
        agent accepts => steer S T
    "
    steers_are_deferred_until_the_runtime_allows_them: "
        run A
        agent keeps steers back
        steer S => stored only
        agent says more => stored only
        agent allows steers => steer S
    "
    steer_is_dispatched_once: "
        run A
        steer S => steer S
        steer T => steer T
        agent refuses S => stored only
        agent says more => stored only
    "
    steer_is_returned_while_the_run_is_stopping: "
        run A
        stop
        steer S => stored only
        = user A | stopping | returned S (stopped)
    "
    dispatched_steer_rejects_changes: "
        run A
        steer S
        delete S => AlreadyDispatched
        agent receives S
        delete S => AlreadyDispatched
        edit S => AlreadyDispatched
        stop and send S => AlreadyDispatched
    "
    undo_returns_a_deleted_deferred_steer: "
        run A
        agent keeps steers back
        steer S
        delete S
        agent allows steers => stored only
        restore S => stored only
        waiting = running | returned S (withdrew)
    "

    promotion_converts_a_row_to_a_steer: "
        run A
        queue B
        queue C
        promote C => steer C
        waiting = running | pending C (sending) | queue B
    "
    promotion_cannot_be_undone: "
        run A
        agent keeps steers back
        queue B
        promote B
        requeue B => nothing
        restore B => nothing
        move B last => NotQueued
        promote B => NotQueued
        waiting = running | pending B (sending)
    "
    late_promotion_does_not_affect_the_next_run: "
        run A
        queue B
        queue C
        agent answers a
        agent starts
        promote C @1 => stored only
        waiting = running | returned C (Too late)
    "

    late_steer_for_the_latest_completed_run_becomes_the_next_turn: "
        run A
        agent answers a
        steer S => prepare
        waiting = starting | queue S (sending, steer, Too late)
        send T
        waiting = starting | queue S (sending, steer, Too late), T
    "
    late_steers_are_prepended_to_a_held_queue_in_order: "
        run A
        queue B
        queue C
        pause
        agent answers a
        steer S
        promote C
        waiting = idle | queue S (steer, Too late), C (steer, Too late), B | held paused
    "
    late_steer_for_an_older_run_is_returned: "
        run A
        agent answers a
        run B
        steer S @1 => stored only
        agent answers b
        steer T @1 => stored only
        waiting = idle | returned S (Too late), T (Too late)
    "
    late_steer_for_a_failed_run_is_returned: "
        run A
        agent ends error
        steer S => stored only
        waiting = idle | returned S (Too late)
    "
    late_steer_for_a_run_that_completed_despite_a_stop_is_returned: "
        run A
        stop
        agent answers a
        steer S => stored only
        waiting = idle | returned S (stopped)
    "

    turn_started_from_a_steer_becomes_a_run: "
        run A
        queue B
        agent says a
        steer S
        agent makes a turn of S => stored only
        agent says s
        = user A; text a (final); end completed; user S; text s | running | queue B
    "
    run_started_from_a_steer_inherits_dispatched_steers: "
        run A
        agent says a
        steer S
        steer T
        steer U
        agent receives T
        agent keeps steers back
        steer V
        agent makes a turn of S => stored only
        waiting = running | pending T (delivered), U (sending) | queue V (steer, ended before)
        agent places U
        waiting = running | pending T (delivered) | queue V (steer, ended before)
    "
    run_started_from_a_steer_inherits_the_stop_request: "
        run A
        agent says a
        steer S
        stop
        agent makes a turn of S => cancel
        = user A; text a (final); end completed; user S | stopping
    "
    turn_started_from_an_unknown_steer_is_cancelled: "
        run A
        agent says a
        agent makes a turn of X => cancel
        = user A; text a (final); end completed | idle
    "
}
