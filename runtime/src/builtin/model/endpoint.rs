//! HTTP requests to a provider, and the errors of their transport.

use std::{
    error::Error,
    iter::successors,
    time::{Duration, SystemTime},
};

use anyhow::{Context, bail};
use reqwest::{
    Body, Client, Method, RequestBuilder, Response, Url,
    header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER},
};
use serde_json::Value;
use tokio::time::timeout;

use super::{
    ErrorKind, ModelError, anthropic,
    error::ErrorResponse,
    framing::{Framing, MAX_PAYLOAD_BYTES, PayloadStream, split_payloads},
};
use crate::{
    http::get_http_client,
    secrets::Redactor,
    settings::{Api, Provider},
};

/// A local model can take minutes to process a long prompt before its first token.
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const FETCH_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Endpoint {
    pub provider: Provider,
    pub model: String,
    pub base_url: Url,
    pub redactor: Redactor,
    client: Client,
}

impl Endpoint {
    pub fn new(provider: &Provider, model: &str) -> anyhow::Result<Self> {
        let base_url = Url::parse(provider.url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let Some(mut base_url) = base_url else { bail!("The provider's URL must look like http://127.0.0.1:8080/v1.") };
        let path = base_url.path().trim_end_matches('/').to_owned();
        // Anthropic's SDKs take a base URL without the version segment.
        let version = if provider.api == Api::Anthropic && !path.ends_with("/v1") { "/v1" } else { "" };
        base_url.set_path(&(path + version));
        Ok(Self {
            provider: Provider { api: provider.resolve_api(), ..provider.clone() },
            model: model.into(),
            client: get_http_client(&base_url).context("The HTTP client could not be set up")?,
            base_url,
            redactor: provider.key.iter().cloned().collect(),
        })
    }

    /// Posts the JSON `body` to `path`, which is relative to the base URL.
    pub async fn open_stream(&self, path: &str, body: Body, framing: Framing) -> Result<PayloadStream, ModelError> {
        let idle_timeout =
            self.provider.stall_seconds.map_or(DEFAULT_IDLE_TIMEOUT, |seconds| Duration::from_secs(seconds.get()));
        let build_timeout_error = |_| ModelError::new_idle_timeout(idle_timeout);
        let request = self.build_request(Method::POST, path).header(CONTENT_TYPE, "application/json").body(body);
        let response = timeout(idle_timeout, self.send_request(request)).await.map_err(build_timeout_error)??;
        let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or("");
        if content_type.starts_with("text/html") {
            return Err(self.build_wrong_endpoint_error());
        }
        if content_type.starts_with("application/json") && matches!(framing, Framing::ServerSentEvents) {
            let body = timeout(idle_timeout, read_body(response)).await.map_err(build_timeout_error)?;
            let body = self.redactor.redact_text(&body);
            // Gemini wraps the error object in an array.
            let is_error = serde_json::from_str(&body)
                .is_ok_and(|json: Value| !json["error"].is_null() || !json[0]["error"].is_null());
            return Err(if is_error { ModelError::from_error_event(&body) } else { self.build_wrong_endpoint_error() });
        }
        Ok(split_payloads(response.bytes_stream(), framing, idle_timeout))
    }

    pub async fn fetch_text(&self, path: &str) -> Result<String, ModelError> {
        let response = self.send_request(self.build_request(Method::GET, path).timeout(FETCH_TIMEOUT)).await?;
        Ok(read_body(response).await)
    }

    pub fn build_wrong_endpoint_error(&self) -> ModelError {
        ModelError::new(
            ErrorKind::Permanent,
            format!("{} does not answer like a model API. Check the URL.", format_url(&self.base_url)),
        )
    }

    fn build_request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/')));
        if (self.provider.api, path) == (Api::Anthropic, "models") {
            url.query_pairs_mut().append_pair("limit", "1000");
        }
        let mut request = self.client.request(method, url);
        if self.provider.api == Api::Anthropic {
            request = request.header("anthropic-version", anthropic::API_VERSION);
        }
        match (self.provider.api, self.get_api_key()) {
            (Api::OpenAi | Api::Responses, Some(key)) => request.bearer_auth(key),
            (Api::Anthropic, Some(key)) => request.header("x-api-key", key),
            (_, None) => request,
        }
    }

    fn get_api_key(&self) -> Option<&str> {
        self.provider.key.as_ref().map(|key| key.expose_secret().trim()).filter(|key| !key.is_empty())
    }

    async fn send_request(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        let response = request.send().await.map_err(|error| self.convert_send_error(&error.without_url()))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let retry_after = parse_retry_after(response.headers());
        let url = format_url(response.url());
        let body = self.redactor.redact_text(&read_body(response).await);
        let has_key = self.get_api_key().is_some();
        Err(ErrorResponse { status, body: &body, retry_after, url: &url, model: &self.model, has_key }.into())
    }

    fn convert_send_error(&self, error: &reqwest::Error) -> ModelError {
        let root_cause = successors(Some(error as &dyn Error), |&error| error.source()).last().unwrap_or(error);
        let url = format_url(&self.base_url);
        if error.is_builder() {
            ModelError::new(ErrorKind::Permanent, "The API key has characters that cannot be sent. Enter it again.")
        } else if error.is_connect() {
            ModelError::new(
                ErrorKind::Unreachable,
                format!("Nothing answers at {url}: {root_cause}. Check the URL and the server."),
            )
        } else {
            ModelError::new_transient(format!("The request to {url} failed: {root_cause}."))
        }
    }
}

/// Omits the credentials and the query, which can contain a key.
pub fn format_url(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

/// Returns a partial body if the connection fails or the body exceeds [`MAX_PAYLOAD_BYTES`].
async fn read_body(mut response: Response) -> String {
    let mut body = Vec::new();
    while body.len() < MAX_PAYLOAD_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy_owned(body)
}

/// The `Retry-After` header is a number of seconds or a date.
fn parse_retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let seconds = value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_accepts_seconds_or_date() {
        let parse_header =
            |value: &str| parse_retry_after(&HeaderMap::from_iter([(RETRY_AFTER, value.parse().unwrap())]));
        assert_eq!(parse_header("1.5"), Some(Duration::from_millis(1500)));
        assert_eq!(parse_header("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert_eq!(parse_header("-1"), None);
    }
}
