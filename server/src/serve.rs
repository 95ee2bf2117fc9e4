//! Server startup and shutdown.

use std::{
    io,
    net::{SocketAddr, TcpListener},
};

use anyhow::{Context, bail, ensure};
use axum::Router;
use axum_server::{
    accept::NoDelayAcceptor,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use futures::future::BoxFuture;
use protocol::Epoch;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{
    access::{self, Access, Authorization},
    cli::{RemoteArgs, Serve},
    config::{self, TOKEN_VARIABLE},
    http::{self, Address, App},
    journal::Journal,
    sessions::Sessions,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Browser {
    Open,
    Skip,
}

pub async fn run_server(options: &Serve, browser: Browser) -> anyhow::Result<()> {
    // Signal handlers are installed before the lock file publishes this process's id.
    let mut rotate = signal(SignalKind::user_defined1())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    let config = options.config_args.load_config()?;
    let tls = load_tls_config(&options.remote).await?;
    let data = options.config_args.data.resolve_directory()?;
    let _lock = data.acquire_lock()?;
    config.store_key_binding();
    let listener = bind_listener(SocketAddr::new(options.remote.host, options.port))?;
    let address =
        Address { bound: listener.local_addr()?, tls: tls.is_some(), public: options.remote.public_url.clone() };

    let journal = Journal::open_database(&data.get_database_path())?;
    crate::journal::unpack_runtime_files(&data.get_database_path(), &data.get_runtimes_directory())
        .context("Cannot restore the agents' files from the backup")?;
    let (token, link) = match config::read_env_variable(TOKEN_VARIABLE) {
        Some(token) => (token, format!("{}/ (log in with {TOKEN_VARIABLE})", address.get_base_url())),
        None => access::load_or_create_token(&data.get_token_path())
            .map(|token| (token.clone(), address.build_login_url(&token)))?,
    };
    config.add_secret(&token);
    let access = Access::new(journal.clone(), token).await?;
    let sessions = Sessions::recover_live_sessions(journal.clone(), config.clone(), data.clone()).await?;

    let listen_suffix = address.public.as_ref().map(|_| format!(" on {}", address.get_listen_url()));
    println!("Midturn is running{}. Open {link}", listen_suffix.unwrap_or_default());
    if browser == Browser::Open {
        // Other users can read a command line, so the browser gets a single-use code instead of the token.
        let (_, code) = access.create_pairing_code(Authorization(CancellationToken::new()));
        if let Err(error) = open::that_detached(address.build_login_url(&code)) {
            tracing::warn!("cannot open a browser: {error}");
        }
    }
    let epoch = Epoch(Uuid::new_v4().to_string());
    let app = App::new(http::AppState {
        journal: journal.clone(),
        sessions: sessions.clone(),
        config: config.clone(),
        access: access.clone(),
        address,
        epoch,
    });
    let shutdown = CancellationToken::new();
    let purges = tokio::spawn(journal.clone().run_purges(shutdown.clone()));
    let mut server = accept_connections(listener, tls, http::build_router(app))?;
    let result = loop {
        tokio::select! {
            result = &mut server => break result,
            _ = interrupt.recv() => break Ok(()),
            _ = terminate.recv() => break Ok(()),
            _ = rotate.recv() => match access::load_or_create_token(&data.get_token_path()) {
                Ok(token) => {
                    config.add_secret(&token);
                    access.rotate_token(token).await;
                }
                Err(error) => tracing::error!("{error:#}"),
            },
        }
    };
    drop(server);
    sessions.shut_down_tasks().await;
    shutdown.cancel();
    purges.await?;
    journal.close_database().await;
    Ok(result?)
}

async fn load_tls_config(remote: &RemoteArgs) -> anyhow::Result<Option<RustlsConfig>> {
    let (Some(certificate), Some(key)) = (&remote.tls_cert, &remote.tls_key) else {
        let behind_tls = remote.public_url.as_ref().is_some_and(|url| url.scheme() == "https");
        ensure!(
            remote.host.is_loopback() || behind_tls || remote.insecure_http,
            "On {}, the token and everything typed would cross the network unencrypted. Add --tls-cert and --tls-key, \
             or the https:// address of your proxy as --public-url, or --insecure-http.",
            remote.host
        );
        return Ok(None);
    };
    let tls = RustlsConfig::from_pem_file(certificate, key).await;
    tls.map(Some).with_context(|| format!("Cannot use {certificate:?} and {key:?} for TLS"))
}

fn bind_listener(address: SocketAddr) -> anyhow::Result<TcpListener> {
    // Tokio's listener has a longer backlog than the standard one.
    let socket = if address.is_ipv4() { tokio::net::TcpSocket::new_v4() } else { tokio::net::TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    match socket.bind(address).and_then(|()| socket.listen(1024)) {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
            bail!("Port {} is already in use. Stop what is using it, or choose another with --port.", address.port())
        }
        listener => Ok(listener.with_context(|| format!("Cannot listen on {address}"))?.into_std()?),
    }
}

fn accept_connections(
    listener: TcpListener,
    tls: Option<RustlsConfig>,
    router: Router,
) -> io::Result<BoxFuture<'static, io::Result<()>>> {
    let server = axum_server::from_tcp(listener)?;
    let service = router.into_make_service();
    Ok(match tls {
        Some(tls) => Box::pin(server.acceptor(RustlsAcceptor::new(tls).acceptor(NoDelayAcceptor)).serve(service)),
        None => Box::pin(server.acceptor(NoDelayAcceptor).serve(service)),
    })
}
