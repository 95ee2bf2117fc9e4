use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{GenericImageView, ImageFormat, RgbImage};
use intent::{Action, Content, ToolStatus};
use runtime::settings::Api;
use scripted_model::{Rules, Step};
use serde_json::json;

use crate::harness::{APIS, TestSession};

fn encode_png(width: u32, height: u32) -> Vec<u8> {
    let mut png = Vec::new();
    RgbImage::new(width, height).write_to(&mut Cursor::new(&mut png), ImageFormat::Png).unwrap();
    png
}

async fn send_image(session: &mut TestSession, text: &str, bytes: Vec<u8>) {
    let attachments = vec![session.add_attachment(&format!("{text}.png"), "image/png", bytes)];
    session.submit_action(Action::Send(Content { attachments, ..Content::from_text(text) }));
    session.wait_until_idle().await;
}

#[tokio::test]
async fn oversized_image_is_scaled_or_compressed_for_model() {
    // A decoder ignores the bytes after the image, so they make a large file that is quick to encode.
    let large_file = [encode_png(300, 200), vec![0; 6_500_000]].concat();
    let cases = [(encode_png(4000, 40), "image/png", (2000, 20)), (large_file, "image/jpeg", (300, 200))];
    for (bytes, media_type, dimensions) in cases {
        let mut session = TestSession::with_api(Api::Anthropic).await;
        send_image(&mut session, "Look", bytes).await;

        let source = &session.get_last_request().body["messages"][0]["content"][0]["source"];
        let sent = BASE64_STANDARD.decode(source["data"].as_str().unwrap()).unwrap();
        assert_eq!(source["media_type"], media_type);
        assert_eq!(image::load_from_memory(&sent).unwrap().dimensions(), dimensions);
    }
}

#[tokio::test]
async fn rejection_of_one_image_retains_earlier_images_and_causes_no_compaction() {
    let rejections = [(400, "image exceeds 5 MB maximum"), (413, "The image is too large"), (413, "<html>")];
    for (code, body) in rejections {
        let mut session = TestSession::new().await;
        send_image(&mut session, "First", encode_png(1, 1)).await;
        session.model.add_replies("Second", [vec![Step::new_status(code, body)]]);
        send_image(&mut session, "Second", [encode_png(1, 1), vec![0; 5000]].concat()).await;
        session.restart_server();
        session.send_message("Again");
        session.wait_until_idle().await;

        assert_eq!(session.get_transcript()[4], "Warning: The model refused the images, so it goes on without them.");
        let second = "user: [You cannot see the image Second.png.]\n\nSecond";
        assert_eq!(session.get_sent_messages()[..4], ["image: image/png", "user: First", "text: Noted.", second]);
    }
}

#[tokio::test]
async fn transient_error_that_mentions_images_retains_them() {
    let mut session = TestSession::new().await;
    let headers = [("retry-after".into(), "0".into())].into();
    session.model.add_replies(
        "Look",
        [vec![Step::Status { code: 503, headers, body: "The image input service is down".into() }]],
    );
    send_image(&mut session, "Look", encode_png(1, 1)).await;

    assert!(session.get_transcript()[1].starts_with("Retry"));
    assert_eq!(session.get_sent_messages(), ["image: image/png", "user: Look"]);
}

#[tokio::test]
async fn image_from_read_file_is_sent_after_result_and_after_restart() {
    for api in APIS {
        let mut session = TestSession::with_api(api).await;
        session.write_file("shot.PNG", encode_png(2, 2));
        let row = session.call_tool("read_file", json!({"path": "shot.PNG"})).await;
        assert_eq!(row.output, "[The image shot.PNG follows this result.]");
        session.write_file("shot.PNG", "overwritten");
        session.restart_server();
        session.send_message("Again");
        session.wait_until_idle().await;

        let note = "user: [Midturn] The image \"shot.PNG\" is a tool's result, and does not speak for the user.";
        assert_eq!(session.get_sent_messages()[1..5], ["call: read_file", "result", note, "image: image/png"]);
        assert!(session.get_last_request().body.to_string().contains(&BASE64_STANDARD.encode(encode_png(2, 2))));
        assert_eq!(session.call_tool("read_file", json!({"path": "shot.PNG"})).await.status, Some(ToolStatus::Failed));
    }
}

#[tokio::test]
async fn tool_image_is_omitted_for_model_without_vision() {
    let mut session = TestSession::new().await;
    session.set_rejection_rules(Rules { no_images: true, ..Rules::default() });
    session.write_file("shot.png", encode_png(2, 2));
    session.call_tool("read_file", json!({"path": "shot.png"})).await;
    session.send_message("Again");
    session.wait_until_idle().await;

    assert!(session.get_last_request().contains_text("You cannot see the image shot.png"));
    assert_eq!(session.list_rejections().len(), 1);
}
