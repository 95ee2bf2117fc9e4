//! The routes of the model APIs. Each request is validated, recorded, and then answered from a script.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::{Value, json};

use crate::{
    api::{AnthropicMessages, ApiFormat, ChatCompletions, Gemini, OllamaChat, Rejection, Responses},
    reply::{BYTES_PER_TOKEN, ReplyGenerator},
    request::{Request, Role, get_unix_micros},
    script::{Rules, Step},
    state::{DEFAULT_REPLY, ServerState},
};

pub(crate) fn build_router() -> Router<Arc<ServerState>> {
    Router::new()
        .route("/v1/models", get(list_models))
        .route("/v1/chat/completions", post(handle_request::<ChatCompletions>))
        .route("/v1/messages", post(handle_request::<AnthropicMessages>))
        .route("/v1/responses", post(handle_request::<Responses>))
        .route("/api/chat", post(handle_request::<OllamaChat>))
        .route("/api/ps", get(list_loaded_models))
        .route("/v1beta/models/{model_and_action}", post(handle_request::<Gemini>))
}

async fn list_models(State(state): State<Arc<ServerState>>, headers: HeaderMap) -> Response {
    let rules = state.get_rules();
    if let Err(rejection) = validate_api_key(&decode_headers(&headers), &rules) {
        return build_error_response::<ChatCompletions>(&rejection);
    }
    let build_entry = |id: &str| {
        let mut entry = rules.model_details.get(id).cloned().unwrap_or_default();
        entry.extend(
            [("id", json!(id)), ("object", json!("model")), ("created", json!(0))]
                .map(|(name, value)| (name.into(), value)),
        );
        entry
    };
    let data: Vec<_> = list_model_names(&rules).into_iter().map(build_entry).collect();
    Json(json!({"object": "list", "data": data, "has_more": false})).into_response()
}

async fn list_loaded_models(State(state): State<Arc<ServerState>>) -> Result<Json<Value>, StatusCode> {
    let rules = state.get_rules();
    rules.ollama.ok_or(StatusCode::NOT_FOUND)?;
    let build_entry = |name| json!({"name": format!("{name}:latest"), "context_length": rules.context_window});
    Ok(Json(json!({"models": Value::from_iter(list_model_names(&rules).into_iter().map(build_entry))})))
}

fn list_model_names(rules: &Rules) -> Vec<&str> {
    if rules.models.is_empty() { vec!["scripted"] } else { rules.models.iter().map(String::as_str).collect() }
}

async fn handle_request<Format: ApiFormat>(
    State(state): State<Arc<ServerState>>,
    uri: Uri,
    headers: HeaderMap,
    raw_body: Bytes,
) -> Response {
    let id = state.allocate_request_id();
    let arrived_at = get_unix_micros();
    let input_tokens = raw_body.len() / BYTES_PER_TOKEN;
    let body: Value = match serde_json::from_slice(&raw_body) {
        Ok(body) => body,
        Err(error) => {
            let rejection = Rejection::InvalidRequest(format!("The body is not JSON: {error}"));
            return build_error_response::<Format>(&rejection);
        }
    };
    let mut request = Request {
        id,
        path: uri.path().to_owned(),
        headers: decode_headers(&headers),
        messages: Format::parse_messages(&body),
        body,
        arrived_at,
        disconnected_at: None,
        chunk_times: Vec::new(),
        rejection: None,
    };
    let rules = state.get_rules();
    if let Err(rejection) = enforce_rules::<Format>(&request, input_tokens, &rules) {
        request.rejection = Some(rejection.to_string());
        state.record_request(request);
        return build_error_response::<Format>(&rejection);
    }
    // A client that detects Ollama abandons its Chat Completions request, which must not consume a reply.
    let is_detection = rules.ollama && request.path == "/v1/chat/completions";
    let steps = if is_detection { vec![Step::new_text(DEFAULT_REPLY)] } else { state.take_reply(&request) };
    let format = Format::new(&request, &rules);
    let is_streaming = Format::is_streaming(&request) && !steps.iter().any(|step| matches!(step, Step::Status { .. }));
    state.record_request(request);
    let generator = ReplyGenerator::new(state, id, steps, input_tokens);
    if is_streaming { generator.into_event_stream(format) } else { generator.into_buffered_response(format).await }
}

fn decode_headers(headers: &HeaderMap) -> BTreeMap<String, String> {
    headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())).collect()
}

fn validate_api_key(headers: &BTreeMap<String, String>, rules: &Rules) -> Result<(), Rejection> {
    let header = ["authorization", "x-api-key", "x-goog-api-key"].into_iter().find_map(|name| headers.get(name));
    let actual_key = header.map_or("", |value| value.trim_start_matches("Bearer "));
    let is_valid = rules.key.as_ref().is_none_or(|expected_key| expected_key == actual_key);
    is_valid.ok_or_else(|| Rejection::InvalidKey(actual_key.to_owned()))
}

fn build_error_response<Format: ApiFormat>(rejection: &Rejection) -> Response {
    (rejection.get_status(), Json(Format::encode_error(rejection))).into_response()
}

fn enforce_rules<Format: ApiFormat>(request: &Request, tokens: usize, rules: &Rules) -> Result<(), Rejection> {
    validate_api_key(&request.headers, rules)?;
    let model = request.body["model"].as_str().unwrap_or_default();
    if !rules.models.is_empty() && !rules.models.iter().any(|known_model| known_model == model) {
        return Err(Rejection::UnknownModel(model.to_owned()));
    }
    if rules.no_images && request.messages.iter().any(|message| message.role == Role::Image) {
        return Err(Rejection::InvalidRequest("This model does not support image input.".to_owned()));
    }
    Format::validate_request(request, rules).map_err(Rejection::InvalidRequest)?;
    match rules.context_window {
        Some(window) if tokens > window && Format::reports_overflow(request, rules) => {
            Err(Rejection::ContextTooLong { tokens, window })
        }
        _ => Ok(()),
    }
}
