//! A model behind an HTTP API.

use std::sync::Arc;

use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, future::BoxFuture, stream};
use tokio_util::bytes::Bytes;

use super::{
    DeltaStream, Model, ModelDetails, ModelError, Prompt,
    anthropic::AnthropicDecoder,
    body::encode_body,
    chat::ChatDecoder,
    decoder::decode_stream,
    endpoint::{Endpoint, format_url},
    framing::Framing::ServerSentEvents,
    model_list::{ListedModel, find_details, parse_model_list},
    ollama::{self, OllamaDetector},
    responses::ResponsesDecoder,
};
use crate::{
    builtin::conversation::RequestWorkaround,
    settings::{Api, Provider},
};

#[derive(Clone)]
pub struct RemoteModel(Arc<Shared>);

struct Shared {
    endpoint: Endpoint,
    name: String,
    ollama_detector: OllamaDetector,
}

/// Lists the ids of the models of `provider`, in the provider's order.
pub async fn list_models(provider: &Provider) -> anyhow::Result<Vec<String>> {
    Ok(fetch_models(provider).await?.into_iter().filter_map(|model| model.id).collect())
}

pub async fn fetch_models(provider: &Provider) -> anyhow::Result<Vec<ListedModel>> {
    let endpoint = Endpoint::new(provider, "")?;
    let body = endpoint.fetch_text("models").await?;
    let models = parse_model_list(&body).ok_or_else(|| endpoint.build_wrong_endpoint_error())?;
    provider.cached_model_list.send_replace(Some(body));
    Ok(models)
}

impl RemoteModel {
    pub fn new(provider: &Provider, model: &str) -> anyhow::Result<Self> {
        let endpoint = Endpoint::new(provider, model)?;
        let name = format!("{model} at {} ({:?})", format_url(&endpoint.base_url), endpoint.provider.api);
        Ok(Self(Arc::new(Shared { endpoint, name, ollama_detector: OllamaDetector::default() })))
    }

    async fn send_body(self, api: Api, body: Bytes) -> Result<DeltaStream, ModelError> {
        let open_stream = |path| self.0.endpoint.open_stream(path, body.clone().into(), ServerSentEvents);
        match api {
            Api::OpenAi => self.send_chat_body(body).await,
            Api::Responses => Ok(decode_stream(open_stream("responses").await?, ResponsesDecoder::default())),
            Api::Anthropic => Ok(decode_stream(open_stream("messages").await?, AnthropicDecoder::default())),
        }
    }

    /// If the first chunk shows that the server is Ollama, this closes the request and repeats it on Ollama's own API.
    async fn send_chat_body(&self, body: Bytes) -> Result<DeltaStream, ModelError> {
        let Shared { endpoint, ollama_detector, .. } = &*self.0;
        if !ollama_detector.detect_from_url(endpoint).await {
            let mut chunks = endpoint.open_stream("chat/completions", body.clone().into(), ServerSentEvents).await?;
            let first_chunk = chunks.try_next().await?.ok_or_else(ModelError::new_truncated_stream)?;
            if !ollama_detector.detect_from_chunk(endpoint, &first_chunk).await {
                let chunks = stream::iter([Ok(first_chunk)]).chain(chunks).boxed();
                return Ok(decode_stream(chunks, ChatDecoder::default()));
            }
        }
        ollama::stream_reply(endpoint, &body).await
    }
}

impl Model for RemoteModel {
    fn get_name(&self) -> &str {
        &self.0.name
    }

    fn stream_reply(&self, prompt: &Prompt) -> DeltaStream {
        let Endpoint { provider, model, redactor, .. } = &self.0.endpoint;
        let api = match provider.api {
            Api::OpenAi if prompt.has_workaround(RequestWorkaround::UseResponsesApi) => Api::Responses,
            api => api,
        };
        let deltas = self.clone().send_body(api, encode_body(api, provider, model, prompt).into()).try_flatten_stream();
        let redactor = redactor.clone();
        deltas.map_err(move |error| ModelError { message: redactor.redact_text(&error.message), ..error }).boxed()
    }

    fn get_configured_window(&self) -> Option<u64> {
        self.0.endpoint.provider.context_window
    }

    fn fetch_details(&self) -> BoxFuture<'static, ModelDetails> {
        let shared = self.0.clone();
        async move {
            let Endpoint { provider, model, .. } = &shared.endpoint;
            let cached_models = provider.cached_model_list.borrow().as_deref().and_then(parse_model_list);
            match cached_models {
                Some(models) => find_details(model, &models),
                None => fetch_models(provider).await.map_or_default(|models| find_details(model, &models)),
            }
        }
        .boxed()
    }
}
