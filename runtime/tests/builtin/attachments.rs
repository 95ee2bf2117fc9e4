use intent::{Action, Attachment, Content};
use scripted_model::{Rules, Step};
use serde_json::json;

use crate::harness::{APIS, TestSession};

fn build_content(text: &str, attachments: impl Into<Vec<Attachment>>) -> Content {
    Content { attachments: attachments.into(), ..Content::from_text(text) }
}

#[tokio::test]
async fn attachments_are_sent_in_turns_in_steers_and_after_restart() {
    for api in APIS {
        let mut session = TestSession::with_api(api).await;
        let notes = session.add_attachment("notes.txt", "text/plain", "\u{feff}Día 1");
        let screenshot = session.add_attachment("shot.png", "image/png", "pixels");
        session.model.add_replies("Look", [vec![Step::new_text("I see"), Step::Hang]]);
        session.submit_action(Action::Send(build_content("Look", [notes])));
        session.wait_for_text("I see").await;
        session.submit_action(Action::Steer { run: session.get_run_id(), content: build_content("", [screenshot]) });
        session.wait_until_idle().await;
        assert_eq!(session.get_sent_messages().last().unwrap(), "image: image/png");

        session.restart_server();
        session.send_message("Again");
        session.wait_until_idle().await;
        assert!(session.get_last_request().contains_text("<file name=\"notes.txt\">\nDía 1\n</file>"));
        assert!(session.get_last_request().body.to_string().contains("cGl4ZWxz"));
    }
}

#[tokio::test]
async fn rejected_image_is_omitted_until_model_changes() {
    for api in APIS {
        let mut session = TestSession::with_api(api).await;
        session.set_rejection_rules(Rules { no_images: true, ..Rules::default() });
        session.submit_action(Action::Send(build_content(
            "Look",
            [session.add_attachment("shot.png", "image/png", "pixels")],
        )));
        session.wait_until_idle().await;
        let warning = "Warning: The model refused the images, so it goes on without them.";
        assert_eq!(session.get_transcript()[1..], [warning, "text: Noted.", "end: Completed"]);

        session.restart_server();
        session.send_message("Again");
        session.wait_until_idle().await;
        assert!(session.get_last_request().contains_text("You cannot see the image shot.png"));
        assert_eq!(session.list_rejections().len(), 1);

        session.set_rejection_rules(Rules::default());
        session
            .submit_action(Action::Send(Content { model: Some("sighted".into()), ..Content::from_text("And you?") }));
        session.wait_until_idle().await;
        assert_eq!(session.get_sent_messages()[0], "image: image/png");
    }
}

#[tokio::test]
async fn unrelated_rejection_retains_images() {
    let mut session = TestSession::new().await;
    session.model.add_replies("Look", vec![vec![Step::new_status(400, "Your balance is too low")]; 2]);
    session.submit_action(Action::Send(build_content(
        "Look",
        [session.add_attachment("shot.png", "image/png", "pixels")],
    )));
    session.wait_until_idle().await;
    assert!(session.get_result_detail().contains("Your balance is too low"));

    session.send_message("Again");
    session.wait_until_idle().await;
    assert_eq!(session.get_sent_messages()[0], "image: image/png");
}

#[tokio::test]
async fn unsupported_attachment_is_omitted_with_one_warning() {
    let mut session = TestSession::new().await;
    session.submit_action(Action::Send(build_content(
        "Open",
        [session.add_attachment("a.zip", "application/zip", *b"PK\x00")],
    )));
    session.wait_until_idle().await;
    session.restart_server();
    session.send_message("Again");
    session.wait_until_idle().await;

    let warnings: Vec<_> = session.get_transcript().into_iter().filter(|row| row.starts_with("Warning")).collect();
    assert_eq!(warnings, ["Warning: a.zip was left out. It is neither text nor PNG, JPEG, GIF or WebP."]);
    assert!(session.get_last_request().contains_text("a.zip was left out"));
}

#[tokio::test]
async fn long_text_attachment_can_be_read_to_its_end() {
    let mut session = TestSession::new().await;
    // A single line, as in minified JSON.
    let text: String = (0..57_000).map(|number| format!("{number:06},")).collect();
    let file = session.add_attachment("data.json", "application/json", text.clone());
    session.submit_action(Action::Send(build_content("Look", [file])));
    session.wait_until_idle().await;

    let mut part = session.get_sent_messages()[0].replace("user: <file name=\"data.json\">", "").replace("</file>", "");
    let path = part.split('"').nth(1).unwrap().to_owned();
    let mut received = String::new();
    while let Some((lines, footer)) = part.split_once("[Lines") {
        received += lines;
        let offset: usize = footer.split_once("offset ").unwrap().1.split_once('.').unwrap().0.parse().unwrap();
        part = session.call_tool("read_file", json!({"path": path, "offset": offset})).await.output;
    }
    assert!((received + &part).replace('\n', "") == text);
}

#[tokio::test]
async fn text_attachment_is_sized_to_context_window() {
    let text = "word\n".repeat(80_000) + "The end.";
    let mut session = TestSession::new().await;
    session.update_provider(|provider| provider.context_window = Some(1_000_000));
    session
        .submit_action(Action::Send(build_content("Look", [session.add_attachment("a", "text/plain", text.clone())])));
    session.wait_until_idle().await;
    assert!(session.get_last_request().contains_text(&text));

    let mut session = TestSession::new().await;
    session.set_rejection_rules(Rules { context_window: Some(4000), ..Rules::default() });
    session.submit_action(Action::Send(build_content("Look", [session.add_attachment("a", "text/plain", text)])));
    session.wait_until_idle().await;
    assert_eq!(session.get_transcript().pop().unwrap(), "end: Completed");
    assert!(session.get_last_request().contains_text("[Lines 1 to 1066 of 80001. Read on with read_file"));
}
