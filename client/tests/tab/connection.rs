//! Reconnecting, and resuming the event stream.

use client::{ConnectionStatus, MemoryStorage, Output, ProbeResult, Timer};
use intent::{Draft, Event, EventEnvelope, RunEvent, RunId, Seq, Timestamp, Work};
use protocol::{ClientFrame, HEARTBEAT_MILLIS, ServerFrame};

use crate::support::{OTHER_SESSION, SESSION, Tab};

fn create_tab() -> Tab {
    Tab::new_online(&MemoryStorage::default(), &Draft::default())
}

fn take_status(tab: &mut Tab) -> Option<ConnectionStatus> {
    tab.take_outputs(|output| if let Output::StatusChanged(status) = output { Some(*status) } else { None }).pop()
}

fn take_resume_points(tab: &mut Tab) -> Vec<u64> {
    tab.take_outputs(|output| match output {
        Output::SendFrame(ClientFrame::Open { resume, .. }) => Some(resume.as_ref()?.after.0),
        _ => None,
    })
}

fn receive_events(tab: &mut Tab, seqs: &[u64]) -> Vec<u64> {
    let build_envelope = |&seq| EventEnvelope { seq: Seq(seq), at: Timestamp(0), event: Event::QueueResumed };
    tab.receive_frame(ServerFrame::Events { session: SESSION, events: seqs.iter().map(build_envelope).collect() });
    let batches = tab.take_outputs(|output| match output {
        Output::EventsReceived { events, .. } => Some(events.clone()),
        _ => None,
    });
    batches.into_iter().flatten().map(|envelope| envelope.seq.0).collect()
}

#[test]
fn socket_times_out_after_three_missed_heartbeats_in_either_clock_direction() {
    let has_timed_out = |frame_at: u64, checked_at: u64| {
        let mut tab = create_tab();
        tab.now = Timestamp(frame_at * HEARTBEAT_MILLIS);
        tab.receive_frame(ServerFrame::Heartbeat);
        tab.client.handle_timer(Timer::CheckHeartbeat, Timestamp(checked_at * HEARTBEAT_MILLIS));
        take_status(&mut tab) == Some(ConnectionStatus::Reconnecting)
    };
    assert!(!has_timed_out(0, 2));
    assert!(has_timed_out(0, 3));
    assert!(has_timed_out(3, 0));
}

#[test]
fn backoff_doubles_up_to_a_limit_and_resets_after_hello() {
    let mut tab = create_tab();
    for _ in 0..7 {
        tab.client.handle_socket_closed();
        tab.client.handle_timer(Timer::Reconnect, tab.now);
    }
    tab.receive_hello();
    tab.client.handle_socket_closed();
    let delays = tab.take_outputs(|output| match output {
        Output::StartTimer { timer: Timer::Reconnect, delay_millis } => Some(*delay_millis),
        _ => None,
    });
    assert_eq!(delays, [100, 200, 400, 800, 1600, 3000, 3000, 100]);
}

#[test]
fn two_successful_probes_report_a_refused_socket() {
    let mut tab = create_tab();
    tab.client.handle_socket_closed();
    let statuses = [ProbeResult::Succeeded, ProbeResult::Succeeded, ProbeResult::Failed].map(|result| {
        tab.client.handle_probe_result(result);
        take_status(&mut tab).unwrap()
    });
    use ConnectionStatus::{Reconnecting, SocketRefused};
    assert_eq!(statuses, [Reconnecting, SocketRefused, Reconnecting]);
}

#[test]
fn logout_cancels_reconnection() {
    let mut tab = create_tab();
    tab.client.handle_socket_closed();
    tab.client.handle_probe_result(ProbeResult::Unauthorized);
    tab.client.handle_timer(Timer::Reconnect, tab.now);
    assert_eq!(take_status(&mut tab), Some(ConnectionStatus::LoggedOut));
    assert_eq!(tab.take_outputs(|output| (*output == Output::OpenSocket).then_some(())).len(), 1);
}

#[test]
fn stream_skips_duplicates_and_resumes_after_a_gap_or_a_reconnect() {
    let mut tab = create_tab();
    assert_eq!(receive_events(&mut tab, &[1, 2]), [1, 2]);
    assert_eq!(receive_events(&mut tab, &[2, 3]), [3]);
    assert_eq!(take_resume_points(&mut tab), [0]);
    assert!(receive_events(&mut tab, &[5]).is_empty());
    assert_eq!(receive_events(&mut tab, &[4, 5]), [4, 5]);
    tab.reopen_socket();
    assert_eq!(take_resume_points(&mut tab), [3, 5]);
}

#[test]
fn event_batches_round_trip_and_tokens_are_sent_as_one_string() {
    let build_token = |run, text: &str| Event::Run(RunId(run), RunEvent::Work(Work::Text(text.to_owned())));
    let tokens = ["é", "", "数据 ", "\"x"].map(|text| build_token(SESSION.0, text)).to_vec();
    let two_runs = vec![build_token(SESSION.0, "a"), build_token(OTHER_SESSION.0, "b")];
    let mixed = vec![build_token(SESSION.0, "a"), Event::QueueResumed];
    for (events, is_joined) in [(tokens, true), (two_runs, false), (mixed, false), (Vec::new(), false)] {
        let events = (7..).zip(events).map(|(seq, event)| EventEnvelope { seq: Seq(seq), at: Timestamp(1), event });
        let frame = ServerFrame::Events { session: SESSION, events: events.collect() };
        let json = serde_json::to_string(&frame).unwrap();
        assert_eq!(serde_json::from_str::<ServerFrame>(&json).unwrap(), frame);
        assert_eq!(json.contains("é数据 "), is_joined, "{json}");
    }
}
