//! Permission requests, questions and plans.

use super::*;

#[test]
fn denial_ends_the_call_and_is_sent_once() {
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_events([build_call_start("a"), build_request(Some("a"))], &["1: call a ls", "1: request 100 opened"]);
    driver.check_effect(build_response(PermissionDecision::Deny), &["1: call a Denied", "> respond Some(Deny)"]);
    driver.check_effect(build_response(PermissionDecision::Allow), &[]);
}

#[test]
fn stop_cancels_open_and_later_requests() {
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_events([build_call_start("a"), build_request(Some("a"))], &["1: call a ls", "1: request 100 opened"]);
    driver.check_effect(STOP, &["1: call a Skipped", "> Interrupt", "> respond None"]);
    driver.check_events([build_request(Some("b"))], &["> respond None"]);
    driver.check_events([build_turn_end(Outcome::Stopped)], &["1: ended Stopped"]);
    driver.check_events([build_request(Some("c"))], &["> respond None"]);
}

#[test]
fn request_is_withdrawn_by_the_agent_or_by_the_end_of_its_call_or_turn() {
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_events(
        ["a", "b", "c"].map(|call| build_request(Some(call))),
        &["1: request 100 opened", "1: request 101 opened", "1: request 102 opened"],
    );
    driver.check_events([AgentEvent::RequestWithdrawn(RpcId("b".into()))], &["1: request 101 withdrawn"]);
    driver.check_events([build_call_end("a")], &["1: request 100 withdrawn"]);
    driver.check_events([build_turn_end(Outcome::Completed)], &["1: request 102 withdrawn", "1: ended Completed"]);
}

#[test]
fn anonymous_request_belongs_to_the_only_running_call() {
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_events([build_call_start("a"), build_request(None)], &["1: call a ls", "1: request 100 opened"]);
    driver.check_effect(build_response(PermissionDecision::Deny), &["1: call a Denied", "> respond Some(Deny)"]);
}

#[test]
fn second_anonymous_request_cancels_both() {
    let notice = "1: notice Agent asked for two approvals at once. Its answers name neither, so both were denied.";
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_events([build_request(None)], &["1: request 100 opened"]);
    driver.check_events([build_request(None)], &["1: request 100 withdrawn", notice, "> respond None"]);
}

#[test]
fn questions_are_answered_or_cancelled_by_a_stop() {
    let build_questions = || {
        AgentEvent::QuestionsAsked(InputRequest { id: RpcId::default(), call: None, outlives_turn: false }, Vec::new())
    };
    let response = UserResponse::Answers(vec![vec!["Yes".to_owned()]]);
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_events([build_questions(), build_questions()], &["1: request 100 opened", "1: request 101 opened"]);
    driver.check_effect(
        Effect::Respond { request: RequestId(FIRST_GENERATED_ID), response },
        &[r#"> answer Some([["Yes"]])"#],
    );
    driver.check_effect(STOP, &["> Interrupt", "> answer None"]);
}

#[test]
fn request_that_outlives_its_turn_keeps_the_run_open() {
    let start_driver = || {
        let mut driver = TestDriver::with_accepted_run(build_profile());
        driver.check_events(
            [build_plan_request(true), build_plan_request(false), build_turn_end(Outcome::Completed)],
            &["1: request 100 opened", "1: request 101 opened", "1: request 101 withdrawn"],
        );
        driver
    };
    start_driver().check_effect(STOP, &["1: ended Stopped", "> review None"]);

    let response = UserResponse::Plan(PlanReview::Accept);
    let mut driver = start_driver();
    driver
        .check_effect(Effect::Respond { request: RequestId(FIRST_GENERATED_ID), response }, &["> review Some(Accept)"]);
    driver.check_events([build_turn_end(Outcome::Completed)], &["1: ended Completed"]);
}

#[test]
fn plan_feedback_is_the_next_prompt_or_is_returned_by_a_stop() {
    let send_feedback = || {
        let mut driver =
            TestDriver::with_accepted_run(AgentProfile { takes_plan_feedback_as_prompt: true, ..build_profile() });
        driver.check_events([build_plan_request(false)], &["1: request 100 opened"]);
        let response = UserResponse::Plan(PlanReview::Feedback("Shorter".to_owned()));
        let effect = Effect::Respond { request: RequestId(FIRST_GENERATED_ID), response };
        driver.check_effect(effect, &[r#"> review Some(Feedback("Shorter"))"#]);
        driver
    };
    send_feedback().check_events([build_turn_end(Outcome::Stopped)], &["1: message Cut", "> start Shorter"]);

    let mut driver = send_feedback();
    driver.check_effect(STOP, &["> Interrupt"]);
    driver.check_events([build_turn_end(Outcome::Stopped)], &["1: ended Stopped", "1: unused Shorter"]);
}

#[test]
fn answer_to_a_withdrawn_request_is_returned_without_its_secrets() {
    let questions = [false, true].map(|is_secret| Question {
        text: String::new(),
        choices: Vec::new(),
        allows_multiple: false,
        is_secret,
    });
    let request = InputRequest { id: RpcId::default(), call: None, outlives_turn: false };
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_events(
        [AgentEvent::QuestionsAsked(request, questions.into()), build_turn_end(Outcome::Completed)],
        &["1: request 100 opened", "1: request 100 withdrawn", "1: ended Completed"],
    );
    let response = UserResponse::Answers(vec![vec!["admin".to_owned()], vec!["hunter2".to_owned()]]);
    driver.check_effect(Effect::Respond { request: RequestId(FIRST_GENERATED_ID), response }, &["1: unused admin"]);
}
