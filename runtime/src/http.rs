//! The HTTP clients that all sessions share, so that requests reuse pooled connections.

use std::{net::IpAddr, sync::OnceLock, time::Duration};

use reqwest::{Client, Url, redirect::Policy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const IDLE_CONNECTIONS_PER_HOST: usize = 16;

pub fn get_http_client(url: &Url) -> reqwest::Result<Client> {
    static PLAIN_LOOPBACK: OnceLock<Client> = OnceLock::new();
    static TLS_LOOPBACK: OnceLock<Client> = OnceLock::new();
    static REMOTE: OnceLock<Client> = OnceLock::new();

    let is_local = is_loopback(url);
    let is_plain_http = url.scheme() == "http";
    let cached_client = match (is_local, is_plain_http) {
        (true, true) => &PLAIN_LOOPBACK,
        (true, false) => &TLS_LOOPBACK,
        (false, _) => &REMOTE,
    };
    if let Some(client) = cached_client.get() {
        return Ok(client.clone());
    }
    let mut builder = Client::builder()
        .user_agent(concat!("midturn/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_max_idle_per_host(IDLE_CONNECTIONS_PER_HOST)
        // A redirect could send the API key to another host.
        .redirect(Policy::none());
    if is_local {
        builder = builder.no_proxy();
    }
    if is_local && is_plain_http {
        // Loading the system's root certificates would dominate the latency of the first request.
        builder = builder.tls_certs_only([]);
    }
    let client = builder.build()?;
    Ok(cached_client.get_or_init(|| client).clone())
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
