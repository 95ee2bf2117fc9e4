//! The agent loop: place the pending steers, request a reply, execute its tool calls, and repeat.

use std::num::NonZeroU32;

use intent::{NoticeKind, Outcome, RunResult};

use super::{
    calls::execute_calls,
    compaction::{compact_if_needed, recover_from_overflow},
    corrections::MistakeDetector,
    model::{Finish, Overflow},
    model_context::ModelContext,
    request::{RequestOutcome, request_reply},
    session_io::SessionIo,
    tools::ToolEnvironment,
};

const REPLY_TOO_LONG: &str =
    "The reply reached its length limit. Ask the agent to go on, or raise the provider's `max_tokens`.";
const CONTEXT_FILLED: &str = "The reply filled the model's context before it ended.";

/// Returns when the model has replied without tool calls and no steer is pending. The error is the result of a run that
/// ended in any other way, including a stop. An interrupted request does not count towards `max_steps`.
pub async fn run_agent_loop(
    io: &mut SessionIo,
    context: &mut ModelContext<'_>,
    environment: &ToolEnvironment,
    max_steps: NonZeroU32,
) -> Result<(), RunResult> {
    let mut step_count = 0;
    let mut was_out_of_tokens = false;
    let mut mistakes = MistakeDetector::default();
    while step_count < max_steps.get() {
        io.redact_conversation(&environment.redactor);
        compact_if_needed(io, context).await?;
        io.record_ended_jobs().await;
        if io.has_steers().await {
            mistakes = MistakeDetector::default();
        }
        io.place_steers().await?;
        context.refresh_inputs(io).await?;
        let finish = match request_reply(io, context).await? {
            RequestOutcome::Finished(finish) => finish,
            RequestOutcome::Steered => continue,
            RequestOutcome::Overflowed(overflow) => {
                recover_from_overflow(io, context, overflow).await?;
                continue;
            }
        };
        step_count += 1;
        let is_out_of_tokens = !matches!(finish, Finish::Complete(_));
        match finish {
            Finish::Complete(calls) if !calls.is_empty() => {
                execute_calls(io, context, environment, calls).await?;
                mistakes.check_calls(io).await?;
            }
            _ if io.has_steers().await => {}
            Finish::Complete(_) if mistakes.check_answer(io, &context.tools.list_specs()).await? => return Ok(()),
            Finish::Complete(_) => {}
            Finish::OutOfTokens if !context.is_nearly_full(io.get_conversation()) => {
                return Err(RunResult::with_detail(Outcome::Error, REPLY_TOO_LONG));
            }
            Finish::OutOfTokens | Finish::ContextFull if was_out_of_tokens => {
                return Err(RunResult::with_detail(Outcome::ContextExhausted, CONTEXT_FILLED));
            }
            // The next iteration compacts the context, so that the model can continue its reply.
            Finish::OutOfTokens => {}
            Finish::ContextFull => recover_from_overflow(io, context, Overflow { window: None }).await?,
        }
        was_out_of_tokens = is_out_of_tokens;
    }
    io.send_notice(NoticeKind::Limit, format!("The agent has used all {max_steps} steps that one run may take.")).await;
    Err(Outcome::StepLimit.into())
}
