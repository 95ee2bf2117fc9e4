//! What becomes of each steer when its run ends: by itself, and after a stop.

scripts! {
    steer_that_the_runtime_cannot_account_for_is_returned: "
        run A
        steer S
        agent doubts S
        agent ends error
        waiting = idle | returned S (may have arrived)
    "
    undelivered_steer_is_queued_at_run_end: "
        run A
        queue B
        pause
        agent keeps steers back
        steer S
        steer T
        agent answers a
        = user A; text a (final); notice 2 steers went unused: moved to the queue.; end completed | idle | queue S (steer, ended before), T (steer, ended before), B | held paused
    "
    undelivered_steer_is_returned_after_stop: "
        run A
        agent keeps steers back
        steer S
        stop
        agent allows steers => stored only
        agent ends stopped => stored only
        = user A; notice A steer went unused: returned to you.; end stopped | idle | returned S (stopped)
    "
    refused_steer_is_queued_at_run_end: "
        run A
        steer S
        steer T
        agent refuses T
        agent answers a => prepare
        waiting = starting | queue S (sending, steer, ended before), T (steer, refused)
    "
    refused_steer_is_returned_after_stop: "
        run A
        steer S
        agent refuses S
        stop
        agent ends stopped
        waiting = idle | returned S (stopped)
    "
    unsupported_steer_is_sent_as_the_next_turn: "
        run A without steering
        queue B
        steer S => stored only
        steer T
        waiting = running | queue S (steer, cannot be steered), T (steer, cannot be steered), B
        agent answers a
        agent is ready without steering => turn S
    "
    unsupported_steer_is_returned_after_stop: "
        run A without steering
        queue B
        steer S
        stop
        agent ends stopped
        = user A; notice A steer went unused: returned to you.; end stopped | idle | queue B | returned S (stopped) | held stopped
    "
    unsupported_steer_can_be_used_for_stop_and_send: "
        run A without steering
        steer S
        stop and send S => cancel
        agent ends stopped => prepare
        waiting = starting | queue S (sending)
    "
    unused_steer_is_queued_at_run_end: "
        run A
        queue B
        steer S
        agent receives S
        agent answers a
        waiting = starting | queue S (sending, steer, ended before), B
    "
    unused_steer_is_returned_after_stop: "
        run A
        steer S
        agent receives S
        stop
        agent drops S
        agent ends stopped => stored only
        waiting = idle | returned S (stopped)
    "
    placed_steer_stays_delivered_at_run_end: "
        run A
        steer S
        agent places S
        agent ends error
        = user A; steer S (delivered); end error | idle
    "
    placed_steer_stays_delivered_after_stop: "
        run A
        steer S
        stop
        agent places S
        agent ends stopped => stored only
        = user A; steer S (delivered); end stopped | idle
    "
    steer_without_evidence_is_unconfirmed_at_run_end: "
        run A without evidence
        steer S
        agent receives S
        agent answers a => stored only
        = user A; text a (final); steer S (unconfirmed); end completed | idle
        steps = Stored 4, Delivered 5
        offers = Send again: S
    "
    steer_without_evidence_is_unconfirmed_after_stop: "
        run A without evidence
        agent says partial
        steer S
        agent receives S
        stop
        agent ends stopped
        = user A; text partial (cut); steer S (unconfirmed); end stopped | idle
    "
    unacknowledged_steer_without_evidence_is_returned: "
        run A without evidence
        steer S
        agent answers a => stored only
        waiting = idle | returned S (may have arrived)
    "
    runtime_exit_returns_dispatched_steers: "
        run A
        steer S
        steer T
        agent receives S
        agent dies => stored only
        = user A; notice 2 steers may not have reached the agent: returned to you.; end interrupted | idle | returned S (may have arrived), T (may have arrived)
    "
    server_restart_after_stop_returns_dispatched_steers: "
        run A without evidence
        steer S
        agent receives S
        stop
        server restarts
        waiting = idle | returned S (may have arrived)
    "
    failure_without_confirmation_returns_the_turn: "
        send A
        queue B
        agent is ready
        agent ends unconfirmed => stored only
        = end error | idle | queue B | returned A (may have arrived) | held failed
    "
    server_restart_returns_a_dispatched_turn: "
        send A
        queue B
        agent is ready
        server restarts => stored only
        = end interrupted | idle | queue B | returned A (may have arrived) | held restarted
    "
    server_restart_queues_undispatched_messages: "
        send A
        steer S
        queue B
        server restarts
        waiting = idle | queue A, S (steer, ended before), B | held restarted
    "
    stored_stop_returns_steers_even_if_the_run_completes: "
        run A
        steer S
        stop
        agent answers a => stored only
        = user A; text a (final); notice A steer went unused: returned to you.; end completed | idle | returned S (stopped)
    "
    failure_holds_a_queue_of_unused_steers: "
        run A
        steer S
        agent ends error => stored only
        waiting = idle | queue S (steer, ended before) | held failed
    "
    stop_keeps_unused_steers_of_an_earlier_run_queued: "
        run A
        steer S
        steer T
        agent answers a
        agent starts
        stop
        agent ends stopped
        waiting = idle | queue T (steer, ended before) | held stopped
    "
}

#[crate::test]
fn only_stop_sets_may_linger_on_an_unconfirmed_steer() {
    let may_linger_after = |runtime: &str, ending: &str| {
        let session = crate::script::run_script(&format!("run A {runtime}\nsteer S\nagent receives S\n{ending}"));
        let mut rows = session.timeline.turns[0].rows.iter();
        rows.any(|row| matches!(row, intent::Row::Unconfirmed { may_linger: true, .. }))
    };
    assert!(may_linger_after("with lingering steers", "stop\nagent ends stopped"));
    assert!(!may_linger_after("with lingering steers", "agent answers a"));
    assert!(!may_linger_after("without evidence", "stop\nagent ends stopped"));
}
