//! Plan mode, changes of mode, and the tools that ask the user.

use intent::{Action, Mode, PermissionDecision, PlanReview, RequestId, ToolStatus, UserRequest};
use scripted_model::Step;
use serde_json::json;

use crate::{
    harness::{TestSession, build_shell_call},
    transcript::list_tool_results,
};

fn build_write_call(path: &str) -> Step {
    Step::new_call("write_file", json!({"path": path, "content": "a"}))
}

fn build_plan_call(plan: &str) -> Step {
    Step::new_call("propose_plan", json!({"plan": plan}))
}

async fn wait_for_request(session: &mut TestSession) -> (RequestId, UserRequest) {
    session.wait_until(|session| session.state.iter_open_requests().next().is_some()).await;
    let (_, request) = session.state.iter_open_requests().next().unwrap();
    (request.id, request.body.clone())
}

async fn review_plan(session: &mut TestSession, expected_plan: &str, review: PlanReview) {
    let (request, body) = wait_for_request(session).await;
    assert_eq!(body, UserRequest::Plan(expected_plan.to_owned()));
    session.submit_action(Action::ReviewPlan { request, review });
}

#[tokio::test]
async fn plan_mode_changes_nothing_until_a_plan_is_accepted_and_then_asks() {
    let mut session = TestSession::new().await;
    session.submit_action(Action::SetMode { mode: Mode::Plan });
    let outside_call = Step::new_call("shell", json!({"command": "touch b", "outside_sandbox": true}));
    let calls = [
        build_write_call("a"),
        outside_call,
        build_plan_call("One"),
        build_write_call("c"),
        build_plan_call("Two"),
        build_write_call("d"),
    ];
    session.send_scripted_message("Go", calls.map(|call| vec![call]));
    review_plan(&mut session, "One", PlanReview::Feedback("Shorter".to_owned())).await;
    review_plan(&mut session, "Two", PlanReview::Accept).await;
    assert_eq!(session.answer_permission_request(PermissionDecision::Allow).await.detail, "d");
    session.wait_until_idle().await;

    assert_eq!(["a", "b", "c", "d"].map(|name| session.get_path(name).exists()), [false, false, false, true]);
    assert_eq!(session.state.mode, Some(Mode::Ask));
    let request = session.get_last_request();
    let results = list_tool_results(&request);
    assert!(request.messages[0].text.contains("Plan mode"));
    assert!(results[0].contains("Call propose_plan") && results[2].ends_with("They said: Shorter"), "{results:?}");
}

#[tokio::test]
async fn accepting_a_plan_keeps_a_mode_that_the_user_has_chosen_meanwhile() {
    let mut session = TestSession::new().await;
    session.submit_action(Action::SetMode { mode: Mode::Plan });
    session.send_scripted_message("Go", [vec![build_plan_call("One")], vec![build_write_call("a")]]);
    wait_for_request(&mut session).await;
    session.submit_action(Action::SetMode { mode: Mode::Auto });
    review_plan(&mut session, "One", PlanReview::Accept).await;
    session.wait_until_idle().await;

    assert_eq!((session.state.mode, session.get_path("a").exists()), (Some(Mode::Auto), true));
}

#[tokio::test]
async fn change_of_mode_applies_to_the_next_call_of_the_run() {
    let mut session = TestSession::new().await;
    session.submit_action(Action::SetMode { mode: Mode::Ask });
    session.send_scripted_message("Go", [vec![build_shell_call("touch a"), build_shell_call("touch ../b")]]);
    session.wait_for_permission_request().await;
    session.submit_action(Action::SetMode { mode: Mode::Full });
    session.answer_permission_request(PermissionDecision::Allow).await;
    session.wait_until_idle().await;

    assert!(session.get_path("../b").exists());
}

#[tokio::test]
async fn questions_wait_even_in_full_mode_and_their_answers_reach_the_model() {
    let mut session = TestSession::new().await;
    let questions = json!([{"text": "Which?", "choices": ["A", "B"], "allows_multiple": true}, {"text": "Why?"}]);
    session.send_scripted_message("Go", [vec![Step::new_call("ask_user", json!({"questions": questions}))]]);
    let (request, UserRequest::Questions(questions)) = wait_for_request(&mut session).await else { panic!() };
    assert_eq!((questions[0].choices[1].label.as_str(), questions[0].allows_multiple), ("B", true));
    let answers = vec![vec!["B".to_owned(), "or C".to_owned()], Vec::new()];
    session.submit_action(Action::AnswerQuestions { request, answers, secret_indices: Vec::new() });
    session.wait_until_idle().await;

    let expected = "Which?\nThe user answered: B, or C\n\nWhy?\nThe user skipped this question.";
    assert_eq!(list_tool_results(&session.get_last_request()), [expected]);
}

#[tokio::test]
async fn stop_ends_a_run_that_waits_for_a_review() {
    let mut session = TestSession::new().await;
    session.send_scripted_message("Go", [vec![build_plan_call("One")]]);
    wait_for_request(&mut session).await;
    session.stop_run();
    session.wait_until_idle().await;

    assert_eq!(session.get_transcript()[1..], ["propose_plan: Skipped", "request: None", "end: Stopped"]);
}

#[tokio::test]
async fn empty_question_list_or_plan_is_an_error_for_the_model() {
    let mut session = TestSession::new().await;
    for (name, arguments) in [("ask_user", json!({"questions": []})), ("propose_plan", json!({"plan": " "}))] {
        assert_eq!(session.call_tool(name, arguments).await.status, Some(ToolStatus::Failed));
    }
}
