use std::{fs, time::Duration};

use intent::ToolStatus;
use runtime::DEMO;

use crate::harness::TestSession;

#[tokio::test(start_paused = true)]
async fn demo_identifies_itself_accepts_steers_and_leaves_workspace_unchanged() {
    let mut session = TestSession::new().await;
    session.runtime = DEMO;
    session.timeout = Duration::from_secs(3600);
    session.default_mode = intent::Mode::Ask;
    session.write_file("fixture.py", "port = 8080");
    for _ in 0..2 {
        session.send_message("Hello");
        session
            .wait_until(|session| {
                session.get_transcript().last().is_some_and(|row| row.starts_with("text: This is a demo"))
            })
            .await;
        session.send_steer("$(touch\nhere)");
        session.wait_until_idle().await;
        assert_eq!(session.get_transcript().pop().unwrap(), "end: Completed");
    }

    let transcript = session.get_transcript();
    assert_eq!(transcript[3], "steer: $(touch\nhere)");
    assert!(transcript[4].starts_with("text: You steered me: “$(touch here)”."));
    assert!(transcript[transcript.len() - 2].contains("```python"));
    let tools = session.list_tool_rows();
    assert_eq!(
        tools.iter().map(|tool| &tool.call.name).collect::<Vec<_>>(),
        ["read_file", "read_file", "edit_file", "shell"].repeat(2)
    );
    assert!(tools.iter().all(|tool| tool.status != Some(ToolStatus::Failed) && !tool.call.input.contains("touch")));
    assert_eq!(fs::read_dir(session.get_path("")).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(session.get_path("fixture.py")).unwrap(), "port = 8080");
    assert!(session.model.get_requests().is_empty());
}
