//! The socket: subscriptions, resumption, drafts and slow readers.

use futures::StreamExt;
use intent::{Action, Content, DraftChange, DraftKind, Replica, Row, Seq, TabId};
use protocol::{ClientFrame, Resume, ServerFrame};
use scripted_model::{Pace, Step};
use uuid::Uuid;

use crate::{
    build_command,
    socket_client::SocketClient,
    start_gated_run, start_with_model, stream_events,
    support::{Server, Session},
};

async fn subscribe_to_session(server: &Server, session: &Session) -> (SocketClient, Replica) {
    let mut client = SocketClient::connect_to_server(server).await;
    client.open_session(session, None).await;
    let snapshot = client
        .wait_for_frame(|frame| if let ServerFrame::Snapshot { snapshot, .. } = frame { Some(snapshot) } else { None })
        .await;
    (client, Replica::new(*snapshot))
}

/// Applies events until `replica` is at `seq`, and asserts that they are consecutive.
async fn apply_events_until(client: &mut SocketClient, replica: &mut Replica, seq: u64) {
    while replica.get_snapshot().state.seq < Seq(seq) {
        match client.receive_frame().await.unwrap() {
            ServerFrame::Events { events, .. } => {
                for envelope in &events {
                    assert_eq!(envelope.seq, replica.get_snapshot().state.seq.get_next());
                    replica.apply_event(envelope).unwrap();
                }
            }
            ServerFrame::Snapshot { .. } => panic!("a snapshot came instead of the missed events"),
            _ => {}
        }
    }
}

#[tokio::test]
async fn two_clients_converge_and_a_command_result_follows_its_events() {
    let (model, server) = start_with_model().await;
    let (session, _) = start_gated_run(&model, &server, "first").await;
    let (mut first, mut first_replica) = subscribe_to_session(&server, &session).await;
    let (mut second, mut second_replica) = subscribe_to_session(&server, &session).await;
    first.send_command(&session, Action::Queue(Content::from_text("A"))).await;
    let seq = first.wait_for_frame(|frame| match frame {
        ServerFrame::Events { events, .. } => {
            for envelope in &events {
                first_replica.apply_event(envelope).unwrap();
            }
            None
        }
        ServerFrame::CommandResult { result, .. } => Some(result.unwrap()),
        _ => None,
    });
    let seq = seq.await;
    assert_eq!(first_replica.get_snapshot().state.queue.len(), 1);
    apply_events_until(&mut second, &mut second_replica, seq.0).await;
    assert_eq!(second_replica, first_replica);
}

#[tokio::test]
async fn client_resumes_from_its_cursor_unless_the_server_restarted() {
    let (model, server) = start_with_model().await;
    let (session, _) = start_gated_run(&model, &server, "first").await;
    let (disconnected, mut replica) = subscribe_to_session(&server, &session).await;
    let resume = Resume { epoch: disconnected.epoch.clone(), after: replica.get_snapshot().state.seq };
    drop(disconnected);
    model.open_gate("first");
    let seq = server.wait_until_idle(&session).await["seq"].as_u64().unwrap();

    let mut client = SocketClient::connect_to_server(&server).await;
    client.open_session(&session, Some(resume.clone())).await;
    apply_events_until(&mut client, &mut replica, seq).await;

    let server = server.kill_and_restart().await;
    let mut client = SocketClient::connect_to_server(&server).await;
    client.open_session(&session, Some(resume)).await;
    let Some(ServerFrame::Snapshot { snapshot, .. }) = client.receive_frame().await else { panic!("no snapshot") };
    assert_eq!(*snapshot, *replica.get_snapshot());
}

#[tokio::test]
async fn idle_socket_receives_heartbeats() {
    let (_model, server) = start_with_model().await;
    assert_eq!(SocketClient::connect_to_server(&server).await.receive_frame().await, Some(ServerFrame::Heartbeat));
}

#[tokio::test]
async fn stalled_reader_does_not_block_the_run_and_receives_every_event() {
    let (model, server) = start_with_model().await;
    // Far more than the socket's buffers and the server's together.
    let chunks: Vec<String> = (0..300).map(|n| format!("{n} {}\n", "x".repeat(40_000))).collect();
    let flood = Pace { per_second: 300.try_into().unwrap(), chunks: chunks.clone(), count: 0, timestamped: false };
    model.add_replies("go", [vec![Step::Pace(flood)]]);
    let session = server.create_session().await;
    let (mut stalled, mut replica) = subscribe_to_session(&server, &session).await;
    let _stalled_stream = stream_events(&server, &session, 0).await;

    let mut reader = stream_events(&server, &session, 0)
        .await
        .filter(|envelope| std::future::ready(envelope.get_outcome().is_some()));
    server.send_command(&session, build_command("send", "go")).await;
    apply_events_until(&mut stalled, &mut replica, reader.next().await.unwrap().seq.0).await;
    assert!(
        matches!(&replica.get_snapshot().timeline.turns[0].rows[1], Row::Text(block) if block.text == chunks.concat())
    );
}

#[tokio::test]
async fn draft_of_a_blank_session_syncs_between_clients_and_persists_across_restart() {
    let (_model, server) = start_with_model().await;
    let session = server.create_session().await;
    let save_draft = async |client: &mut SocketClient, text: &str| {
        let change = DraftChange {
            tab: TabId(Uuid::new_v4()),
            version: 1,
            base: Content::default(),
            base_version: 0,
            kind: DraftKind::Typed,
            content: Content::from_text(text),
        };
        client.send_frame(&ClientFrame::Draft { session: session.parse_id(), change }).await;
        client
            .wait_for_frame(|frame| if let ServerFrame::DraftSaved { draft, .. } = frame { Some(draft) } else { None })
            .await
    };
    let wait_for_draft = async |client: &mut SocketClient, revision| {
        client
            .wait_for_frame(|frame| match frame {
                ServerFrame::Draft { draft, .. } if draft.revision == revision => Some(draft.content.text),
                _ => None,
            })
            .await
    };
    let mut first = subscribe_to_session(&server, &session).await.0;
    let mut second = subscribe_to_session(&server, &session).await.0;
    save_draft(&mut first, "from the desk").await.unwrap();
    assert_eq!(wait_for_draft(&mut second, 1).await, "from the desk");
    save_draft(&mut second, "from the phone").await.unwrap();
    assert_eq!(save_draft(&mut second, &"x".repeat(2 << 20)).await.unwrap_err().code, "too_long");

    let server = server.kill_and_restart().await;
    assert_eq!(
        wait_for_draft(&mut subscribe_to_session(&server, &session).await.0, 2).await,
        "from the desk\n\nfrom the phone"
    );
}

#[tokio::test]
async fn session_changes_are_broadcast_to_every_client() {
    let (_model, server) = start_with_model().await;
    let mut client = SocketClient::connect_to_server(&server).await;
    let session = server.create_session().await;
    let wait_for_listing = async |client: &mut SocketClient, unread| {
        client
            .wait_for_frame(|frame| match frame {
                ServerFrame::SessionChanged(info) if info.status.last_outcome.is_some() && info.unread == unread => {
                    Some(info)
                }
                _ => None,
            })
            .await
    };
    server.send_command(&session, build_command("send", "Fix the login test\nIt is flaky.")).await;
    assert_eq!(wait_for_listing(&mut client, true).await.title.as_deref(), Some("Fix the login test"));
    client.send_frame(&ClientFrame::Seen(session.parse_id())).await;
    assert_eq!(wait_for_listing(&mut client, false).await.id, session.parse_id());
}
