//! Steers that cancel the turn.

use super::*;

const SECOND_STEER: MessageId = MessageId(Uuid::from_u128(4));

/// Returns a driver that has cancelled its turn for a steer, and has sent that steer as a prompt.
fn preempt_turn() -> TestDriver {
    let mut driver = TestDriver::with_accepted_run(build_preemptible_profile(Evidence::Nothing));
    driver.check_effect(build_steer(), &["> Interrupt"]);
    driver.check_events([build_turn_end(Outcome::Stopped)], &["1: message Cut", "1: steer delivered", "> start Wait"]);
    driver
}

#[test]
fn steers_during_a_preemption_wait_for_acceptance_and_share_a_prompt() {
    let mut driver = preempt_turn();
    driver.check_effect(build_steer(), &[]);
    driver.check_events([AgentEvent::AgentIdle(Outcome::Stopped.into())], &[]);
    driver.check_events([AgentEvent::TurnAccepted], &["1: steer placed by preemption", "> Interrupt"]);
    driver.check_effect(build_steer(), &[]);
    driver.check_events(
        [build_turn_end(Outcome::Completed)],
        &["1: message Whole", "1: steer delivered", "1: steer delivered", "> start Wait\n\nWait"],
    );
}

#[test]
fn stop_during_a_preemption_sends_no_prompt_or_cancels_it() {
    let mut driver = TestDriver::with_accepted_run(build_preemptible_profile(Evidence::Nothing));
    driver.check_effect(build_steer(), &["> Interrupt"]);
    driver.check_effect(STOP, &["> Interrupt"]);
    driver.check_events([build_turn_end(Outcome::Stopped)], &["1: ended Stopped"]);

    let mut driver = preempt_turn();
    driver.check_effect(STOP, &["> Interrupt"]);
    driver.check_events([AgentEvent::TurnAccepted], &["1: steer placed by preemption", "> Interrupt"]);
}

#[test]
fn failed_prompt_of_a_preemption_reports_whether_the_steer_may_be_stored() {
    for (may_be_stored, expected) in [(true, "1: steer rejected Unconfirmed"), (false, "1: steer rejected NotTaken")] {
        let failure = AgentEvent::PromptFailed { error: "No".to_owned(), may_be_stored };
        preempt_turn().check_events([failure], &[expected, "1: ended Error"]);
    }
}

#[test]
fn preemption_waits_for_calls_and_blocking_work() {
    let mut driver = TestDriver::with_accepted_run(build_preemptible_profile(Evidence::Nothing));
    driver.check_events([build_call_start("a")], &["1: call a ls"]);
    driver.check_effect(build_steer(), &[]);
    driver.check_events([build_call_end("a"), AgentEvent::PreemptionBlocked(true)], &["1: call a Done"]);
    driver.check_events([AgentEvent::PreemptionBlocked(false)], &["> Interrupt"]);
}

/// Returns a driver that has sent the steers 3 and 4 during a call, and has asked for them back at its end.
fn start_withdrawal() -> TestDriver {
    let profile = AgentProfile { can_withdraw_steers: true, ..build_preemptible_profile(Evidence::Placement) };
    let mut driver = TestDriver::with_accepted_run(profile);
    driver.check_events([build_call_start("a")], &["1: call a ls"]);
    driver.check_effect(build_steer(), &["> steer Wait"]);
    let second = Message { id: SECOND_STEER, content: Content::from_text("More").into() };
    driver.check_effect(Effect::Steer { run: RUN, messages: vec![second] }, &["> steer More"]);
    driver.check_events([build_call_end("a")], &["1: call a Done", "> WithdrawSteers"]);
    driver
}

#[test]
fn own_steer_is_used_during_a_call_and_is_not_discarded_by_a_preemption() {
    let mut driver = start_withdrawal();
    driver.check_effect(build_steer(), &[]);
    driver.check_events([AgentEvent::SteerPlaced(SECOND_STEER)], &["1: steer placed"]);
    driver.check_events([AgentEvent::SteerPlaced(STEER)], &["1: steer placed", "> Interrupt"]);
}

#[test]
fn own_steers_that_missed_the_end_of_a_call_preempt_in_their_order() {
    let mut driver = start_withdrawal();
    driver.check_events([AgentEvent::SteerRejected(SECOND_STEER, Reason::NotTaken)], &[]);
    driver.check_events([AgentEvent::SteerRejected(STEER, Reason::NotTaken)], &["> Interrupt"]);
    driver.check_events(
        [build_turn_end(Outcome::Stopped)],
        &["1: message Cut", "1: steer delivered", "1: steer delivered", "> start Wait\n\nMore"],
    );
}

#[test]
fn withdrawn_steers_are_sent_again_in_their_order_if_a_call_has_started() {
    let mut driver = start_withdrawal();
    driver.check_events(
        [build_call_start("b"), AgentEvent::SteerRejected(SECOND_STEER, Reason::NotTaken)],
        &["1: call b ls"],
    );
    driver.check_events([AgentEvent::SteerRejected(STEER, Reason::NotTaken)], &["> steer Wait", "> steer More"]);
}

#[test]
fn own_steer_that_cannot_be_withdrawn_is_used_while_preemption_is_blocked() {
    let mut driver = TestDriver::with_accepted_run(build_preemptible_profile(Evidence::Placement));
    driver.check_events([AgentEvent::PreemptionBlocked(true)], &[]);
    driver.check_effect(build_steer(), &["> steer Wait"]);
    driver.check_events([AgentEvent::PreemptionBlocked(false)], &[]);
    driver.check_effect(build_steer(), &[]);
    driver.check_events([AgentEvent::SteerPlaced(STEER)], &["1: steer placed", "> Interrupt"]);
}

#[test]
fn own_steer_that_cannot_be_withdrawn_is_not_used_during_a_call() {
    let mut driver = TestDriver::with_accepted_run(build_preemptible_profile(Evidence::Placement));
    driver.check_events([build_call_start("a")], &["1: call a ls"]);
    driver.check_effect(build_steer(), &[]);
    driver.check_events([build_call_end("a")], &["1: call a Done", "> Interrupt"]);
}

#[test]
fn call_that_races_a_preemption_is_skipped_or_reported_as_cut() {
    let notice = "1: notice The steer cancelled a call that was just starting, so it may have run in part: ls";
    let mut driver = TestDriver::with_accepted_run(build_preemptible_profile(Evidence::Nothing));
    driver.check_effect(build_steer(), &["> Interrupt"]);
    driver.check_events(
        [build_call_start("a"), build_request(Some("a")), build_call_start("b")],
        &["1: call a ls", "1: call a Skipped", "1: call b ls", "> respond None"],
    );
    driver.check_events(
        [build_turn_end(Outcome::Stopped)],
        &["1: message Cut", "1: call b Unfinished", notice, "1: steer delivered", "> start Wait"],
    );
}

#[test]
fn next_step_timing_holds_a_steer_for_a_call_or_for_the_end_of_the_turn() {
    let profile =
        AgentProfile { steers_only_during_tool_calls: true, ..build_preemptible_profile(Evidence::Placement) };
    let mut driver = TestDriver::with_accepted_run(profile);
    driver.0.set_steer_timing(SteerTiming::NextStep);
    driver.check_effect(build_steer(), &[]);
    driver.check_events([build_call_start("a")], &["1: call a ls", "> steer Wait"]);
    driver.check_events([build_call_end("a"), AgentEvent::SteerPlaced(STEER)], &["1: call a Done", "1: steer placed"]);
    driver.check_effect(build_steer(), &[]);
    driver.check_events(
        [build_turn_end(Outcome::Completed)],
        &["1: message Whole", "1: steer delivered", "> start Wait"],
    );
    driver.check_events([AgentEvent::TurnAccepted], &["1: steer placed"]);
}
