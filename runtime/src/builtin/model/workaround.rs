//! Selects a workaround when a provider rejects the structure of a conversation.
//!
//! Providers differ in what they accept, and few document it. A workaround modifies only the request, and is recorded
//! only after the model has responded to a request that uses it.

use super::{
    ErrorKind, ModelError, Prompt, Turn,
    prompt::{count_image_bytes, count_text_bytes},
};
use crate::builtin::conversation::RequestWorkaround::{
    self, AlternateRoles, IncludeReasoning, OmitImages, OmitNewImages, OmitReasoningOptions, OmitThinking,
    UseResponsesApi,
};

/// In increasing order of the information that each removes from the request.
const WORKAROUNDS: [RequestWorkaround; 7] =
    [UseResponsesApi, AlternateRoles, IncludeReasoning, OmitReasoningOptions, OmitThinking, OmitNewImages, OmitImages];
/// The workarounds to try for a rejection that indicates none.
const FALLBACK_WORKAROUNDS: [RequestWorkaround; 4] = [AlternateRoles, OmitThinking, OmitNewImages, OmitImages];

pub fn select_workaround(error: &ModelError, prompt: &Prompt) -> Option<RequestWorkaround> {
    let mut candidates = WORKAROUNDS.into_iter().filter(|&workaround| modifies_prompt(workaround, prompt));
    let indicated = candidates.clone().find(|&workaround| is_indicated(workaround, error, prompt));
    let is_fallback = |workaround: &_| error.kind == ErrorKind::Rejected && FALLBACK_WORKAROUNDS.contains(workaround);
    indicated.or_else(|| candidates.find(is_fallback))
}

fn is_indicated(workaround: RequestWorkaround, error: &ModelError, prompt: &Prompt) -> bool {
    let message = error.message.to_lowercase();
    let contains_any = |keywords: &[&str]| keywords.iter().any(|keyword| message.contains(keyword));
    let is_rejected = error.kind == ErrorKind::Rejected;
    match workaround {
        UseResponsesApi => {
            contains_any(&["v1/responses", "responses api"]) && contains_any(&["chat/completions", "chat completions"])
        }
        // llama.cpp reports the errors of a chat template with HTTP 500.
        AlternateRoles => contains_any(&["alternate", "after role", "successive"]),
        IncludeReasoning => {
            message.contains("reasoning_content") && contains_any(&["missing", "passed back", "required"])
        }
        OmitReasoningOptions => contains_any(&[
            "reasoning.summary",
            "reasoning summar",
            "parameter: 'reasoning",
            "content is not supported",
        ]),
        OmitThinking => is_rejected && contains_any(&["signature", "`thinking`", "encrypted", "type 'reasoning'"]),
        OmitNewImages if error.kind == ErrorKind::BodyTooLarge => {
            let new_image_bytes = count_image_bytes(prompt.get_new_turns());
            2 * new_image_bytes > count_image_bytes(&prompt.turns) + count_text_bytes(&prompt.turns)
        }
        OmitNewImages | OmitImages => is_rejected && contains_any(&["image", "multimodal"]),
    }
}

fn modifies_prompt(workaround: RequestWorkaround, prompt: &Prompt) -> bool {
    match workaround {
        UseResponsesApi | IncludeReasoning | OmitReasoningOptions => !prompt.has_workaround(workaround),
        AlternateRoles => {
            prompt.turns.windows(2).any(|pair| matches!(pair[1], Turn::User(_)) && !pair[0].can_precede_user_turn())
        }
        OmitThinking => (prompt.turns.iter())
            .any(|turn| matches!(turn, Turn::Assistant(reply) if reply.list_provider_data().next().is_some())),
        OmitNewImages => count_image_bytes(prompt.get_new_turns()) > 0,
        OmitImages => count_image_bytes(&prompt.turns) > 0,
    }
}
