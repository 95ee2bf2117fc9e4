//! How runs end, and what the timeline keeps of them.

use intent::*;
use serde_json::json;

use crate::{
    script::{derive_message_id, run_script},
    transcript::build_session_view,
};

scripts! {
    run_ends_exactly_once: "
        run A
        agent answers a
        agent ends error => nothing
        agent dies => nothing
        server restarts => nothing
    "
    idle_runtime_exit_does_not_change_the_hold: "
        run A
        queue B
        agent ends error
        edit B
        resume
        agent dies => nothing
    "
    events_of_an_ended_run_are_ignored: "
        run A
        agent ends error
        run B
        steer S
        agent says late @1 => nothing
        agent places S @1 => nothing
        agent asks R @1 => nothing
        agent ends error @1 => nothing
    "
    run_without_text_ends_as_no_response: "
        run A
        queue B
        agent thinks hm
        agent says __
        agent notes Compacted
        agent ends completed
        = user A; thinking hm; text   ; notice Compacted; end no_response | idle | queue B | held failed
    "
    text_before_a_steer_is_not_the_final_answer: "
        run A
        agent says a
        steer S
        agent places S
        agent ends completed
        = user A; text a; steer S (delivered); end no_response | idle
    "
    refusal_to_start_is_an_error_and_keeps_the_turn: "
        send A
        agent cannot start
        waiting = idle | queue A | held failed
        = end error | idle | queue A | held failed
    "
    unaccepted_turn_does_not_complete: "
        send A
        agent is ready
        agent answers a
        waiting = idle | queue A | held failed
    "
    notice_is_never_the_final_answer: "
        run A
        agent says a
        agent notes Compacted
        agent ends completed
        = user A; text a (final); notice Compacted; end completed | idle
    "
    dropped_text_is_never_the_final_answer: "
        run A
        agent says kept
        agent message whole
        agent says lost
        agent message dropped
        agent ends completed
        = user A; text kept (final); text lost (dropped); end completed | idle
    "
    run_with_only_dropped_text_ends_as_no_response: "
        run A
        agent says lost
        agent message dropped
        agent ends completed
        = user A; text lost (dropped); end no_response | idle
    "
    only_a_completed_run_has_a_final_answer: "
        run A
        agent says partial
        agent message whole
        agent ends context_exhausted
        = user A; text partial; end context_exhausted | idle
    "
    reused_call_id_starts_a_new_tool_call: "
        run A
        agent calls x
        agent calls y
        agent prints x 1
        agent prints x 2
        agent finishes x
        agent prints x 3
        agent calls x again
        agent prints x 4
        agent finishes x whole
        = user A; tool x (done, 12); tool y; tool x again (done, whole) | running
    "
    plan_update_replaces_the_existing_row: "
        run A
        agent plans first
        agent says so
        agent plans second
        = user A; plan second; text so | running
    "
    resume_token_is_stored_only_when_it_changes: "
        run A
        agent bookmarks one => stored only
        agent bookmarks one => nothing
        agent bookmarks two => stored only
    "
}

#[crate::test]
fn order_depends_on_sequence_numbers_and_not_on_timestamps() {
    let session = run_script("run A\nagent says one\nsteer S\nagent places S\nagent answers two");
    assert!(session.journal.iter().zip(1..).all(|(envelope, seq)| envelope.seq == Seq(seq)));

    let mut replayed = crate::script::ScriptSession::default();
    for envelope in &session.journal {
        let backwards = EventEnvelope { at: Timestamp(1_000_000 - envelope.at.0), ..envelope.clone() };
        replayed.state.apply(&backwards);
        replayed.timeline.apply(&backwards);
    }
    assert_eq!(build_session_view(&replayed), build_session_view(&session));
}

#[crate::test]
fn session_view_matches_the_documented_json() {
    let session = run_script("run A\nsteer S\nagent places S\nagent says a\nqueue B\nsteer T");
    let run = session.state.run.as_ref().unwrap().id;
    let mut view = build_session_view(&session);
    view.as_object_mut().unwrap().remove("usage");
    assert_eq!(
        view,
        json!({
            "seq": session.journal.len(),
            "run": {"id": run, "state": "running"},
            "hold": null,
            "approval": null, "questions": [], "plans": [],
            "mode": "ask",
            "modes": [],
            "options": [],
            "commands": [],
            "resume_command": null,
            "usage_limits": [],
            "queue": [{"id": derive_message_id("B"), "text": "B", "state": "waiting", "source": "user"}],
            "pending": [{"id": derive_message_id("T"), "text": "T", "receipt": "sending"}],
            "returned": [],
            "jobs": [],
            "timeline": [
                {"id": derive_message_id("A"), "run": run, "kind": "user", "text": "A"},
                {"id": derive_message_id("S"), "run": run, "kind": "steer", "text": "S", "receipt": "applied"},
                {"id": format!("{run}.2"), "run": run, "kind": "text", "text": "a", "final": false, "end": null},
            ],
        })
    );
}

#[crate::test]
fn turn_from_an_unused_steer_keeps_its_fallback_reason() {
    let session = run_script("run A\nagent answers a\nsteer S\nagent starts");
    assert!(matches!(&session.timeline.turns[1].rows[0], Row::User { fallback: Some(Reason::TooLate), .. }));
}

#[crate::test]
fn usage_sums_tokens_and_keeps_the_latest_context() {
    let mut session = run_script("run A");
    let run = session.state.run.as_ref().unwrap().id;
    let first = Usage { input: 10, cached: 4, output: 1, context_used: Some(11), context_window: Some(100) };
    for usage in [first, Usage { context_used: Some(30), context_window: None, ..first }] {
        session.submit_input(Input::Runtime(run, RuntimeEvent::Usage(usage)));
    }
    let total = Usage { input: 20, cached: 8, output: 2, context_used: Some(30), context_window: Some(100) };
    assert_eq!(session.state.usage, total);
}

#[crate::test]
fn only_deltas_of_the_same_stream_are_merged() {
    let build_text = |text: &str| Work::Text(text.to_owned());
    let build_output =
        |call: &str, text: &str| Work::ToolOutput { call: CallId(call.to_owned()), text: text.to_owned() };
    let mut deltas = vec![
        build_text("a"),
        build_text("b"),
        Work::Thinking("c".to_owned()),
        build_output("x", "d"),
        build_output("x", "e"),
        build_output("y", "f"),
    ];
    deltas.dedup_by(|next, kept| kept.merge_delta(next));
    assert_eq!(
        deltas,
        [build_text("ab"), Work::Thinking("c".to_owned()), build_output("x", "de"), build_output("y", "f")]
    );
}

#[crate::test]
fn message_has_one_location_after_every_event() {
    let session =
        run_script("run A without evidence\nsteer S\nagent receives S\nqueue B\nagent answers a\nagent starts");
    let mut replayed = crate::script::ScriptSession::default();
    for envelope in &session.journal {
        replayed.state.apply(envelope);
        replayed.timeline.apply(envelope);
        assert!(
            !replayed.state.iter_waiting_messages().any(|message| replayed
                .timeline
                .turns
                .iter()
                .flat_map(|turn| &turn.rows)
                .filter_map(Row::get_message)
                .any(|placed| placed.id == message.id)),
            "{envelope:?}"
        );
    }
}
