//! Permission requests and jobs.

scripts! {
    permission_request_blocks_the_run_until_the_user_responds: "
        run A
        agent asks R
        waiting = blocked | asks R
        card = R [approve true false, approve true true, approve false false]
        allow R => Allow R
        waiting = running
        card =
    "
    response_closes_only_its_own_request: "
        run A
        agent asks R
        agent asks Q
        always allow R => AllowForSession R
        allow R => nothing
        waiting = blocked | asks Q
        deny Q => Deny Q
    "
    permission_request_marks_its_own_call_among_parallel_calls: "
        run A
        agent calls X
        agent calls Y
        agent calls Z
        agent prints Y output
        agent asks Y
        unapproved calls = Y
        agent asks X
        allow Y
        unapproved calls = X
    "
    permission_request_of_an_unknown_call_marks_no_other_call: "
        run A
        agent calls X
        agent asks R
        unapproved calls =
    "
    typed_text_never_closes_a_permission_request: "
        run A
        queue B yes
        agent asks R => stored only
        send C allow => stored only
        steer S approve => stored only
        waiting = blocked | pending approve (sending) | queue yes, allow | asks R
    "
    steer_is_deferred_until_the_permission_request_is_denied: "
        run A
        agent asks R
        steer S
        pending = steer S: Sending. Waiting for your answer to the approval [stop_and_send S, begin_edit S, delete S]
        card = R [approve true false, approve true true, approve false false] guidance waits
        deny R => Deny R, steer S
    "
    response_to_a_withdrawn_request_is_ignored: "
        run A
        agent asks R
        steer S
        agent withdraws R => steer S
        agent withdraws R => nothing
        allow R => nothing
    "
    stop_closes_open_requests_and_ignores_new_ones: "
        run A
        agent asks R
        stop => cancel
        allow R => nothing
        agent asks Q => nothing
        waiting = stopping
    "
    run_end_closes_its_requests: "
        run A
        agent asks R
        agent ends error
        run B
        allow R => nothing
    "

    job_outlives_its_run_until_the_runtime_reports_its_end: "
        run A
        agent backgrounds J
        agent backgrounds K
        agent answers a
        end job J => end J
        waiting = idle | job J | job K
        agent reaps J
        agent reaps J => nothing
        end job J => nothing
        waiting = idle | job K
    "
    runtime_exit_ends_jobs: "
        run A
        agent backgrounds J
        agent answers a
        agent dies
        = user A; text a (final); end completed | idle
    "
    job_that_ends_with_its_runtime_gets_a_result_and_keeps_its_output: "
        run A
        agent calls J
        agent backgrounds J
        agent detaches J listening
        agent answers a
        server restarts
        = user A; tool J (unfinished, listening/[The job was ended before it reported a result.]); text a (final); end completed | idle
    "
    job_result_ends_the_job_in_the_same_commit: "
        run A
        agent calls J
        agent backgrounds J
        agent detaches J listening
        agent answers a
        agent reports job J failed crashed
        agent reaps J => nothing
        server restarts => nothing
        = user A; tool J (failed, crashed); text a (final); end completed | idle
    "
    server_restart_ends_jobs: "
        run A
        agent backgrounds J
        agent answers a
        server restarts
        waiting = idle
    "
}
