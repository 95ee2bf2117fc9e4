//! Inputs that exceed a limit are rejected. The server runs with limits on its memory and CPU time.

use futures::SinkExt;
use intent::limits::{ATTACHMENT_BYTES, MESSAGE_BYTES, WAITING_MESSAGES};
use reqwest::Method;
use scripted_model::{Server as Model, Step};
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use crate::{
    build_command,
    socket_client::SocketClient,
    start_gated_run, start_server_with_model_and_home,
    support::{Server, TestHome, read_response},
};

async fn start_with_resource_limits() -> (Model, Server) {
    start_server_with_model_and_home(
        TestHome::new().with_env("TOKIO_WORKER_THREADS", "2").with_shell_prelude("ulimit -d 400000; ulimit -t 30"),
    )
    .await
}

#[tokio::test]
async fn message_at_the_size_limit_is_delivered_and_a_larger_one_is_rejected() {
    let (model, server) = start_with_resource_limits().await;
    let session = server.create_session().await;
    let (status, body) = server.try_send_command(&session, build_command("send", &"x".repeat(MESSAGE_BYTES + 1))).await;
    assert_eq!((status, &body["error"]["message"]), (413, &json!("The message is longer than 1 MB.")));

    // JSON takes six bytes for each of these.
    let longest = "\u{1}".repeat(MESSAGE_BYTES);
    server.send_command(&session, build_command("send", &longest)).await;
    model.wait_for_request(|request| request.contains_text(&longest)).await;
}

#[tokio::test]
async fn full_queue_rejects_a_new_message_and_keeps_its_rows() {
    let (model, server) = start_with_resource_limits().await;
    let (session, _) = start_gated_run(&model, &server, "first").await;
    for n in 0..WAITING_MESSAGES {
        server.send_command(&session, build_command("queue", &n.to_string())).await;
    }
    let (status, body) = server.try_send_command(&session, build_command("queue", "one more")).await;
    assert_eq!((status, &body["error"]["code"]), (413, &json!("queue_full")));
    assert_eq!(server.get_view(&session).await["queue"].as_array().unwrap().len(), 500);
}

#[tokio::test]
async fn body_or_attachment_over_its_limit_is_rejected() {
    let (_model, server) = start_with_resource_limits().await;
    let session = server.create_session().await;
    for (path, limit) in
        [(session.build_path("/commands"), 8 << 20), ("/api/attachments?name=big.txt".to_owned(), 20 << 20)]
    {
        let (status, body) = read_response(server.build_request(Method::POST, &path).body(vec![b'x'; limit + 1])).await;
        assert_eq!((status, &body["error"]["code"]), (413, &json!("too_large")));
    }
    let largest =
        server.build_request(Method::POST, "/api/attachments?name=big.txt").body(vec![b'x'; ATTACHMENT_BYTES]);
    assert_eq!(read_response(largest).await.0, 200);
}

#[tokio::test]
async fn oversized_frame_closes_only_its_socket() {
    let (_model, server) = start_with_resource_limits().await;
    let mut client = SocketClient::connect_to_server(&server).await;
    let mut other = SocketClient::connect_to_server(&server).await;
    // The server can close the socket before the frame is fully written.
    let _ = client.socket.send(Message::text(" ".repeat((8 << 20) + 1))).await;
    while client.receive_frame().await.is_some() {}
    server.create_session().await;
    assert!(other.receive_frame().await.is_some());
}

#[tokio::test]
async fn deeply_nested_markdown_is_rendered_and_exported() {
    let (model, server) = start_with_resource_limits().await;
    let nested = [">", "- ", "*a **", "["].map(|opener| format!("{}deep", opener.repeat(20_000))).join("\n\n");
    model.add_replies("go", [vec![Step::new_text(nested)]]);
    let session = server.create_session().await;
    server.send_command(&session, build_command("send", "go")).await;
    server.wait_until_idle(&session).await;
    for path in [format!("/s/{}", session.0), session.build_path("/export")] {
        let response = server.build_request(Method::GET, &path).send().await.unwrap();
        assert!(response.status() == 200 && response.text().await.unwrap().contains("deep"));
    }
}
