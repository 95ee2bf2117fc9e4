//! The model setup form: select a provider, list its models, then test and save one.

use leptos::{
    ev::{Event, SubmitEvent},
    html::Input,
    prelude::*,
};
use protocol::{Api, NewSession, Preset, ProviderForm, SavedProvider};

use super::saved_providers::SavedProviders;
use crate::{
    api::ApiClient,
    state::Store,
    widgets::{Button, DataList, RadioGroup, Show, format_count},
};

const OPTIONAL_KEY_PLACEHOLDER: &str = "If the server needs one";

/// The status of the form's last request.
#[derive(Clone, PartialEq)]
enum RequestStatus {
    Idle,
    Pending,
    Listed { model_count: usize },
    Saved,
    Failed(String),
}

#[component]
pub fn ProviderSettings() -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let mut presets = store.setup.read_untracked().presets.clone();
    presets.push(build_custom_preset());
    // A provider whose key is in the server's environment is the most likely choice.
    let initial_index = presets.iter().position(|preset| preset.key_found).unwrap_or(0);
    let key_placeholder = RwSignal::new(format_key_placeholder(&presets[initial_index]));
    let form = RwSignal::new(build_form(&presets[initial_index]));
    let models = RwSignal::new(Vec::<String>::new());
    let status = RwSignal::new(RequestStatus::Idle);

    let preset_index = RwSignal::new(initial_index);
    let url_input = NodeRef::<Input>::new();
    let edited_name = Memo::new(move |_| form.with(|form| form.replace.then(|| form.name.clone())));
    let presets = StoredValue::new(presets);

    let reset_form = move |new_form, placeholder| {
        form.set(new_form);
        key_placeholder.set(placeholder);
        models.write().clear();
        status.set(RequestStatus::Idle);
    };
    let load_preset = move |index: usize| {
        if let Some(preset) = presets.read_value().get(index) {
            preset_index.set(index);
            reset_form(build_form(preset), format_key_placeholder(preset));
        }
    };
    let cancel_edit = move || load_preset(preset_index.get_untracked());
    let edit_provider = Callback::new(move |SavedProvider { name, api, url, models: saved_models, has_key }| {
        let default_model = store.setup.read_untracked().default_model.clone();
        let default_model = default_model.and_then(|model| Some(model.strip_prefix(&format!("{name}:"))?.to_owned()));
        let model = default_model.or_else(|| saved_models.first().cloned());
        let placeholder = if has_key { "Kept, unless the host changes" } else { OPTIONAL_KEY_PLACEHOLDER };
        reset_form(ProviderForm { name, api, url, key: None, model, replace: true }, placeholder.to_owned());
        models.set(saved_models);
        if let Some(input) = url_input.get_untracked() {
            let _ = input.focus();
        }
    });
    let render_options = move || {
        let labels = match edited_name.get() {
            Some(name) => vec![name],
            None => presets.read_value().iter().map(|preset| preset.label.clone()).collect(),
        };
        let selected_index = preset_index.get().min(labels.len() - 1);
        let render_option = |(index, label): (usize, String)| {
            let is_selected = index == selected_index;
            view! {
                <option value=index.to_string() selected=is_selected prop:selected=is_selected>
                    {label}
                </option>
            }
        };
        labels.into_iter().enumerate().map(render_option).collect_view()
    };
    let select_preset = move |event| load_preset(event_target_value(&event).parse().unwrap_or_default());
    let list_models = move || {
        status.set(RequestStatus::Pending);
        store.spawn_task(async move {
            let result = api.list_models(&form.get_untracked()).await;
            status.set(match &result {
                Ok(names) => RequestStatus::Listed { model_count: names.len() },
                Err(message) => RequestStatus::Failed(message.clone()),
            });
            if let Ok([only_model]) = result.as_deref() {
                form.write().model = Some(only_model.clone());
            }
            models.set(result.unwrap_or_default());
            Ok(())
        });
    };
    let save_provider = move |event: SubmitEvent| {
        event.prevent_default();
        status.set(RequestStatus::Pending);
        store.spawn_task(async move {
            match api.save_provider(&form.get_untracked()).await {
                Ok(setup) => {
                    store.setup.set(setup);
                    if edited_name.read_untracked().is_some() {
                        cancel_edit();
                    }
                    // The key belongs to the saved URL, and must not be submitted with the next one.
                    form.write().key = None;
                    status.set(RequestStatus::Saved);
                }
                Err(message) => status.set(RequestStatus::Failed(message)),
            }
            Ok(())
        });
    };
    let description = Signal::derive(move || match &store.setup.read().default_model {
        Some(model) => format!("New sessions use {model}. Saving another model makes that the default."),
        None => "No model is set up yet. The key stays on the server, and is never sent to a browser.".to_owned(),
    });
    view! {
        <SavedProviders on_edit=edit_provider />
        <form class="provider" aria-label="Model set-up" method="dialog" on:submit=save_provider>
            <p class="help">{description}</p>
            <label class="field">
                <span>"Provider"</span>
                <select disabled=move || edited_name.read().is_some() on:change=select_preset>
                    {render_options}
                </select>
            </label>
            <div class="field">
                <span>"API"</span>
                <RadioGroup
                    name="API"
                    options=&[(Api::OpenAi, "OpenAI-compatible"), (Api::Responses, "Responses"), (Api::Anthropic, "Anthropic")]
                    value=move || form.read().api
                    on_change=move |api| form.write().api = api
                />
            </div>
            <label class="field">
                <span>"Base URL"</span>
                <input
                    node_ref=url_input
                    type="url"
                    required
                    placeholder="http://127.0.0.1:8080/v1"
                    prop:value=move || form.read().url.clone()
                    on:input=move |event| form.write().url = event_target_value(&event)
                />
            </label>
            <label class="field">
                <span>"Key"</span>
                <input
                    type="password"
                    autocomplete="off"
                    placeholder=move || key_placeholder.get()
                    prop:value=move || form.read().key.clone().unwrap_or_default()
                    on:input=move |event| form.write().key = read_optional_value(&event)
                />
            </label>
            <div class="inline">
                <label class="field">
                    <span>"Model name"</span>
                    <input
                        required
                        list="models"
                        spellcheck="false"
                        autocapitalize="none"
                        prop:value=move || form.read().model.clone().unwrap_or_default()
                        on:input=move |event| form.write().model = read_optional_value(&event)
                    />
                </label>
                <DataList id="models" values=models />
                <Button label="List models" on_click=list_models />
            </div>
            <div class="inline outcome">
                <div role="status">{move || view! { <StatusMessage status=status.get() /> }}</div>
                <Show when=move || edited_name.read().is_some()>
                    <Button label="Cancel" on_click=cancel_edit />
                </Show>
                <button class="button primary" disabled=move || status.get() == RequestStatus::Pending>
                    "Test and save"
                </button>
            </div>
        </form>
    }
}

#[component]
fn StatusMessage(status: RequestStatus) -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let start_button = (status == RequestStatus::Saved)
        .then(|| view! { <Button label="Start a session" on_click=move || store.create_session(api, NewSession::default()) /> });
    let (class, text) = match status {
        RequestStatus::Idle => return None,
        RequestStatus::Pending => ("help", "Asking the provider".to_owned()),
        RequestStatus::Listed { model_count } => {
            ("help", format!("It has {}. The field above suggests them.", format_count(model_count, "model")))
        }
        RequestStatus::Saved => ("success", "The model replied, and is saved.".to_owned()),
        RequestStatus::Failed(message) => ("problem", message),
    };
    Some(view! {
        <p class=class>{text}</p>
        {start_button}
    })
}

/// Returns the trimmed value of the event's input, or `None` if it is empty.
fn read_optional_value(event: &Event) -> Option<String> {
    Some(event_target_value(event).trim().to_owned()).filter(|value| !value.is_empty())
}

fn format_key_placeholder(preset: &Preset) -> String {
    match &preset.key_variable {
        Some(variable) if preset.key_found => format!("Found in {variable}"),
        Some(_) => String::new(),
        None => OPTIONAL_KEY_PLACEHOLDER.to_owned(),
    }
}

fn build_custom_preset() -> Preset {
    Preset {
        // The server derives a name from the URL.
        name: String::new(),
        label: "Another provider".to_owned(),
        api: Api::OpenAi,
        url: String::new(),
        key_variable: None,
        key_found: false,
    }
}

fn build_form(preset: &Preset) -> ProviderForm {
    ProviderForm { name: preset.name.clone(), api: preset.api, url: preset.url.clone(), ..ProviderForm::default() }
}
