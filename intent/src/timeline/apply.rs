//! How each event changes a [`Timeline`].

use super::row::{PlacedSteer, Row, TextBlock, Timeline, Tool, ToolApproval, Turn};
use crate::{
    CallId, Event, EventEnvelope, MessageEnd, OpenRequest, Outcome, PermissionDecision, PermissionRequest, RequestId,
    RunEvent, RunId, RunOrigin, RunResult, Timestamp, ToolKind, ToolResult, ToolStatus, UserRequest, UserResponse,
    Work,
};

/// What an event changed in a turn. It lets a token update one row without re-rendering a list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TimelineChange {
    /// The run whose turn the event applied to, if that turn is loaded.
    pub run: Option<RunId>,
    /// A turn or a row was appended.
    pub appended: bool,
    /// The indices of the existing rows that changed.
    pub rows: Vec<usize>,
}

impl Timeline {
    pub fn from_events<'a>(envelopes: impl IntoIterator<Item = &'a EventEnvelope>) -> Self {
        let mut timeline = Self::default();
        for envelope in envelopes {
            timeline.apply(envelope);
        }
        timeline
    }

    pub fn apply(&mut self, envelope: &EventEnvelope) -> TimelineChange {
        let (run, event) = match &envelope.event {
            Event::Run(run, event) => (run, event),
            Event::BackgroundCallEnded(result) => return self.end_background_call(result),
            _ => return TimelineChange::default(),
        };
        if let RunEvent::Started(origin) = event {
            let parent =
                if let RunOrigin::Subagent(subagent) = origin { self.find_turn(subagent.parent) } else { None };
            // An ended parent may be in a page that is not loaded, so only an active one gives every reader one result.
            let parent_row_count = parent.filter(|turn| turn.get_result().is_none()).map(|turn| turn.rows.len());
            self.turns.push(Turn {
                run: *run,
                origin: origin.clone(),
                started: envelope.at,
                parent_row_count,
                rows: Vec::new(),
            });
        }
        let Some(turn) = self.find_turn_mut(*run) else { return TimelineChange::default() };
        let mut writer = RowWriter { rows: &mut turn.rows, change: TimelineChange::default() };
        writer.apply_event(event, envelope.at);
        TimelineChange { run: Some(*run), ..writer.change }
    }

    fn end_background_call(&mut self, result: &ToolResult) -> TimelineChange {
        for turn in self.turns.iter_mut().rev() {
            for (index, row) in turn.rows.iter_mut().enumerate().rev() {
                if let Row::Tool(tool) = row
                    && tool.is_backgrounded()
                    && tool.call.id == result.call
                {
                    tool.apply_job_result(result);
                    return TimelineChange { run: Some(turn.run), appended: false, rows: vec![index] };
                }
            }
        }
        TimelineChange::default()
    }
}

/// Modifies the rows of one turn, and records which ones changed.
struct RowWriter<'a> {
    rows: &'a mut Vec<Row>,
    change: TimelineChange,
}

impl RowWriter<'_> {
    fn apply_event(&mut self, event: &RunEvent, at: Timestamp) {
        match event {
            RunEvent::Started(RunOrigin::SideQuestion(message)) => {
                self.push_row(Row::User { message: message.clone(), fallback: None });
            }
            RunEvent::Started(_) => self.change.appended = true,
            RunEvent::TurnAccepted { message, fallback } => {
                self.push_row(Row::User { message: message.clone(), fallback: fallback.clone() });
            }
            &RunEvent::SteerPlaced { ref message, times, preempted } => {
                let steer = PlacedSteer { message: message.clone(), times, placed: at, preempted, applied: None };
                self.push_row(Row::Steer(steer));
            }
            RunEvent::SteerApplied(id) => {
                let is_steer = |row: &Row| row.get_message().is_some_and(|message| message.id == *id);
                if let Some(Row::Steer(steer)) = self.find_row_mut(is_steer) {
                    steer.applied = Some(at);
                }
            }
            RunEvent::SteerUnconfirmed { message, times, may_linger } => {
                self.push_row(Row::Unconfirmed { message: message.clone(), times: *times, may_linger: *may_linger });
            }
            RunEvent::RequestOpened(OpenRequest { id, body: UserRequest::Permission(permission) }) => {
                self.open_approval(*id, permission);
            }
            RunEvent::RequestOpened(request) => {
                self.push_row(Row::Request { request: request.clone(), response: None })
            }
            RunEvent::RequestClosed { request: id, response } => {
                match self.find_row_mut(|row| matches!(row, Row::Request { request, .. } if request.id == *id)) {
                    Some(Row::Request { response: recorded, .. }) => recorded.clone_from(response),
                    _ => self.close_approval(*id, response.as_ref()),
                }
            }
            RunEvent::Work(work) => self.apply_work(work),
            RunEvent::Ended(result) => self.end_turn(result, at),
            _ => {}
        }
    }

    fn apply_work(&mut self, work: &Work) {
        match work {
            Work::Text(text) => self.append_text(text, Row::Text),
            Work::Thinking(text) => self.append_text(text, Row::Thinking),
            Work::MessageEnded(end) => self.close_message(*end),
            Work::ToolCalled(call) => match self.find_running_tool(&call.id) {
                Some(tool) => tool.call.clone_from(call),
                None => {
                    let tool = Tool {
                        call: call.clone(),
                        status: None,
                        output: String::new(),
                        diffs: Vec::new(),
                        approval: None,
                    };
                    self.push_row(Row::Tool(tool));
                }
            },
            Work::ToolOutput { call, text } => {
                if let Some(tool) = self.find_running_tool(call) {
                    tool.output.push_str(text);
                }
            }
            Work::ToolEnded(result) => {
                if let Some(tool) = self.find_running_tool(&result.call) {
                    tool.apply_result(result);
                }
            }
            Work::Plan(steps) => match self.find_row_mut(|row| matches!(row, Row::Plan(_))) {
                Some(plan) => *plan = Row::Plan(steps.clone()),
                None => self.push_row(Row::Plan(steps.clone())),
            },
            Work::Notice(notice) => self.push_row(Row::Notice(notice.clone())),
            Work::RuntimeRecord(_) => {}
        }
    }

    /// A request without a call id belongs to the running call that has its target or, failing that, to the only running
    /// call, unless that one may be a subagent that asks on behalf of its own calls.
    fn open_approval(&mut self, request: RequestId, permission: &PermissionRequest) {
        let running_count = self.rows.iter().filter(|row| matches!(row, Row::Tool(Tool { status: None, .. }))).count();
        let is_requester = |row: &Row| {
            let Row::Tool(Tool { call, status: None, output, approval, .. }) = row else { return false };
            if let Some(id) = &permission.call {
                return call.id == *id;
            }
            let is_only_candidate =
                running_count == 1 && (call.kind != ToolKind::Other || permission.detail.contains(&call.name));
            output.is_empty()
                && !approval.is_some_and(ToolApproval::is_unanswered)
                && (is_only_candidate || call.title == permission.detail)
        };
        if let Some(Row::Tool(tool)) = self.find_row_mut(is_requester) {
            tool.approval = Some(ToolApproval { request, is_allowed: None, is_withdrawn: false });
        }
    }

    fn close_approval(&mut self, request: RequestId, response: Option<&UserResponse>) {
        let is_requester = |row: &Row| matches!(row, Row::Tool(Tool { approval: Some(open), status: None, .. }) if open.request == request);
        if let Some(Row::Tool(Tool { approval: Some(approval), .. })) = self.find_row_mut(is_requester) {
            approval.is_allowed =
                response.map(|response| *response != UserResponse::Permission(PermissionDecision::Deny));
            approval.is_withdrawn = response.is_none();
        }
    }

    /// Extends the last row if it is open and has the kind that `build_row` makes. Otherwise appends a row.
    fn append_text(&mut self, text: &str, build_row: fn(TextBlock) -> Row) {
        let new_row = build_row(TextBlock { text: text.to_owned(), end: None });
        match (self.rows.last_mut(), &new_row) {
            (Some(Row::Text(last)), Row::Text(_)) | (Some(Row::Thinking(last)), Row::Thinking(_))
                if last.end.is_none() =>
            {
                last.text.push_str(text);
                self.change.rows.push(self.rows.len() - 1);
            }
            _ => {
                self.rows.push(new_row);
                self.change.appended = true;
            }
        }
    }

    fn close_message(&mut self, end: MessageEnd) {
        for (index, row) in self.rows.iter_mut().enumerate().rev() {
            match row {
                Row::Text(block) | Row::Thinking(block) if block.end.is_none() => block.end = Some(end),
                _ => break,
            }
            self.change.rows.push(index);
        }
    }

    fn end_turn(&mut self, result: &RunResult, at: Timestamp) {
        if result.outcome != Outcome::Completed {
            self.close_message(MessageEnd::Cut);
        }
        for (index, row) in self.rows.iter_mut().enumerate() {
            if let Row::Tool(Tool { status: status @ None, approval, output, .. }) = row {
                // A call that has output had started before it made its request.
                let is_unanswered = output.is_empty() && approval.is_some_and(ToolApproval::is_unanswered);
                *status = Some(if is_unanswered { ToolStatus::Skipped } else { ToolStatus::Unfinished });
                self.change.rows.push(index);
            }
        }
        self.push_row(Row::End { result: result.clone(), at });
    }

    fn push_row(&mut self, row: Row) {
        self.close_message(MessageEnd::Whole);
        self.rows.push(row);
        self.change.appended = true;
    }

    fn find_running_tool(&mut self, id: &CallId) -> Option<&mut Tool> {
        match self.find_row_mut(|row| matches!(row, Row::Tool(Tool { call, status: None, .. }) if call.id == *id))? {
            Row::Tool(tool) => Some(tool),
            _ => None,
        }
    }

    /// Finds the newest row that satisfies `predicate`, and records it as changed.
    fn find_row_mut(&mut self, predicate: impl FnMut(&Row) -> bool) -> Option<&mut Row> {
        let index = self.rows.iter().rposition(predicate)?;
        self.change.rows.push(index);
        self.rows.get_mut(index)
    }
}
