//! The settings of this browser, and its login.

use std::time::Duration;

use icondata_lu::{LuBell, LuLogOut, LuSmartphone};
use leptos::{prelude::*, task::spawn_local};
use protocol::Pairing;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Notification, NotificationPermission, js_sys::Reflect};

use super::setting::Setting;
use crate::{
    api::ApiClient,
    state::{Store, Theme},
    widgets::{Button, RadioGroup, use_hydrated},
};

const PAIRING_POLL_INTERVAL: Duration = Duration::from_secs(1);

#[component]
pub fn DeviceSettings() -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let pairing = RwSignal::new(None::<Pairing>);
    let create_pairing = move || {
        store.spawn_task(async move {
            pairing.set(Some(api.create_pairing().await?));
            Ok(())
        });
    };
    let discard_invalid_pairing = move || {
        let Some(id) = pairing.get_untracked().map(|pairing| pairing.id) else { return };
        spawn_local(async move {
            if api.is_pairing_valid(&id).await == Ok(false) {
                pairing.try_update(|pairing| pairing.take_if(|pairing| pairing.id == id));
            }
        });
    };
    Effect::new(move || {
        if let Ok(interval) = set_interval_with_handle(discard_invalid_pairing, PAIRING_POLL_INTERVAL) {
            on_cleanup(move || interval.clear());
        }
    });
    let log_out = move || {
        store.spawn_task(async move {
            api.log_out().await?;
            let _ = location().replace("/");
            Ok(())
        });
    };
    view! {
        <Setting name="Theme" help="Light or dark, or whichever the system uses.">
            <RadioGroup
                name="Theme"
                options=&Theme::OPTIONS
                value=move || store.theme.get()
                on_change=move |theme| store.theme.set(theme)
            />
        </Setting>
        <Setting name="Notifications" help="When a run ends or needs you while you are looking elsewhere.">
            <NotificationStatus />
        </Setting>
        <Setting name="Pair a phone" help="A code that logs one device in, once, within a few minutes.">
            <Button icon=LuSmartphone label="Show a code" on_click=create_pairing />
        </Setting>
        {move || pairing.get().map(|pairing| view! { <PairingCode pairing /> })}
        <Setting name="Login" help="Runs and queues go on without you.">
            <Button icon=LuLogOut label="Log out" on_click=log_out />
        </Setting>
    }
}

#[component]
fn NotificationStatus() -> impl IntoView {
    let store = Store::from_context();
    let is_hydrated = use_hydrated();
    let permission_changed = Trigger::new();
    let request_permission = move || {
        let Ok(promise) = Notification::request_permission() else { return };
        store.spawn_task(async move {
            let _ = JsFuture::from(promise).await;
            permission_changed.notify();
            Ok(())
        });
    };
    move || {
        permission_changed.track();
        let label = match is_hydrated.get().then(get_notification_permission)? {
            Some(NotificationPermission::Default) => {
                return Some(view! { <Button icon=LuBell label="Turn on" on_click=request_permission /> }.into_any());
            }
            Some(NotificationPermission::Granted) => "On",
            Some(_) => "Blocked by the browser",
            None => "Not available here",
        };
        Some(view! { <span class="help">{label}</span> }.into_any())
    }
}

/// Returns `None` if the browser does not support notifications.
pub fn get_notification_permission() -> Option<NotificationPermission> {
    Reflect::has(&window(), &"Notification".into()).unwrap_or(false).then(Notification::permission)
}

#[component]
fn PairingCode(pairing: Pairing) -> impl IntoView {
    let Pairing { url, reachable, qr_path, qr_size, .. } = pairing;
    let instructions = if reachable {
        "Scan this with the phone's camera."
    } else {
        "The server listens on this machine only, so a phone cannot open this yet. Serve it with TLS, or behind a \
         proxy with --public-url."
    };
    view! {
        <figure class="pairing">
            <svg role="img" aria-label="Pairing code" viewBox=format!("0 0 {qr_size} {qr_size}")>
                <path d=qr_path />
            </svg>
            <figcaption>
                <p>{instructions}</p>
                <code>{url}</code>
            </figcaption>
        </figure>
    }
}
