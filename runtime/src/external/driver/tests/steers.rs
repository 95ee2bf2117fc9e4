//! Steers that go through the agent's own mechanism.

use super::*;

#[test]
fn run_ends_only_after_its_pending_steer_is_resolved() {
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_effect(build_steer(), &["> steer Wait"]);
    driver
        .check_events([AgentEvent::SteerReceived(STEER), build_turn_end(Outcome::Completed)], &["1: steer delivered"]);
    driver.check_events([build_turn_end(Outcome::Error)], &[]);
    driver.check_effect(build_steer(), &["1: steer rejected TooLate"]);
    driver.check_events(
        [AgentEvent::SteerRejected(STEER, Reason::NotTaken)],
        &["1: steer rejected NotTaken", "1: ended Completed"],
    );
}

#[test]
fn steer_inserted_as_a_prompt_continues_the_run_only_after_the_turn_ended() {
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_effect(build_steer(), &["> steer Wait"]);
    driver.check_events([AgentEvent::SteerInsertedAsPrompt(STEER)], &["1: steer placed"]);
    driver.check_effect(build_steer(), &["> steer Wait"]);
    driver.check_events([build_turn_end(Outcome::Completed)], &[]);
    driver.check_events([AgentEvent::SteerInsertedAsPrompt(STEER)], &["1: Completed, continued as 100"]);
    driver.check_events([build_turn_end(Outcome::Completed)], &["100: ended Completed"]);
}

#[test]
fn steers_are_deferred_outside_tool_calls_if_the_profile_requires_it() {
    let deferral = r#"1: DeferSteers("Agent to run a tool")"#;
    let mut driver = TestDriver::new(AgentProfile {
        steers_only_during_tool_calls: true,
        ..build_profile_with_evidence(Evidence::Nothing)
    });
    driver.check_effect(build_start_turn_effect(RUN), &[deferral, "> start Hello"]);
    driver.check_events([AgentEvent::TurnAccepted], &["1: accepted", "1: resume token"]);
    driver.check_effect(build_steer(), &["1: steer rejected NotTaken"]);
    driver.check_events([build_call_start("a")], &["1: call a ls", "1: AllowSteers"]);
    driver.check_effect(build_steer(), &["> steer Wait"]);
    driver.check_events([AgentEvent::SteerHandedOver(STEER)], &["1: steer delivered"]);
    driver.check_events([build_call_end("a")], &["1: call a Done", deferral]);
    driver.check_events([build_turn_end(Outcome::Completed)], &["1: ended Completed"]);
}
