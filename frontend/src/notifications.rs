//! System notifications for a run that ends or needs the user while the page does not have the focus.

use app::{get_notification_permission, get_session_title};
use leptos::{prelude::*, task::spawn_local};
use protocol::{Page, SessionInfo};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{NotificationOptions, NotificationPermission, ServiceWorkerRegistration};

pub fn notify_status_change(previous: &SessionInfo, current: &SessionInfo) {
    if let Some(body) = describe_status_change(previous, current)
        && !document().has_focus().unwrap_or(false)
        && get_notification_permission() == Some(NotificationPermission::Granted)
    {
        let title = get_session_title(current).to_owned();
        let options = NotificationOptions::new();
        options.set_body(&body);
        options.set_icon("/icon-192.png");
        // The tag limits all tabs to one notification for each session. The service worker also opens it as a URL.
        options.set_tag(&Page::Session(current.id).to_url());
        spawn_local(async move { _ = show_notification(&title, &options).await });
    }
}

/// Uses the service worker, because phones show no other notifications.
async fn show_notification(title: &str, options: &NotificationOptions) -> Result<(), JsValue> {
    let workers = window().navigator().service_worker();
    JsFuture::from(workers.register("/worker.js")).await?;
    let registration: ServiceWorkerRegistration = JsFuture::from(workers.ready()?).await?.unchecked_into();
    registration.show_notification_with_options(title, options).map(drop)
}

fn describe_status_change(previous: &SessionInfo, current: &SessionInfo) -> Option<String> {
    match (previous.status.run, current.status.run) {
        (Some(_), None) => current.status.last_outcome.map(|outcome| outcome.to_string()),
        _ => (current.status.needs_user && !previous.status.needs_user).then(|| "Needs you".to_owned()),
    }
}
