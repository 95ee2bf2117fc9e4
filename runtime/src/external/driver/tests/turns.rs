//! The start and the end of a turn, and Stop.

use super::*;

#[test]
fn run_emits_work_only_between_acceptance_and_its_end() {
    let build_text = || AgentEvent::Work(Work::Text("Hi".to_owned()));
    let mut driver = TestDriver::new(build_profile());
    driver.check_effect(Effect::Prepare { run: RUN }, &["1: ready"]);
    driver.check_effect(build_start_turn_effect(RUN), &["> start Hello"]);
    driver.check_events([build_text(), build_call_start("a"), AgentEvent::TokenUsage(Usage::default())], &[]);
    driver.check_events([AgentEvent::AgentIdle(Outcome::Completed.into())], &[]);
    driver.check_events([AgentEvent::TurnAccepted, AgentEvent::TurnAccepted], &["1: accepted", "1: resume token"]);
    driver.check_events(
        [build_text(), AgentEvent::TokenUsage(Usage::default())],
        &[r#"1: Work(Text("Hi"))"#, "1: usage"],
    );
    driver.check_events([AgentEvent::AgentIdle(Outcome::Completed.into()), build_text()], &["1: ended Completed"]);
}

#[test]
fn notice_outside_a_run_is_emitted_in_the_next_accepted_run() {
    let mut driver = TestDriver::new(build_profile());
    driver.check_events([AgentEvent::new_warning("Lost")], &[]);
    driver.check_effect(build_start_turn_effect(RUN), &["> start Hello"]);
    driver.check_events([AgentEvent::new_turn_error("No")], &["1: ended Error"]);
    driver.check_effect(build_start_turn_effect(NEXT_RUN), &["> start Hello"]);
    driver.check_events([AgentEvent::TurnAccepted], &["2: accepted", "2: resume token", "2: notice Lost"]);
}

#[test]
fn tool_update_is_emitted_only_if_it_changes_a_running_call() {
    let build_update = |title| AgentEvent::ToolUpdated(build_call("a", title));
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_events(
        [build_call_start("a"), build_update("ls"), build_update("pwd")],
        &["1: call a ls", "1: call a pwd"],
    );
    driver.check_events([build_call_end("a"), build_update("id"), build_call_end("a")], &["1: call a Done"]);
}

#[test]
fn effects_for_another_run_are_ignored() {
    let mut driver = TestDriver::new(build_profile());
    driver.check_effect(build_start_turn_effect(NEXT_RUN), &["> start Hello"]);
    driver.check_effect(STOP, &[]);
    driver.check_effect(build_steer(), &[]);
}

#[test]
fn stop_before_acceptance_is_repeated_after_it() {
    let mut driver = TestDriver::new(build_profile());
    driver.check_effect(build_start_turn_effect(RUN), &["> start Hello"]);
    driver.check_effect(STOP, &["> Interrupt"]);
    driver.check_events([AgentEvent::TurnAccepted], &["1: accepted", "1: resume token", "> Interrupt"]);
    driver.check_events([build_turn_end(Outcome::Stopped)], &["1: ended Stopped"]);
}

#[test]
fn postponed_interrupt_is_repeated_only_while_the_run_is_stopping() {
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_events([AgentEvent::ReadyForInterrupt], &[]);
    driver.check_effect(STOP, &["> Interrupt"]);
    driver.check_events([AgentEvent::ReadyForInterrupt], &["> Interrupt"]);
    driver.check_events([build_turn_end(Outcome::Stopped), AgentEvent::ReadyForInterrupt], &["1: ended Stopped"]);
}

#[test]
fn prompt_failure_outcome_depends_on_acceptance_and_stop() {
    let build_failure = || [AgentEvent::PromptFailed { error: "No".to_owned(), may_be_stored: true }];
    let mut driver = TestDriver::new(build_profile());
    driver.check_effect(build_start_turn_effect(RUN), &["> start Hello"]);
    driver.check_events(build_failure(), &["1: ended Error, unconfirmed"]);

    TestDriver::with_accepted_run(build_profile()).check_events(build_failure(), &["1: ended Error"]);

    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_effect(STOP, &["> Interrupt"]);
    driver.check_events(build_failure(), &["1: ended Stopped"]);
}
