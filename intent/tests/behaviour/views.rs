//! What the composer, the strip and the Worklog show.

use intent::{view::*, *};

use crate::script::{parse_enum, run_script};

scripts! {
    idle_composer_offers_send: "
        composer = Send
        composer steer = Send
    "
    message_mode_selects_the_primary_button_during_a_run: "
        run A
        composer = Queue, Steer [stop]
        composer steer = Steer, Queue [stop]
    "
    interrupt_mode_is_parsed_as_queue: "
        run A
        composer interrupt = Queue, Steer [stop]
    "
    stop_button_does_not_send_queued_messages: "
        run A
        queue B
        composer = Queue, Steer [stop]
    "
    composer_offers_save_during_an_edit: "
        run A
        queue B
        edit B
        composer editing = Save [stop]
    "
    unsupported_steering_shows_the_reason_and_offers_stop_and_send: "
        run A without steering
        queue B
        composer steer = Queue [stop] This agent cannot be steered: it has no way to
        strip = B [stop_and_send B, begin_edit B, delete B] | [stop_and_send B, pause, begin_edit B]
    "

    stop_and_send_button_targets_the_first_queued_row: "
        run A
        strip = |
        queue B
        queue C
        strip = B [promote B, stop_and_send B, begin_edit B, delete B], C [promote C, stop_and_send C, begin_edit C, delete C] | [stop_and_send B, pause, combine, begin_edit C]
    "
    held_strip_shows_the_reason_and_offers_resume: "
        run A
        queue B
        agent ends error
        strip = B [begin_edit B, delete B] | Held because the run failed [resume, begin_edit B]
    "
    strip_shows_that_an_edit_blocks_it: "
        run A
        queue B
        edit B
        strip = B (editing) [cancel_edit, delete B] | Waiting for an edit to end [pause]
    "
    stopping_strip_marks_the_priority_row_and_disables_steer: "
        run A
        queue B
        queue C
        stop and send C
        strip = C (next, fixed) [begin_edit C, delete C], B [stop_and_send B, begin_edit B, delete B] | [pause, combine, begin_edit B]
    "
    direct_message_is_rendered_as_a_pending_row: "
        send A
        strip = |
        pending = turn A: Sending. Waiting for the agent to start
        agent is ready
        stop
        pending = turn A: Sending. Waiting for the run to stop
    "
    queued_message_stays_in_the_strip_until_accepted: "
        run A
        queue B
        agent answers a
        strip = B (sending, fixed) |
        pending =
    "
    late_steer_shows_its_reason_in_the_strip: "
        run A
        agent answers a
        steer S
        strip = S (sending, fixed, Too late to steer: the run had ended) |
    "
    returned_message_has_its_reason_and_its_controls: "
        send A
        stop
        returned = A: The run was stopped before the agent took this [requeue A, begin_edit A, delete A]
    "

    deferred_steer_shows_its_wait_reason: "
        send A
        steer S
        pending = turn A: Sending. Waiting for the agent to start, steer S: Sending. Waiting for the agent to start [stop_and_send S, begin_edit S, delete S]
        agent keeps steers back
        agent starts
        pending = steer S: Sending. Waiting for a tool [stop_and_send S, begin_edit S, delete S]
        edit S
        agent allows steers
        pending = steer S: Sending. Waiting for an edit to end [cancel_edit, delete S]
    "
    delivered_steer_shows_its_wait_reason: "
        run A steering between steps
        agent calls ls
        steer S
        agent receives S
        pending = steer S: Delivered. Waiting for the running tool
        agent finishes ls
        pending = steer S: Delivered. Waiting for the agent's message to end
        stop
        pending = steer S: Delivered. Waiting for the run to stop
    "
    rejected_steer_shows_that_it_will_be_queued: "
        run A
        steer S
        pending = steer S: Sending. Waiting for the agent to take it
        agent refuses S
        pending = steer S: Sending. The agent refused this steer: no. It goes to the queue when the run ends [stop_and_send S, begin_edit S, delete S]
        agent asks R
        card = R [approve true false, approve true true, approve false false]
    "
    delivered_steer_without_evidence_shows_no_wait_reason: "
        run A without evidence
        steer S
        agent receives S
        pending = steer S: Delivered
    "
    receipt_lists_each_step_with_its_timestamp: "
        run A
        steer S
        steps = Stored 4
        agent receives S
        steps = Stored 4, Delivered 5
        agent places S
        agent says so
        agent says on
        agent ends completed
        steps = Stored 4, Delivered 5, Placed 6, Applied 7
    "

    worklog_is_open_while_live_and_folds_when_the_run_completes: "
        run A
        agent says first
        agent calls one
        worklog = Working · 1 tool (open): Prompt, Work, Work
        agent calls two
        agent answers done
        worklog = Worked for 7.0 s · 2 tools (folded): Prompt, Work, Work, Work, Answer, End
    "
    text_only_answer_has_no_worklog: "
        run A
        agent answers a
        worklog = Worked for 4.0 s (empty): Prompt, Answer, End
    "
    worklog_stays_open_when_the_run_failed: "
        run A
        agent says partial
        agent ends error
        worklog = Worked for 4.0 s (open): Prompt, Work, End
    "
    folding_hides_neither_a_steer_nor_the_reply_to_it: "
        run A
        agent says partial
        steer S
        agent message cut
        agent places S
        agent thinks hm
        agent says _
        agent message whole
        agent says reply
        agent calls ls
        agent says more
        agent message whole
        agent answers done
        worklog = Worked for 15 s · 1 tool · 1 steer (folded): Prompt, Work, Steer, Work, Work, Reply, Work, Work, Answer, End
    "
    folding_keeps_an_answer_that_precedes_a_tool_call: "
        run A
        agent says answer
        agent calls tidy
        agent ends completed
        worklog = Worked for 5.0 s · 1 tool (folded): Prompt, Answer, Work, End
    "
    folding_keeps_an_answer_that_precedes_a_steer: "
        run A
        agent says answer
        agent message whole
        steer S
        agent places S
        agent answers more
        worklog = Worked for 8.0 s · 1 steer (folded): Prompt, Reply, Steer, Answer, End
    "
    step_limit_offers_continue: "
        run A
        agent ends step_limit
        offers = Continue: Continue.
    "
    context_exhaustion_without_progress_offers_resend_with_steers: "
        run A
        steer S
        agent places S
        agent ends context_exhausted
        offers = Send again: A//S
    "
    context_exhaustion_after_progress_offers_continue: "
        run A
        agent calls ls
        agent ends context_exhausted
        offers = Continue: Continue.
    "
    retry_does_not_repeat_a_prompt_that_a_steer_corrected: "
        run A
        steer S
        agent places S
        agent ends error
        offers = Retry: Continue.
    "
    retry_after_progress_sends_continue: "
        run A
        agent calls ls
        agent dies
        offers = Retry: Continue.
    "
    stopped_run_offers_no_follow_up: "
        run A
        offers =
        stop
        agent ends stopped
        offers =
    "

    status_reports_when_user_action_is_required: "
        status = 0 queued
        run A
        queue B
        status = 1 queued, live
        agent asks R
        status = 1 queued, needs you, live
        agent ends error
        status = 1 queued, needs you, Failed
        delete B
        status = 0 queued, Failed
        send C
        stop
        status = 0 queued, needs you, Stopped
    "
}

#[crate::test]
fn explicit_fold_state_overrides_the_default() {
    let live = run_script("run A\nagent calls ls").timeline.turns[0].build_worklog();
    let done = run_script("run A\nagent calls ls\nagent answers a").timeline.turns[0].build_worklog();
    assert!(!live.is_open(Some(false)) && done.is_open(Some(true)));
}

#[crate::test]
fn retry_uses_the_current_model_of_the_session() {
    let mut session = run_script("");
    let content = Content { model: Some("x".to_owned()), ..Content::from_text("A") };
    session.submit_input(Input::Command(crate::script::build_command("A", Action::Send(content))));
    session.execute_script("agent starts\nagent ends step_limit");
    let offer = session.timeline.turns[0].build_worklog().follow_up.unwrap();
    let mut retry = crate::script::build_command("B", offer.action);
    retry.set_default_model(Some("y".to_owned()));
    assert_eq!(retry.action.get_content().unwrap().model.as_deref(), Some("y"));
}

#[crate::test]
fn outcome_labels_are_distinct_and_omit_interrupt() {
    let outcomes = ["completed", "stopped", "interrupted", "step_limit", "context_exhausted", "no_response", "error"];
    let mut labels: Vec<String> = outcomes.map(|name| parse_enum::<Outcome>(name).to_string().to_lowercase()).into();
    assert!(labels.iter().all(|label| !label.contains("interrupt")));
    labels.sort();
    labels.dedup();
    assert_eq!(labels.len(), outcomes.len());
}

#[crate::test]
fn durations_are_formatted_in_the_largest_units() {
    let labels = [0, 250, 9999, 10_000, 59_999, 185_000, 7_800_000].map(format_duration);
    assert_eq!(labels, ["0.0 s", "0.2 s", "9.9 s", "10 s", "59 s", "3 min 5 s", "2 h 10 min"]);
}

#[crate::test]
fn title_is_the_first_line_truncated_at_a_word_boundary() {
    let derive_title = |text: &str| Content::from_text(text).derive_title();
    assert_eq!(derive_title("\n Fix the test \r\nIt is flaky."), "Fix the test");
    assert_eq!(derive_title(&"word ".repeat(20)), format!("{}…", "word ".repeat(12).trim_end()));
    assert_eq!(derive_title(&"語".repeat(61)), format!("{}…", "語".repeat(60)));
}

fn build_key_press(key: Key, at: u64) -> KeyPress {
    KeyPress {
        key,
        at: Timestamp(at),
        composing: false,
        is_repeat: false,
        touch_keyboard: false,
        composer_empty: false,
        is_editing: false,
    }
}

fn handle_keys<const N: usize>(presses: [KeyPress; N]) -> [Option<KeyAction>; N] {
    let mut keyboard = KeyboardState::default();
    presses.map(|press| keyboard.handle_key(press))
}

#[crate::test]
fn enter_is_the_primary_action_except_on_a_touch_keyboard() {
    let keys = [Key::Enter, Key::CommandEnter, Key::ShiftEnter].map(|key| build_key_press(key, 0));
    assert_eq!(handle_keys(keys), [Some(KeyAction::Primary), Some(KeyAction::Other), None]);
    assert_eq!(handle_keys([KeyPress { touch_keyboard: true, ..build_key_press(Key::Enter, 0) }]), [None]);
}

#[crate::test]
fn up_edits_the_last_row_only_in_an_empty_composer() {
    let up = build_key_press(Key::Up, 0);
    assert_eq!(handle_keys([up, KeyPress { composer_empty: true, ..up }]), [None, Some(KeyAction::EditLastQueued)]);
}

#[crate::test]
fn only_consecutive_escapes_stop_the_run() {
    let (first, stop) = (Some(KeyAction::Dismiss), Some(KeyAction::Stop));
    assert_eq!(
        handle_keys([0, 1000, 1100, 2101].map(|at| build_key_press(Key::Escape, at))),
        [first, stop, first, first]
    );
    assert_eq!(
        handle_keys([Key::Escape, Key::Other, Key::Escape].map(|key| build_key_press(key, 0))),
        [first, None, first]
    );
}

#[crate::test]
fn key_repeat_triggers_no_shortcut() {
    let build_repeat = |key| KeyPress { is_repeat: true, composer_empty: true, ..build_key_press(key, 0) };
    let shortcuts = [Key::Enter, Key::CommandEnter, Key::Up, Key::Escape, Key::Escape];
    assert_eq!(handle_keys(shortcuts.map(build_repeat)), [Some(KeyAction::Ignore); 5]);
    assert_eq!(handle_keys([Key::ShiftEnter, Key::Other].map(build_repeat)), [None; 2]);
}

#[crate::test]
fn escape_that_cancels_an_edit_does_not_count_towards_stop() {
    let escape = build_key_press(Key::Escape, 0);
    assert_eq!(
        handle_keys([escape, KeyPress { is_editing: true, ..escape }, escape]),
        [KeyAction::Dismiss, KeyAction::CancelEdit, KeyAction::Dismiss].map(Some)
    );
}

#[crate::test]
fn keys_are_ignored_during_ime_composition() {
    let build_ime_press = |key| KeyPress { composing: true, composer_empty: true, ..build_key_press(key, 0) };
    assert_eq!(
        handle_keys([Key::Enter, Key::CommandEnter, Key::Up, Key::Escape, Key::Escape].map(build_ime_press)),
        [None; 5]
    );
    assert_eq!(
        handle_keys([build_ime_press(Key::Escape), build_key_press(Key::Escape, 0)]),
        [None, Some(KeyAction::Dismiss)]
    );
}
