//! Authentication by access token, or by a cookie that was issued in exchange for the token.

use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    path::Path,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::Context;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{
    journal::{self, Journal},
    paths,
    sync::lock_mutex,
};

const FAILURES_PER_WINDOW: u32 = 30;
const FAILURE_WINDOW: Duration = Duration::from_secs(60);
/// A token of this length is assumed to be unguessable, so failed attempts never lock it out.
const STRONG_TOKEN_BYTES: usize = 32;
const PAIRING_TTL: Duration = Duration::from_secs(5 * 60);

type Hash = [u8; 32];

/// Cancelled when its login or token is revoked, to close the connections that it authorized.
#[derive(Clone)]
pub struct Authorization(pub CancellationToken);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuthError {
    InvalidCredentials,
    TooManyFailures,
}

#[derive(Clone)]
pub struct Access {
    journal: Journal,
    state: Arc<Mutex<State>>,
}

struct State {
    token: String,
    revocation: CancellationToken,
    logins: HashMap<Hash, CancellationToken>,
    pairings: HashMap<Hash, PairingCode>,
    failure_count: u32,
    window_start: Instant,
}

struct PairingCode {
    /// Identifies the code without revealing it.
    id: Uuid,
    created_at: Instant,
    creator: Authorization,
}

impl PairingCode {
    fn is_valid(&self) -> bool {
        self.created_at.elapsed() <= PAIRING_TTL && !self.creator.0.is_cancelled()
    }
}

impl Access {
    pub async fn new(journal: Journal, token: String) -> journal::Result<Self> {
        let mut state = State::new(token);
        state.logins =
            journal.list_logins().await?.into_iter().map(|hash| (hash, state.revocation.child_token())).collect();
        Ok(Self { journal, state: Arc::new(Mutex::new(state)) })
    }

    pub fn check_token(&self, token: &str) -> Result<Authorization, AuthError> {
        lock_mutex(&self.state).check_token(token)
    }

    pub fn check_cookie(&self, cookie: &str) -> Option<Authorization> {
        let state = lock_mutex(&self.state);
        state.logins.get(&state.hash_secret(cookie)).cloned().map(Authorization)
    }

    /// Exchanges `secret`, which is the token or a pairing code, for a cookie value.
    pub async fn log_in(&self, secret: &str) -> Result<String, AuthError> {
        let cookie = generate_secret();
        let hash = {
            let mut state = lock_mutex(&self.state);
            let code = state.hash_secret(secret);
            if state.pairings.remove(&code).is_none_or(|pairing| !pairing.is_valid()) {
                state.check_token(secret)?;
            }
            let hash = state.hash_secret(&cookie);
            let revocation = state.revocation.child_token();
            state.logins.insert(hash, revocation);
            hash
        };
        // A full disk must not prevent a login. An unstored login is valid until the server restarts.
        let _ = self.journal.add_login(hash).await;
        Ok(cookie)
    }

    pub async fn log_out(&self, cookie: &str) -> journal::Result<()> {
        let hash = lock_mutex(&self.state).hash_secret(cookie);
        self.journal.remove_logins(vec![hash]).await?;
        lock_mutex(&self.state).logins.remove(&hash).inspect(|revocation| revocation.cancel());
        Ok(())
    }

    /// Returns the id and the secret of a single-use login code. It expires after `PAIRING_TTL`, or when `creator` is
    /// revoked.
    pub fn create_pairing_code(&self, creator: Authorization) -> (Uuid, String) {
        let code = generate_secret();
        let id = Uuid::new_v4();
        let mut state = lock_mutex(&self.state);
        let hash = state.hash_secret(&code);
        state.pairings.retain(|_, pairing| pairing.is_valid());
        state.pairings.insert(hash, PairingCode { id, created_at: Instant::now(), creator });
        (id, code)
    }

    pub fn is_pairing_code_valid(&self, id: Uuid) -> bool {
        lock_mutex(&self.state).pairings.values().any(|pairing| pairing.id == id && pairing.is_valid())
    }

    /// Revokes every login, pairing code and open connection.
    pub async fn rotate_token(&self, token: String) {
        let previous = std::mem::replace(&mut *lock_mutex(&self.state), State::new(token));
        previous.revocation.cancel();
        // A stored login would be valid again after a restart with the previous token in `MIDTURN_TOKEN`.
        if let Err(error) = self.journal.remove_logins(previous.logins.into_keys().collect()).await {
            tracing::error!("cannot delete the revoked logins: {error}");
        }
    }
}

impl State {
    fn new(token: String) -> Self {
        let (logins, pairings) = Default::default();
        Self {
            token,
            revocation: CancellationToken::new(),
            logins,
            pairings,
            failure_count: 0,
            window_start: Instant::now(),
        }
    }

    /// Each hash includes the token, so rotating the token invalidates every cookie and pairing code.
    fn hash_secret(&self, secret: &str) -> Hash {
        Sha256::new().chain_update(Sha256::digest(&self.token)).chain_update(secret).finalize().into()
    }

    fn check_token(&mut self, token: &str) -> Result<Authorization, AuthError> {
        if self.window_start.elapsed() > FAILURE_WINDOW {
            (self.failure_count, self.window_start) = (0, Instant::now());
        }
        let is_match = bool::from(token.as_bytes().ct_eq(self.token.as_bytes()));
        let is_locked_out = self.failure_count >= FAILURES_PER_WINDOW;
        if is_match && (!is_locked_out || self.token.len() >= STRONG_TOKEN_BYTES) {
            return Ok(Authorization(self.revocation.clone()));
        }
        self.failure_count = self.failure_count.saturating_add(1);
        Err(if is_locked_out { AuthError::TooManyFailures } else { AuthError::InvalidCredentials })
    }
}

/// Reads the token at `path`, and creates the file if it is missing or empty.
pub fn load_or_create_token(path: &Path) -> anyhow::Result<String> {
    match fs::read_to_string(path) {
        Ok(token) if !token.trim().is_empty() => Ok(token.trim().to_owned()),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error).context(format!("Cannot read {path:?}")),
        _ => create_token_file(path),
    }
}

pub fn create_token_file(path: &Path) -> anyhow::Result<String> {
    let token = generate_secret();
    paths::replace_file(path, |file| writeln!(file, "{token}")).with_context(|| format!("Cannot write {path:?}"))?;
    Ok(token)
}

/// Returns 122 bits from the operating system's random number generator.
fn generate_secret() -> String {
    Uuid::new_v4().simple().to_string()
}
