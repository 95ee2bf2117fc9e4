//! Runs that the queue did not start: the agent's own turns, subagents and side questions.

scripts! {
    agent_turn_takes_the_foreground_and_blocks_the_queue: "
        run A
        agent answers a
        agent starts a turn
        queue B => stored only
        steer S => steer S
        agent places S
        agent answers b => prepare
        = user A; text a (final); end completed; steer S (applied); text b (final); end completed | starting | queue B (sending)
    "
    agent_turn_during_another_run_is_a_background_run: "
        send A
        agent starts a turn
        agent says hello
        = text hello | starting | queue A (sending) | background running
    "
    subagent_output_stays_in_its_own_turn: "
        run A
        agent says one
        agent spawns X
        agent says x @2
        agent says two @1
        agent ends completed @2
        = user A; text onetwo; text x (final); end completed | running
    "
    subagent_outlives_its_parent_without_blocking_the_queue: "
        run A
        queue B
        agent spawns X
        agent answers a @1 => prepare
        waiting = starting | queue B (sending) | background running
    "
    subagent_is_nested_only_in_an_active_parent: "
        run A
        agent says one
        agent spawns X
        agent answers a @1
        agent spawns Y @1
        nesting = None, Some(2), None
    "
    subagents_of_an_ended_run_are_listed_until_they_are_stopped: "
        run A
        agent spawns X
        agent spawns Y @1
        agent spawns Z @2
        detached =
        agent answers a @1
        detached = Still working: X, Y
        stop @2
        detached = Still working: Y
        composer = Send [restart_runtime]
    "
    session_with_only_a_subagent_is_live: "
        run A
        agent spawns X
        agent answers a @1
        status = 0 queued, live, Completed
        agent asks R @2
        status = 0 queued, needs you, live, Completed
        allow R => Allow R
    "
    subagent_failure_does_not_hold_the_queue: "
        run A
        queue B
        agent spawns X
        agent ends error @2
        waiting = running | queue B
    "
    subagent_without_text_completes: "
        run A
        agent spawns X
        agent ends completed @2
        = user A; end completed | running
    "
    subagent_request_does_not_defer_steers: "
        run A
        agent spawns X
        agent asks R @2
        steer S @1 => steer S
        card = R [approve true false, approve true true, approve false false]
    "
    stop_of_a_subagent_affects_neither_its_parent_nor_the_queue: "
        run A
        queue B
        agent spawns X
        agent asks R @2
        stop @2 => cancel
        stop @2 => nothing
        waiting = running | queue B | background stopping
    "
    stop_cascades_to_nested_and_late_subagents: "
        run A
        agent spawns X
        agent spawns Y @2
        stop @1 => cancel, cancel, cancel
        agent spawns Z @1 => cancel
        waiting = stopping | background stopping, stopping, stopping
    "
    steer_for_a_subagent_is_returned: "
        run A
        agent spawns X
        steer S @2 => stored only
        waiting = running | returned S (Too late) | background running
    "
    runtime_exit_interrupts_background_runs: "
        run A
        agent spawns X
        agent answers a @1
        agent dies
        = user A; text a (final); end completed; end interrupted | idle
    "
    unresponsive_subagent_can_be_restarted: "
        run A
        agent spawns X
        restart the agent @2 => NotStopping
        stop @2
        restart the agent @2 => kill
        = user A; end interrupted; end interrupted | idle
    "
    side_question_runs_concurrently_with_the_foreground_run: "
        run A with every feature
        ask Q => side question Q
        agent answers q @2
        = user A; user Q; text q (final); end completed | running
    "
    side_question_requires_runtime_support: "
        run A
        ask Q => SideQuestionsUnsupported
    "
}
