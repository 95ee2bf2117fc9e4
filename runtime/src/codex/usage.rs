//! Translates token counts and the account's rate limits.

use std::mem;

use intent::{SessionUpdate, Timestamp, Usage, UsageLimit};

use super::server_messages::{RateLimitWindow, RateLimits, TokenUsage};

/// The limit that applies to every model. Others are quotas of single models.
const GENERAL_LIMIT_ID: &str = "codex";
const MINUTES_PER_DAY: u64 = 24 * 60;

#[derive(Default)]
pub struct UsageTracker {
    /// Codex repeats its last usage when a request is cancelled. An unchanged total identifies the repetition.
    total_tokens: u64,
}

impl UsageTracker {
    pub fn translate_usage(&mut self, usage: &TokenUsage) -> Option<Usage> {
        let total_tokens = usage.total.total_tokens.unwrap_or_default();
        let is_new = mem::replace(&mut self.total_tokens, total_tokens) != total_tokens;
        is_new.then_some(Usage {
            input: usage.last.input_tokens,
            cached: usage.last.cached_input_tokens,
            output: usage.last.output_tokens,
            context_used: usage.last.total_tokens,
            context_window: usage.model_context_window,
        })
    }
}

/// Returns `None` for an update without a window, which Codex sends for a provider that reports no limits.
pub fn translate_rate_limits(RateLimits { limit_id, primary, secondary }: RateLimits) -> Option<SessionUpdate> {
    let limits: Vec<_> = primary.into_iter().chain(secondary).map(translate_window).collect();
    let is_general = limit_id.is_none_or(|id| id == GENERAL_LIMIT_ID);
    (is_general && !limits.is_empty()).then_some(SessionUpdate::UsageLimits(limits))
}

fn translate_window(window: RateLimitWindow) -> UsageLimit {
    let label = match window.window_duration_mins {
        None => "Usage limit".to_owned(),
        Some(minutes) if minutes == 7 * MINUTES_PER_DAY => "Weekly limit".to_owned(),
        Some(minutes) if minutes.is_multiple_of(MINUTES_PER_DAY) => format!("{}-day limit", minutes / MINUTES_PER_DAY),
        Some(minutes) if minutes.is_multiple_of(60) => format!("{}-hour limit", minutes / 60),
        Some(minutes) => format!("{minutes}-minute limit"),
    };
    let resets_at = window.resets_at.map(|seconds| Timestamp(seconds.saturating_mul(1000)));
    UsageLimit { label, used_percent: window.used_percent, resets_at }
}
