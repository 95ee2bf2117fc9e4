//! The retry policy for model requests.

use std::time::Duration;

use intent::{NoticeKind, Outcome, RunResult};

use super::{
    model::{ErrorKind, ModelError},
    session_io::SessionIo,
};

const MAX_RETRIES: u32 = 4;
/// An unreachable server is more often a wrong URL than a transient failure.
const MAX_RETRIES_IF_UNREACHABLE: u32 = 1;
const INITIAL_DELAY: Duration = Duration::from_secs(1);
/// A longer `Retry-After` ends the run, so that the user is informed.
const MAX_DELAY: Duration = Duration::from_secs(300);

/// Exponential backoff for the attempts of one request.
#[derive(Default)]
pub struct Backoff {
    retry_count: u32,
}

impl Backoff {
    /// Sends a retry notice and returns the delay before the next attempt. Fails if `error` must not be retried.
    pub async fn schedule_retry(&mut self, io: &mut SessionIo, error: ModelError) -> Result<Duration, RunResult> {
        let (max_retries, requested_delay) = match error.kind {
            ErrorKind::Transient { retry_after } => (MAX_RETRIES, retry_after),
            ErrorKind::Unreachable => (MAX_RETRIES_IF_UNREACHABLE, None),
            ErrorKind::Overflow(_) | ErrorKind::BodyTooLarge | ErrorKind::Rejected | ErrorKind::Permanent => (0, None),
        };
        if self.retry_count >= max_retries {
            return Err(error.into());
        }
        let delay = requested_delay.unwrap_or(INITIAL_DELAY * 2u32.pow(self.retry_count));
        let seconds = delay.as_secs_f64().ceil();
        if delay > MAX_DELAY {
            return Err(RunResult::with_detail(Outcome::Error, format!("{error} It asks for a wait of {seconds} s.")));
        }
        self.retry_count += 1;
        let notice = format!("{error} Retry {} of {max_retries} in {seconds} s.", self.retry_count);
        io.send_notice(NoticeKind::Retry, notice).await;
        Ok(delay)
    }
}

impl From<ModelError> for RunResult {
    fn from(error: ModelError) -> Self {
        Self::with_detail(Outcome::Error, error.message)
    }
}
