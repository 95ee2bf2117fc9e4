//! The redaction step that every event of every runtime passes before its session receives it.

use intent::{
    CallId, Diff, GrantOffer, Input, MessageEnd, Notice, Outcome, PermissionRequest, Reason, RunId, RunResult,
    RuntimeEvent, ToolCall, ToolResult, ToolStatus, UserRequest, Work,
};
use serde_json::json;

use super::stream::StreamBuffer;
use crate::Redactor;

#[derive(Default)]
pub struct EventRedactor {
    redactor: Redactor,
    /// The streams that have not ended.
    streams: Vec<Stream>,
}

struct Stream {
    run: RunId,
    kind: StreamKind,
    buffer: StreamBuffer,
}

#[derive(PartialEq)]
enum StreamKind {
    Text,
    Thinking,
    ToolOutput(CallId),
}

impl EventRedactor {
    pub fn new(redactor: Redactor) -> Self {
        Self { redactor, streams: Vec::new() }
    }

    /// Withholds the end of a delta that could be the start of a secret, until its stream continues or ends.
    pub fn redact_inputs(&mut self, inputs: Vec<Input>) -> Vec<Input> {
        let mut output = Vec::with_capacity(inputs.len());
        for input in inputs {
            for Stream { run, kind, buffer } in self.streams.extract_if(.., |stream| stream.is_ended_by(&input)) {
                output.extend(kind.build_delta(run, buffer.into_remainder(&self.redactor, is_interruption(&input))));
            }
            output.extend(self.redact_input(input));
        }
        output
    }

    pub fn has_word_suffixes(&self) -> bool {
        self.streams.iter().any(|stream| stream.buffer.has_word_suffix())
    }

    /// Returns deltas with the withheld characters that complete a word, for streams that have paused.
    pub fn release_word_suffixes(&mut self) -> Vec<Input> {
        let streams = self.streams.iter_mut();
        streams.filter_map(|stream| stream.kind.build_delta(stream.run, stream.buffer.release_word_suffix())).collect()
    }

    fn redact_input(&mut self, mut input: Input) -> Option<Input> {
        match &mut input {
            Input::Runtime(run, RuntimeEvent::Work(Work::Text(text))) => {
                return self.redact_delta(*run, StreamKind::Text, text);
            }
            Input::Runtime(run, RuntimeEvent::Work(Work::Thinking(text))) => {
                return self.redact_delta(*run, StreamKind::Thinking, text);
            }
            Input::Runtime(run, RuntimeEvent::Work(Work::ToolOutput { call, text })) => {
                return self.redact_delta(*run, StreamKind::ToolOutput(call.clone()), text);
            }
            Input::Runtime(_, event) => {
                self.withdraw_secret_grant(event);
                for text in list_event_texts(event) {
                    self.redactor.redact_in_place(text);
                }
            }
            Input::RuntimeDied(cause) | Input::RuntimeRefused(cause) => self.redactor.redact_in_place(cause),
            Input::Command(_) | Input::Session(_) | Input::ServerRestarted | Input::StopTimedOut(_) => {}
        }
        Some(input)
    }

    fn redact_delta(&mut self, run: RunId, kind: StreamKind, chunk: &str) -> Option<Input> {
        let index = self.streams.iter().position(|stream| stream.run == run && stream.kind == kind);
        let mut buffer = index.map_or_default(|index| self.streams.remove(index).buffer);
        let delta = kind.build_delta(run, buffer.push_chunk(&self.redactor, chunk));
        self.streams.push(Stream { run, kind, buffer });
        delta
    }

    /// A redacted grant would also cover other operations, so one that contains a secret is not offered.
    fn withdraw_secret_grant(&self, event: &mut RuntimeEvent) {
        if let RuntimeEvent::RequestOpened(request) = event
            && let UserRequest::Permission(permission) = &mut request.body
            && self.redactor.contains_secret(&json!(permission.grant).to_string())
        {
            permission.grant = GrantOffer::None;
        }
    }
}

impl Stream {
    fn is_ended_by(&self, input: &Input) -> bool {
        let Input::Runtime(run, event) = input else { return !matches!(input, Input::Session(_)) };
        *run == self.run
            && match (&self.kind, event) {
                (_, RuntimeEvent::Ended(_) | RuntimeEvent::EndedUnconfirmed(_) | RuntimeEvent::Continued { .. }) => {
                    true
                }
                (StreamKind::ToolOutput(call), RuntimeEvent::Work(Work::ToolEnded(result))) => *call == result.call,
                (StreamKind::ToolOutput(_), _)
                | (StreamKind::Text, RuntimeEvent::Work(Work::Text(_)))
                | (StreamKind::Thinking, RuntimeEvent::Work(Work::Thinking(_)))
                | (_, RuntimeEvent::Work(Work::ToolOutput { .. } | Work::ToolEnded(_))) => false,
                (
                    _,
                    RuntimeEvent::Work(_)
                    | RuntimeEvent::SteerPlaced(_)
                    | RuntimeEvent::SteerPlacedByPreemption(_)
                    | RuntimeEvent::RequestOpened(_),
                ) => true,
                _ => false,
            }
    }
}

impl StreamKind {
    /// Returns `None` if `text` is empty.
    fn build_delta(&self, run: RunId, text: String) -> Option<Input> {
        let work = match self {
            _ if text.is_empty() => return None,
            Self::Text => Work::Text(text),
            Self::Thinking => Work::Thinking(text),
            Self::ToolOutput(call) => Work::ToolOutput { call: call.clone(), text },
        };
        Some(Input::Runtime(run, RuntimeEvent::Work(work)))
    }
}

/// Whether `input` can end a stream at an arbitrary position.
fn is_interruption(input: &Input) -> bool {
    match input {
        Input::Runtime(_, RuntimeEvent::Work(Work::MessageEnded(end))) => *end != MessageEnd::Whole,
        Input::Runtime(_, RuntimeEvent::Work(Work::ToolEnded(result))) => result.status == ToolStatus::Unfinished,
        Input::Runtime(_, RuntimeEvent::Ended(result) | RuntimeEvent::EndedUnconfirmed(result)) => {
            result.outcome != Outcome::Completed
        }
        Input::Runtime(..) => false,
        _ => true,
    }
}

/// Omits identifiers, which must reach the runtime again unchanged.
fn list_event_texts(event: &mut RuntimeEvent) -> Vec<&mut String> {
    match event {
        RuntimeEvent::Work(work) => list_work_texts(work),
        RuntimeEvent::RequestOpened(request) => list_request_texts(&mut request.body),
        RuntimeEvent::SubagentStarted(subagent) => vec![&mut subagent.name],
        RuntimeEvent::JobStarted(job) => vec![&mut job.title],
        RuntimeEvent::DeferSteers(text)
        | RuntimeEvent::SteerRejected(_, Reason::Refused(text) | Reason::CannotSteer(text)) => vec![text],
        RuntimeEvent::Ended(RunResult { detail, .. })
        | RuntimeEvent::EndedUnconfirmed(RunResult { detail, .. })
        | RuntimeEvent::Continued { result: RunResult { detail, .. }, .. } => detail.iter_mut().collect(),
        RuntimeEvent::BackgroundCallEnded(result) => list_result_texts(result),
        RuntimeEvent::Ready(_)
        | RuntimeEvent::CallReady(_)
        | RuntimeEvent::Accepted
        | RuntimeEvent::AgentTurnStarted
        | RuntimeEvent::Usage(_)
        | RuntimeEvent::ResumeToken(_)
        | RuntimeEvent::SteerDelivered(_)
        | RuntimeEvent::SteerPlaced(_)
        | RuntimeEvent::SteerPlacedByPreemption(_)
        | RuntimeEvent::ResponseUnused { .. }
        | RuntimeEvent::SteerRejected(..)
        | RuntimeEvent::AllowSteers
        | RuntimeEvent::RequestWithdrawn(_)
        | RuntimeEvent::JobEnded(_) => Vec::new(),
    }
}

/// `work` must hold whole texts, because a secret that is split over two deltas is not recognized.
pub fn redact_work(redactor: &Redactor, work: &mut Work) {
    for text in list_work_texts(work) {
        redactor.redact_in_place(text);
    }
}

fn list_work_texts(work: &mut Work) -> Vec<&mut String> {
    match work {
        Work::Text(text)
        | Work::Thinking(text)
        | Work::ToolOutput { text, .. }
        | Work::Notice(Notice { text, .. })
        | Work::RuntimeRecord(text) => vec![text],
        Work::ToolCalled(ToolCall { name, title, input, .. }) => vec![name, title, input],
        Work::ToolEnded(result) => list_result_texts(result),
        Work::Plan(steps) => steps.iter_mut().map(|step| &mut step.text).collect(),
        Work::MessageEnded(_) => Vec::new(),
    }
}

fn list_result_texts(ToolResult { output, diffs, .. }: &mut ToolResult) -> Vec<&mut String> {
    list_diff_texts(diffs).chain(output).collect()
}

fn list_request_texts(request: &mut UserRequest) -> Vec<&mut String> {
    match request {
        UserRequest::Permission(PermissionRequest { title, detail, diffs, .. }) => {
            list_diff_texts(diffs).chain([title, detail]).collect()
        }
        UserRequest::Questions(questions) => {
            let mut texts = Vec::new();
            for question in questions {
                texts.push(&mut question.text);
                texts.extend(
                    question.choices.iter_mut().flat_map(|choice| [&mut choice.label, &mut choice.description]),
                );
            }
            texts
        }
        UserRequest::Plan(plan) => vec![plan],
    }
}

fn list_diff_texts(diffs: &mut [Diff]) -> impl Iterator<Item = &mut String> {
    diffs.iter_mut().flat_map(|Diff { path, patch }| [path, patch])
}

#[cfg(test)]
mod tests {
    use intent::MessageId;
    use uuid::Uuid;

    use super::*;
    use crate::settings::Secret;

    const RUN: RunId = RunId(Uuid::nil());
    const KEY: &str = "sk-0123456789abcdefghij";

    fn build_redactor() -> EventRedactor {
        EventRedactor::new(Redactor::from_iter([Secret::new(KEY)]))
    }

    fn build_work(work: Work) -> Input {
        Input::Runtime(RUN, RuntimeEvent::Work(work))
    }

    fn build_text(text: &str) -> Input {
        build_work(Work::Text(text.to_owned()))
    }

    #[test]
    fn key_is_redacted_at_every_split_of_every_stream() {
        for kind in [StreamKind::Text, StreamKind::Thinking, StreamKind::ToolOutput(CallId("call".into()))] {
            let delivered = Input::Runtime(RUN, RuntimeEvent::SteerDelivered(MessageId(Uuid::nil())));
            let build_delta = |text: &str| kind.build_delta(RUN, text.to_owned()).unwrap();
            for split in 1..KEY.len() {
                let inputs = vec![build_delta(&KEY[..split]), delivered.clone(), build_delta(&KEY[split..])];
                assert_eq!(build_redactor().redact_inputs(inputs), [delivered.clone(), build_delta("<secret>")]);
            }
        }
    }

    #[test]
    fn withheld_text_precedes_the_end_of_its_message() {
        let ended = build_work(Work::MessageEnded(MessageEnd::Cut));
        for (withheld, expected) in [("sk", "sk"), (&KEY[..5], "<secret>"), (&KEY[..20], "<secret>")] {
            let output = build_redactor().redact_inputs(vec![build_text(&format!("a{withheld}")), ended.clone()]);
            assert_eq!(output, [build_text("a"), build_text(expected), ended.clone()]);
        }
    }

    #[test]
    fn paused_stream_releases_no_part_of_a_secret() {
        for context in ["", "The key is ", "KEY=", "`", "密钥", "Bearer%20", "line\\n", "\u{1b}[1;32m"] {
            for split in 1..KEY.len() {
                let mut redactor = build_redactor();
                redactor.redact_inputs(vec![build_text(context), build_text(&KEY[..split])]);
                assert_eq!(redactor.release_word_suffixes(), [], "{context} {split}");
                assert_eq!(redactor.redact_inputs(vec![build_text(&KEY[split..])]), [build_text("<secret>")]);
            }
        }
    }

    #[test]
    fn paused_stream_releases_only_the_suffix_of_a_word() {
        let mut redactor = build_redactor();
        assert_eq!(redactor.redact_inputs(vec![build_text("ask")]), [build_text("a")]);
        assert_eq!(redactor.release_word_suffixes(), [build_text("sk")]);
        assert_eq!(redactor.redact_inputs(vec![build_text(&KEY[2..9])]), []);
        assert_eq!(redactor.release_word_suffixes(), []);
        assert_eq!(redactor.redact_inputs(vec![build_text(&KEY[9..])]), [build_text("<secret>")]);
    }
}
