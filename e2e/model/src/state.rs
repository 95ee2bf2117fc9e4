//! The state that a test shares with the request handlers: scripts, rules, gates and recorded requests.

use std::{
    collections::HashSet,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use tokio::sync::watch;

use crate::{
    request::Request,
    script::{Rules, Script, Step},
};

/// The reply to a request that matches no script.
pub const DEFAULT_REPLY: &str = "Noted.";

#[derive(Default)]
pub struct ServerState {
    scripts: Mutex<Vec<Script>>,
    rules: Mutex<Rules>,
    open_gates: watch::Sender<HashSet<String>>,
    reached_gates: watch::Sender<HashSet<String>>,
    requests: watch::Sender<Vec<Request>>,
    next_request_id: AtomicUsize,
}

impl ServerState {
    /// Registers `replies`, one per request, for the requests whose last user message contains `marker`.
    pub fn add_replies(&self, marker: &str, replies: impl IntoIterator<Item = Vec<Step>>) {
        self.add_script(Script {
            marker: marker.to_owned(),
            replies: replies.into_iter().collect(),
            ..Script::default()
        });
    }

    pub fn add_script(&self, script: Script) {
        lock_ignoring_poison(&self.scripts).push(script);
    }

    pub fn set_rules(&self, rules: Rules) {
        *lock_ignoring_poison(&self.rules) = rules;
    }

    /// Opens `gate` permanently, whether or not a reply has reached it.
    pub fn open_gate(&self, gate: &str) {
        self.open_gates.send_modify(|gates| gates.extend([gate.to_owned()]));
    }

    /// Returns once a reply has reached this gate.
    pub async fn wait_for_gate(&self, gate: &str) {
        wait_until(&self.reached_gates, |gates| gates.contains(gate).then_some(())).await;
    }

    pub fn get_requests(&self) -> Vec<Request> {
        self.requests.borrow().clone()
    }

    /// Waits for a request that satisfies `predicate`, and returns the first.
    pub async fn wait_for_request(&self, predicate: impl Fn(&Request) -> bool) -> Request {
        wait_until(&self.requests, |requests| requests.iter().find(|request| predicate(request)).cloned()).await
    }

    /// Waits until at least `count` requests satisfy `predicate`, and returns all that do.
    pub async fn wait_for_requests(&self, count: usize, predicate: impl Fn(&Request) -> bool) -> Vec<Request> {
        wait_until(&self.requests, |requests| {
            let find_matches = || requests.iter().filter(|request| predicate(request));
            (find_matches().count() >= count).then(|| find_matches().cloned().collect())
        })
        .await
    }

    pub fn clear_requests(&self) {
        self.requests.send_modify(Vec::clear);
    }

    pub(crate) fn get_rules(&self) -> Rules {
        lock_ignoring_poison(&self.rules).clone()
    }

    pub(crate) fn allocate_request_id(&self) -> usize {
        self.next_request_id.fetch_add(1, Ordering::Relaxed)
    }

    pub(crate) fn record_request(&self, request: Request) {
        self.requests.send_modify(|requests| requests.push(request));
    }

    pub(crate) fn update_request(&self, id: usize, apply_update: impl FnOnce(&mut Request)) {
        self.requests.send_modify(|requests| {
            if let Some(request) = requests.iter_mut().rfind(|request| request.id == id) {
                apply_update(request);
            }
        });
    }

    pub(crate) async fn block_at_gate(&self, gate: &str) {
        self.reached_gates.send_modify(|gates| gates.extend([gate.to_owned()]));
        wait_until(&self.open_gates, |gates| gates.contains(gate).then_some(())).await;
    }

    /// Selects the marker that occurs last in the user's text, and the oldest script with that marker.
    pub(crate) fn take_reply(&self, request: &Request) -> Vec<Step> {
        let mut scripts = lock_ignoring_poison(&self.scripts);
        let is_applicable =
            |script: &Script| !script.replies.is_empty() && (request.has_tools() || !script.needs_tools);
        let best_match = request.get_last_user_texts().find_map(|text| {
            let candidates = scripts.iter().enumerate().rev().filter(|(_, script)| is_applicable(script));
            let positions = candidates.filter_map(|(index, script)| Some((index, text.rfind(&script.marker)?)));
            positions.max_by_key(|&(_, position)| position)
        });
        match best_match.map(|(index, _)| &mut scripts[index]) {
            Some(script) if script.repeat && script.replies.len() == 1 => script.replies[0].clone(),
            Some(script) => script.replies.remove(0),
            None => vec![Step::new_text(DEFAULT_REPLY)],
        }
    }
}

async fn wait_until<T, Output>(sender: &watch::Sender<T>, find: impl Fn(&T) -> Option<Output>) -> Output {
    let mut receiver = sender.subscribe();
    loop {
        if let Some(output) = find(&receiver.borrow_and_update()) {
            return output;
        }
        receiver.changed().await.expect("the sender is borrowed, so the channel is open");
    }
}

fn lock_ignoring_poison<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
