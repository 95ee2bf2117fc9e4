//! The response of `GET /api/sessions/{id}`: a whole session.

use intent::{
    Attachment, CommandId, Diff, Hold, Job, Message, MessageEnd, MessageId, Mode, Outcome, PlanStep, Question,
    QueuedMessage, RequestId, Row, Run, RunId, Seq, SessionState, Steer, SteerState, Timeline, ToolStatus, Turn, Usage,
    UsageLimit, UserRequest,
    view::{Exchange, Receipt, RowState, RunState},
};
use serde::Serialize;
use serde_with::As;

use super::values::{
    ApiAgentInfo, ApiApproval, ApiAttachment, ApiDiff, ApiHold, ApiJob, ApiMessageEnd, ApiMode, ApiOutcome,
    ApiPlanStep, ApiQuestion, ApiRowState, ApiRunState, ApiToolStatus, ApiUsage, ApiUsageLimit,
};

#[derive(Serialize)]
pub struct SessionView<'a> {
    seq: Seq,
    run: Option<RunView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    background_runs: Vec<RunView>,
    #[serde(with = "As::<Option<ApiHold>>")]
    hold: Option<Hold>,
    approval: Option<ApiApproval<'a>>,
    questions: Vec<QuestionsView<'a>>,
    plans: Vec<PlanView<'a>>,
    #[serde(with = "ApiMode")]
    mode: Mode,
    #[serde(flatten)]
    agent: ApiAgentInfo<'a>,
    #[serde(with = "As::<&[ApiUsageLimit]>")]
    usage_limits: &'a [UsageLimit],
    queue: Vec<MessageView<'a>>,
    pending: Vec<MessageView<'a>>,
    returned: Vec<MessageView<'a>>,
    timeline: Vec<RowView<'a>>,
    #[serde(with = "As::<&[ApiJob]>")]
    jobs: &'a [Job],
    #[serde(with = "ApiUsage")]
    usage: Usage,
}

#[derive(Serialize)]
struct RunView {
    id: RunId,
    #[serde(with = "ApiRunState")]
    state: RunState,
}

#[derive(Serialize)]
struct QuestionsView<'a> {
    id: RequestId,
    run: RunId,
    #[serde(with = "As::<&[ApiQuestion]>")]
    questions: &'a [Question],
}

#[derive(Serialize)]
struct PlanView<'a> {
    id: RequestId,
    run: RunId,
    text: &'a str,
}

/// A message that is not in the timeline.
#[derive(Serialize)]
struct MessageView<'a> {
    id: MessageId,
    text: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty", with = "As::<&[ApiAttachment]>")]
    attachments: &'a [Attachment],
    #[serde(skip_serializing_if = "Option::is_none", with = "As::<Option<ApiRowState>>")]
    state: Option<RowState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    receipt: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    edit: Option<CommandId>,
}

#[derive(Serialize)]
struct RowView<'a> {
    id: String,
    run: RunId,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    #[serde(flatten)]
    details: Option<RowDetails<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum RowDetails<'a> {
    Message {
        #[serde(skip_serializing_if = "<[_]>::is_empty", with = "As::<&[ApiAttachment]>")]
        attachments: &'a [Attachment],
        #[serde(skip_serializing_if = "Option::is_none")]
        receipt: Option<&'static str>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        preempted: bool,
    },
    Text {
        r#final: bool,
        #[serde(with = "As::<Option<ApiMessageEnd>>")]
        end: Option<MessageEnd>,
    },
    Tool {
        name: &'a str,
        #[serde(with = "As::<Option<ApiToolStatus>>")]
        status: Option<ToolStatus>,
        output: &'a str,
        #[serde(with = "As::<&[ApiDiff]>")]
        diffs: &'a [Diff],
    },
    Plan {
        #[serde(with = "As::<&[ApiPlanStep]>")]
        steps: &'a [PlanStep],
    },
    Request {
        exchanges: Vec<ExchangeView<'a>>,
    },
    End {
        #[serde(with = "ApiOutcome")]
        outcome: Outcome,
    },
}

#[derive(Serialize)]
struct ExchangeView<'a> {
    prompt: &'a str,
    response: Option<String>,
}

impl<'a> SessionView<'a> {
    pub fn new(state: &'a SessionState, timeline: &'a Timeline, default_mode: Mode) -> Self {
        let run = state.run.as_ref();
        let sending = run.and_then(Run::get_pending_turn).map(|row| build_queue_view(state, row, RowState::Sending));
        let waiting = state.queue.iter().map(|row| build_queue_view(state, row, RowState::Waiting));
        let returned = state
            .returned
            .iter()
            .map(|row| MessageView { reason: Some(row.reason.to_string()), ..build_message_view(state, &row.message) });
        let (mut questions, mut plans) = (Vec::new(), Vec::new());
        for (run, request) in state.iter_open_requests() {
            match &request.body {
                UserRequest::Questions(list) => questions.push(QuestionsView { id: request.id, run, questions: list }),
                UserRequest::Plan(text) => plans.push(PlanView { id: request.id, run, text }),
                UserRequest::Permission(_) => {}
            }
        }
        Self {
            seq: state.seq,
            run: run.map(|run| RunView { id: run.id, state: run.get_state() }),
            background_runs: state
                .background_runs
                .iter()
                .map(|run| RunView { id: run.id, state: run.get_state() })
                .collect(),
            hold: state.hold,
            approval: state.find_open_permission().map(|(_, id, permission)| ApiApproval::new(id, permission)),
            mode: state.resolve_mode(default_mode),
            agent: ApiAgentInfo::new(&state.agent, state.get_resume_command()),
            usage_limits: &state.usage_limits,
            questions,
            plans,
            queue: sending.into_iter().chain(waiting).collect(),
            pending: run.iter().flat_map(|run| &run.steers).map(|steer| build_steer_view(state, steer)).collect(),
            returned: returned.collect(),
            timeline: timeline.turns.iter().flat_map(build_row_views).collect(),
            jobs: &state.jobs,
            usage: state.usage,
        }
    }
}

fn build_message_view<'a>(state: &SessionState, message: &'a Message) -> MessageView<'a> {
    MessageView {
        id: message.id,
        text: &message.content.text,
        attachments: &message.content.attachments,
        state: None,
        source: None,
        receipt: None,
        reason: None,
        edit: state.find_edit_id(message.id),
    }
}

fn build_queue_view<'a>(state: &SessionState, row: &'a QueuedMessage, row_state: RowState) -> MessageView<'a> {
    let view = build_message_view(state, &row.message);
    MessageView {
        state: Some(if view.edit.is_some() { RowState::Editing } else { row_state }),
        source: Some(if row.fallback.is_some() { "steer" } else { "user" }),
        reason: row.fallback.as_ref().map(|fallback| fallback.reason.to_string()),
        ..view
    }
}

fn build_steer_view<'a>(state: &SessionState, steer: &'a Steer) -> MessageView<'a> {
    let receipt = if let SteerState::Delivered(_) = steer.state { Receipt::Delivered } else { Receipt::Sending };
    MessageView { receipt: Some(receipt.get_name()), ..build_message_view(state, &steer.message) }
}

fn build_row_views(turn: &Turn) -> impl Iterator<Item = RowView<'_>> {
    let answer_index = turn.find_answer_index();
    turn.rows.iter().enumerate().map(move |(index, row)| {
        let id = row.get_message().map_or_else(|| format!("{}.{index}", turn.run), |message| message.id.to_string());
        let details = build_row_details(row, answer_index == Some(index));
        RowView { id, run: turn.run, kind: row.get_kind_name(), text: get_row_text(row), details }
    })
}

fn get_row_text(row: &Row) -> Option<&str> {
    match row {
        Row::Text(block) | Row::Thinking(block) => Some(&block.text),
        Row::Tool(tool) => Some(&tool.call.title),
        Row::Request { request, .. } => Some(request.list_exchanges(None).first()?.prompt),
        Row::Notice(notice) => Some(&notice.text),
        Row::End { result, .. } => result.detail.as_deref(),
        _ => Some(&row.get_message()?.content.text),
    }
}

fn build_row_details(row: &Row, is_answer: bool) -> Option<RowDetails<'_>> {
    Some(match row {
        Row::Text(block) | Row::Thinking(block) => RowDetails::Text { r#final: is_answer, end: block.end },
        Row::Tool(tool) => {
            RowDetails::Tool { name: &tool.call.name, status: tool.status, output: &tool.output, diffs: &tool.diffs }
        }
        Row::Plan(steps) => RowDetails::Plan { steps },
        Row::Request { request, response } => {
            let exchanges = request.list_exchanges(response.as_ref()).into_iter();
            RowDetails::Request {
                exchanges: exchanges.map(|Exchange { prompt, response }| ExchangeView { prompt, response }).collect(),
            }
        }
        Row::End { result, .. } => RowDetails::End { outcome: result.outcome },
        _ => RowDetails::Message {
            attachments: &row.get_message()?.content.attachments,
            receipt: row.get_receipt().map(Receipt::get_name),
            preempted: matches!(row, Row::Steer(steer) if steer.preempted),
        },
    })
}
