//! The `propose_plan` tool, which shows the plan card. Accepting a plan ends Plan mode.

use anyhow::anyhow;
use intent::{PlanReview, ToolKind, ToolStatus, UserRequest, UserResponse};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    context::ToolContext,
    output::{ToolError, ToolOutput},
    schema::derive_spec,
    tool::Tool,
};
use crate::builtin::model::ToolSpec;

pub struct ProposePlan;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    plan: String,
}

impl Tool for ProposePlan {
    type Arguments = Arguments;

    const KIND: ToolKind = ToolKind::Other;

    fn build_spec(&self) -> ToolSpec {
        derive_spec::<Self>(
            "propose_plan",
            "In Plan mode, show the user a plan in Markdown, and wait for their review.",
        )
    }

    fn format_title(&self, arguments: &Arguments) -> String {
        arguments.plan.trim_start_matches(['#', ' ', '\n']).lines().next().unwrap_or_default().to_owned()
    }

    async fn execute_call(&self, arguments: Arguments, context: &mut ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        if arguments.plan.trim().is_empty() {
            return Err(anyhow!("plan is empty.").into());
        }
        let text = match context.request_user_response(UserRequest::Plan(arguments.plan)).await? {
            UserResponse::Plan(PlanReview::Accept) => {
                context.leave_plan_mode().await;
                "The user accepted the plan, and Plan mode is over. Carry it out.".to_owned()
            }
            UserResponse::Plan(PlanReview::Feedback(feedback)) => {
                format!("The user did not accept the plan. Revise it, and propose it again. They said: {feedback}")
            }
            _ => return Err(anyhow!("The response is not a review of the plan.").into()),
        };
        Ok(ToolOutput::new(ToolStatus::Done, text))
    }
}
