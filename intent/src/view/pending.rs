//! What is rendered below the timeline: messages that are not yet in the conversation, and a permission request.

use super::{
    composer::SubmitMode,
    predicted::PredictedState,
    receipt::{Receipt, ReceiptStep, WaitReason},
    strip::EditControls,
};
use crate::{
    Action, Grant, GrantOffer, GrantScope, Message, PermissionRequest, RequestId, Run, Steer, SteerState, Steering,
    UserRequest,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PendingRow {
    pub message: Message,
    /// False for a turn's message that was sent while the session was idle.
    pub is_steer: bool,
    pub receipt: Receipt,
    pub waits_for: Option<WaitReason>,
    pub steps: Vec<ReceiptStep>,
    pub stop_and_send: Option<Action>,
    pub controls: EditControls,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApprovalCard {
    pub request: RequestId,
    pub permission: PermissionRequest,
    /// The name of the subagent that asks.
    pub subagent: Option<String>,
    pub allow: Action,
    pub allow_for_session: Option<Action>,
    pub allow_for_project: Option<Action>,
    pub remember_label: &'static str,
    /// What `allow_for_session` and `allow_for_project` cover.
    pub session_scope: String,
    pub deny: Action,
    /// How guidance that is typed into the card is sent, ahead of `deny`.
    pub guidance_mode: SubmitMode,
    /// The request defers a steer, so the deny button reads "Deny and send my guidance".
    pub has_pending_steer: bool,
}

impl PredictedState {
    pub fn build_pending_rows(&self) -> Vec<PendingRow> {
        let Some(run) = &self.state.run else { return Vec::new() };
        let turn = run.get_pending_turn().filter(|_| run.direct).map(|turn| {
            let wait = if run.stopping { WaitReason::Stop } else { WaitReason::Start };
            self.build_pending_row(&turn.message, Receipt::Sending, Some(wait), Vec::new())
        });
        turn.into_iter().chain(run.steers.iter().map(|steer| self.build_pending_steer(run, steer))).collect()
    }

    /// The card for the first open permission request.
    pub fn build_approval_card(&self) -> Option<ApprovalCard> {
        let (run, request, permission) = self.state.find_open_permission()?;
        let build_action = |allow, remember| Action::Approve { request, allow, remember, scope: GrantScope::Session };
        let allow_for_project = Action::Approve { request, allow: true, remember: true, scope: GrantScope::Project };
        let mut steers = self.state.find_foreground_run(run).into_iter().flat_map(|run| &run.steers);
        Some(ApprovalCard {
            request,
            permission: permission.clone(),
            subagent: self.find_subagent_name(run),
            allow: build_action(true, false),
            allow_for_session: (permission.grant != GrantOffer::None).then(|| build_action(true, true)),
            allow_for_project: permission.grant.has_project_scope().then_some(allow_for_project),
            remember_label: match permission.grant {
                GrantOffer::Session(_) | GrantOffer::Script(_) | GrantOffer::None => "Allow for this session",
                GrantOffer::RuntimeManaged(_) => "Allow and remember",
            },
            session_scope: match &permission.grant {
                GrantOffer::Session(Grant::Command(_)) => "this exact command",
                GrantOffer::Session(Grant::FileWrite(_)) => "any change to this file",
                GrantOffer::Session(Grant::FileRead(_)) => "any read of this file",
                GrantOffer::Session(Grant::McpCall(_)) => "this exact call",
                GrantOffer::RuntimeManaged(label) => label,
                GrantOffer::Script(offer) => &offer.label,
                GrantOffer::Session(Grant::CommandPrefix(_) | Grant::UnsandboxedPrefix(_)) | GrantOffer::None => "",
            }
            .to_owned(),
            deny: build_action(false, false),
            guidance_mode: self.state.run.as_ref().map_or(SubmitMode::Send, |run| SubmitMode::Steer(run.id)),
            has_pending_steer: steers.any(|steer| !matches!(steer.state, SteerState::Rejected(_))),
        })
    }

    fn build_pending_steer(&self, run: &Run, steer: &Steer) -> PendingRow {
        let message = steer.message.id;
        let mut steps = vec![ReceiptStep::new_stored(steer.stored_at)];
        let mut receipt = Receipt::Sending;
        if let SteerState::Delivered(at) = steer.state {
            steps.push(ReceiptStep::new_delivered(at));
            receipt = Receipt::Delivered;
        }
        let controls = if steer.is_dispatched() { EditControls::default() } else { self.build_edit_controls(message) };
        PendingRow {
            is_steer: true,
            stop_and_send: controls.edit.as_ref().map(|_| Action::StopAndSend { message, run: run.id }),
            controls,
            ..self.build_pending_row(&steer.message, receipt, self.get_wait_reason(run, steer), steps)
        }
    }

    fn build_pending_row(
        &self,
        message: &Message,
        receipt: Receipt,
        wait: Option<WaitReason>,
        steps: Vec<ReceiptStep>,
    ) -> PendingRow {
        let (receipt, waits_for, steps) = match self.is_unsent(message.id) {
            true => (Receipt::NotSentYet, Some(WaitReason::Connection), Vec::new()),
            false => (receipt, wait, steps),
        };
        let (message, controls) = (message.clone(), EditControls::default());
        PendingRow { message, is_steer: false, receipt, waits_for, steps, stop_and_send: None, controls }
    }

    fn get_wait_reason(&self, run: &Run, steer: &Steer) -> Option<WaitReason> {
        let capabilities = self.state.capabilities.as_ref();
        let gives_evidence = capabilities.is_some_and(|capabilities| capabilities.evidence.reports_placement());
        Some(match &steer.state {
            _ if run.stopping => WaitReason::Stop,
            SteerState::Rejected(reason) => WaitReason::RunEnd(reason.clone()),
            // The runtime reports nothing further about this steer, so there is no wait reason to show.
            SteerState::Delivered(_) if !gives_evidence => return None,
            _ if let Some(request) = run.requests.first() => match request.body {
                UserRequest::Permission(_) => WaitReason::Approval,
                UserRequest::Questions(_) | UserRequest::Plan(_) => WaitReason::Answer,
            },
            _ if run.get_pending_turn().is_some() => WaitReason::Start,
            _ if let Some(what) = &run.steer_deferral => WaitReason::Adapter(what.clone()),
            SteerState::Deferred => WaitReason::Edit,
            _ if !run.running_tools.is_empty() => WaitReason::Tool,
            _ if capabilities.is_some_and(|capabilities| capabilities.steering == Steering::AtNextStep) => {
                WaitReason::MessageEnd
            }
            _ => WaitReason::Agent,
        })
    }
}
