//! Detects an Ollama server, and requests a reply and the context window from it.

use std::{collections::BTreeSet, sync::Mutex};

use futures::{StreamExt, stream};
use reqwest::Url;
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::{decoder::OllamaDecoder, request::convert_chat_body};
use crate::builtin::model::{
    Delta, DeltaStream, ErrorKind, ModelError, ServedWindow, decoder::decode_stream, endpoint::Endpoint,
    framing::Framing,
};

const DEFAULT_PORT: u16 = 11434;
const FINGERPRINT_FIELD: &str = r#""system_fingerprint":"fp_ollama""#;
/// In a smaller window, one or two tool results cause a compaction.
const MIN_USEFUL_WINDOW: u64 = 16_384;

/// The base URLs that have sent Ollama's fingerprint. Waiting for it costs a whole pass over the prompt.
static FINGERPRINTED_URLS: Mutex<BTreeSet<Url>> = Mutex::new(BTreeSet::new());

/// Caches, for one run, whether the server has Ollama's API. A proxy can expose only its `/v1` routes.
#[derive(Default)]
pub struct OllamaDetector(OnceCell<bool>);

#[derive(Deserialize)]
struct LoadedModels {
    models: Vec<LoadedModel>,
}

#[derive(Deserialize)]
struct LoadedModel {
    name: String,
    context_length: Option<u64>,
}

impl OllamaDetector {
    /// Sends no request unless the URL has Ollama's default port, or has sent its fingerprint before.
    pub async fn detect_from_url(&self, endpoint: &Endpoint) -> bool {
        let is_fingerprinted = FINGERPRINTED_URLS.lock().is_ok_and(|urls| urls.contains(&endpoint.base_url));
        (is_fingerprinted || endpoint.base_url.port() == Some(DEFAULT_PORT)) && self.check_api(endpoint).await
    }

    /// Sends no request unless the Chat Completions `chunk` has Ollama's fingerprint.
    pub async fn detect_from_chunk(&self, endpoint: &Endpoint, chunk: &str) -> bool {
        let has_fingerprint = chunk.contains(FINGERPRINT_FIELD);
        if has_fingerprint && let Ok(mut urls) = FINGERPRINTED_URLS.lock() {
            urls.insert(endpoint.base_url.clone());
        }
        has_fingerprint && self.check_api(endpoint).await
    }

    async fn check_api(&self, endpoint: &Endpoint) -> bool {
        *self.0.get_or_init(|| async { fetch_loaded_models(endpoint).await.is_some() }).await
    }
}

/// `chat_body` is a Chat Completions request. The window precedes an error too, because an overflow does not state it.
pub async fn stream_reply(endpoint: &Endpoint, chat_body: &[u8]) -> Result<DeltaStream, ModelError> {
    let build_body_error = |error| {
        ModelError::new(ErrorKind::Permanent, format!("The provider's `body` is not valid for Ollama: {error}."))
    };
    let body = convert_chat_body(serde_json::from_slice(chat_body).map_err(build_body_error)?).to_string();
    let deltas = match endpoint.open_stream("../api/chat", body.into(), Framing::JsonLines).await {
        Ok(lines) => decode_stream(lines, OllamaDecoder::default()),
        Err(error) => stream::iter([Err(error)]).boxed(),
    };
    // Ollama lists a model only after a request has loaded it.
    let window = fetch_window(endpoint).await;
    Ok(stream::iter(window.map(|window| Ok(Delta::ServedWindow(window)))).chain(deltas).boxed())
}

async fn fetch_window(endpoint: &Endpoint) -> Option<ServedWindow> {
    let name = endpoint.model.trim_suffix(":latest");
    let mut models = fetch_loaded_models(endpoint).await?.into_iter();
    let model = models.find(|model| model.name.trim_suffix(":latest").eq_ignore_ascii_case(name))?;
    let tokens = model.context_length.filter(|&tokens| tokens > 0)?;
    let warning = (tokens < MIN_USEFUL_WINDOW).then(|| {
        format!(
            "Ollama gives {name} a context of only {tokens} tokens, so the work will often be summarised. To raise \
             it, start Ollama with OLLAMA_CONTEXT_LENGTH=32768, or add body = {{ options = {{ num_ctx = 32768 }} }} \
             to the provider's table."
        )
    });
    Some(ServedWindow { tokens, warning })
}

async fn fetch_loaded_models(endpoint: &Endpoint) -> Option<Vec<LoadedModel>> {
    let loaded: LoadedModels = serde_json::from_str(&endpoint.fetch_text("../api/ps").await.ok()?).ok()?;
    Some(loaded.models)
}
