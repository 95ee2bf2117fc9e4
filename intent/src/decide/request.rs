//! Opening and closing the requests that an agent makes of the user.

use super::decider::{Decider, RuleResult};
use crate::{
    CommandError, Content, Effect, Event, Grant, Message, MessageId, OpenRequest, PermissionDecision, PermissionPolicy,
    Reason, RequestId, RunEvent, RunId, UserRequest, UserResponse, evaluate_permission,
};

impl Decider {
    /// A permission that the mode or a grant covers is allowed without an event. Questions and plans always wait.
    pub(super) fn open_request(&mut self, run: RunId, request: OpenRequest) {
        if self.state.is_run_stopping(run) {
            return;
        }
        let mode = self.state.resolve_mode(self.context.default_mode);
        let grants = self.state.grants.iter().chain(&self.context.project_grants);
        if let UserRequest::Permission(permission) = &request.body
            && evaluate_permission(mode, grants, permission) == PermissionPolicy::Allow
        {
            let response = UserResponse::Permission(PermissionDecision::Allow);
            self.emit_effect(Effect::Respond { request: request.id, response });
        } else {
            self.emit_run_event(run, RunEvent::RequestOpened(request));
        }
    }

    pub(super) fn withdraw_request(&mut self, request: RequestId) {
        if let Some((run, _)) = self.state.find_request(request) {
            self.emit_run_event(run, RunEvent::RequestClosed { request, response: None });
        }
    }

    pub(super) fn return_response(&mut self, id: MessageId, text: String) {
        self.emit_event(Event::MessageStored(Message { id, content: Content::from_text(text).into() }));
        self.return_message(id, Reason::RequestExpired);
    }

    pub(super) fn allow_for_project(&mut self, request: RequestId) -> RuleResult {
        if let Some(offer) = self.state.find_grant_offer(request) {
            offer.has_project_scope().ok_or(CommandError::ResponseMismatch)?;
            for grant in Vec::from(offer.list_grants()) {
                self.emit_event(Event::ProjectGrantAdded(grant));
            }
        }
        self.respond_to_request(request, UserResponse::Permission(PermissionDecision::Allow))
    }

    pub(super) fn revoke_grant(&mut self, grant: Grant) {
        if self.state.grants.contains(&grant) {
            self.emit_event(Event::GrantRevoked(grant));
        }
    }

    /// A late response is a no-op, unless it contains text. That one is refused, so that the sender keeps the text.
    pub(super) fn respond_to_request(&mut self, request: RequestId, response: UserResponse) -> RuleResult {
        let Some((run, open_request)) = self.state.find_request(request) else {
            return (response.count_text_bytes() == 0).ok_or(CommandError::RequestClosed);
        };
        open_request.body.validate_response(&response)?;
        let stored_response = open_request.body.redact_response(response.clone());
        self.emit_run_event(run, RunEvent::RequestClosed { request, response: Some(stored_response) });
        self.emit_effect(Effect::Respond { request, response });
        Ok(())
    }
}
