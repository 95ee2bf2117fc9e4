use std::time::Duration;

use intent::{Action, Content, Input, RuntimeEvent, SteerTiming, Work};
use runtime::{BUILTIN, DEMO};
use scripted_model::Step;
use tokio::time::timeout;

use crate::{
    blocking_command::BlockingCommand,
    harness::{APIS, TestSession, build_read_call, build_shell_call},
    transcript::list_tool_results,
};

#[tokio::test]
async fn stop_closes_request_and_retains_streamed_text() {
    for api in APIS {
        let mut session = TestSession::with_api(api).await;
        let partial_call = Step::new_partial_call("shell", r#"{"comm"#);
        session.send_scripted_message(
            "Go",
            [vec![Step::new_text("So far"), partial_call, Step::new_gate("half"), Step::Hang]],
        );
        session.wait_for_gate("half").await;
        session.wait_for_text("So far").await;
        session.stop_run();
        let model = session.model.clone();
        session.drive_future(model.wait_for_request(|request| request.disconnected_at.is_some())).await;
        session.wait_until_idle().await;
        assert_eq!(session.get_transcript(), ["user: Go", "text (cut): So far", "end: Stopped"]);

        session.send_message("Again");
        session.wait_until_idle().await;
        assert_eq!(session.get_sent_messages(), ["user: Go", "text: So far", "user: Again"]);
    }
}

#[tokio::test]
async fn stop_before_response_headers_closes_request() {
    let mut session = TestSession::new().await;
    session.send_scripted_message("Go", [vec![Step::new_gate("head"), Step::new_status(500, "")]]);
    session.wait_for_gate("head").await;
    session.stop_run();
    let model = session.model.clone();
    session.drive_future(model.wait_for_request(|request| request.disconnected_at.is_some())).await;
    session.wait_until_idle().await;

    assert_eq!(session.get_transcript(), ["user: Go", "end: Stopped"]);
}

#[tokio::test]
async fn stop_terminates_child_processes_and_records_result_for_every_call() {
    for api in APIS {
        let mut session = TestSession::with_api(api).await;
        let blocker = BlockingCommand::new().await;
        session.send_scripted_message("Go", [vec![build_shell_call(&blocker.get_script()), build_read_call("never")]]);
        let mut command = blocker.accept_connection(&mut session).await;
        session.wait_for_text("started").await;
        session.stop_run();
        session.wait_until_idle().await;
        session.drive_future(command.wait_for_exit()).await;
        assert_eq!(session.get_transcript(), ["user: Go", "shell: Unfinished", "read_file: Skipped", "end: Stopped"]);

        session.send_message("Again");
        session.wait_until_idle().await;
        assert_eq!(
            session.get_sent_messages()[1..],
            ["call: shell", "call: read_file", "result", "result", "user: Again"]
        );
        assert!(list_tool_results(&session.get_last_request())[0].starts_with("started\n[The user stopped"));
    }
}

#[tokio::test]
async fn restart_during_call_terminates_it_and_history_remains_valid() {
    for api in APIS {
        let mut session = TestSession::with_api(api).await;
        let blocker = BlockingCommand::new().await;
        session.send_scripted_message(
            "Go",
            [vec![Step::new_thinking("Hm."), build_shell_call(&blocker.get_script()), build_read_call("never")]],
        );
        let mut command = blocker.accept_connection(&mut session).await;
        session.wait_for_text("started").await;
        session.restart_server();
        session.send_message("Again");
        session.drive_future(command.wait_for_exit()).await;
        session.wait_until_idle().await;

        assert_eq!(session.get_transcript()[2..4], ["shell: Unfinished", "end: Interrupted"]);
        assert_eq!(session.get_sent_messages(), ["user: Go", "thinking: Hm.", "call: shell", "result", "user: Again"]);
        assert!(list_tool_results(&session.get_last_request())[0].contains("The run ended before this call did"));
    }
}

#[tokio::test]
async fn call_does_not_run_until_it_is_stored() {
    for (runtime, call) in
        [(BUILTIN, build_read_call("a")), (BUILTIN, build_shell_call("true")), (DEMO, build_read_call("a"))]
    {
        let mut session = TestSession::new().await;
        session.runtime = runtime;
        session.send_scripted_message("Go", [vec![call]]);
        let mut unstored = Vec::new();
        while unstored.is_empty() {
            for input in session.receive_unstored_events().await {
                if unstored.is_empty() && !matches!(input, Input::Runtime(_, RuntimeEvent::Work(Work::ToolCalled(_)))) {
                    session.apply_input(input);
                } else {
                    unstored.push(input);
                }
            }
        }
        while let Ok(inputs) = timeout(Duration::from_millis(300), session.receive_unstored_events()).await {
            unstored.extend(inputs);
        }
        assert!(matches!(unstored[..], [_, Input::Runtime(_, RuntimeEvent::CallReady(_))]), "{unstored:?}");

        for input in unstored {
            session.apply_input(input);
        }
        session.wait_until(|session| session.list_tool_rows()[0].status.is_some()).await;
    }
}

#[tokio::test]
async fn stop_returns_unplaced_steer_without_sending_it() {
    let mut session = TestSession::new().await;
    let blocker = BlockingCommand::new().await;
    session.update_settings(|settings| settings.steer_timing = SteerTiming::NextStep);
    session.send_scripted_message("Go", [vec![build_shell_call(&blocker.get_script())]]);
    let _command = blocker.accept_connection(&mut session).await;
    session.send_steer("Marker");
    session.wait_for_steer_delivery().await;
    session.stop_run();
    session.wait_until_idle().await;
    session.send_message("Again");
    session.wait_until_idle().await;

    assert_eq!(session.state.returned[0].message.content.text, "Marker");
    assert!(!session.model.get_requests().iter().any(|request| request.contains_text("Marker")));
}

#[tokio::test]
async fn stop_and_send_starts_one_run_with_selected_message() {
    let mut session = TestSession::new().await;
    session.send_scripted_message("Go", [vec![Step::new_text("Well"), Step::Hang]]);
    session.wait_for_text("Well").await;
    session.submit_action(Action::Queue(Content::from_text("Instead")));
    session
        .submit_action(Action::StopAndSend { message: session.state.queue[0].message.id, run: session.get_run_id() });
    session.wait_until_idle().await;

    assert_eq!(session.get_transcript()[2..], ["end: Stopped", "user: Instead", "text: Noted.", "end: Completed"]);
    assert_eq!(session.model.get_requests().len(), 2);
}
