//! The route `/settings`.

mod device;
mod provider;
mod saved_providers;
mod setting;

use intent::{MessageMode, SteerTiming};
use leptos::prelude::*;
use protocol::SettingsChange;

pub use self::device::get_notification_permission;
use self::{device::DeviceSettings, provider::ProviderSettings, setting::Setting};
use super::layout::TopBar;
use crate::{api::ApiClient, state::Store, widgets::RadioGroup};

#[component]
pub fn SettingsPage() -> impl IntoView {
    let store = Store::from_context();
    let footer = Signal::derive(move || {
        store.setup.with(|setup| format!("Midturn {} keeps these in {}.", setup.version, setup.config_file))
    });
    view! {
        <TopBar title="Settings" />
        <div class="settings">
            <section>
                <h2>"Model"</h2>
                <ProviderSettings />
            </section>
            <section>
                <h2>"While the agent works"</h2>
                <MessageSettings />
            </section>
            <section>
                <h2>"This device"</h2>
                <DeviceSettings />
            </section>
            <p class="help">{footer}</p>
        </div>
    }
}

#[component]
fn MessageSettings() -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let save_change = move |change: SettingsChange| {
        store.spawn_task(async move {
            // After a failure, the notification restores the radio button that the browser has unchecked.
            store.setup.set(api.update_settings(&change).await.inspect_err(|_| store.setup.notify())?);
            Ok(())
        });
    };
    let save_mode =
        move |mode| save_change(SettingsChange { default_message_mode: Some(mode), ..SettingsChange::default() });
    let save_timing =
        move |timing| save_change(SettingsChange { steer_timing: Some(timing), ..SettingsChange::default() });
    view! {
        <Setting name="Default action" help="What Enter does during a run. The other action is always beside it.">
            <RadioGroup
                name="Default action"
                options=&[(MessageMode::Queue, "Queue"), (MessageMode::Steer, "Steer")]
                value=move || store.setup.read().settings.default_message_mode
                on_change=save_mode
            />
        </Setting>
        <Setting name="When a steer goes in" help="An agent can cut its message short, or finish it first.">
            <RadioGroup
                name="When a steer goes in"
                options=&[(SteerTiming::Now, "At once"), (SteerTiming::NextStep, "At the next step")]
                value=move || store.setup.read().settings.steer_timing
                on_change=save_timing
            />
        </Setting>
    }
}
