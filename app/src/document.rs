//! The HTML document around the app.

use std::{future, sync::Arc};

use intent::{Command, CommandId, SessionId};
use leptos::{nonce::use_nonce, prelude::*};
use leptos_meta::MetaTags;
use protocol::InitialData;
use uuid::Uuid;

use crate::{
    INITIAL_DATA_ID,
    api::{HttpClient, Request, ResponseFuture},
    routes::App,
    state::{Connection, Store, Theme},
};

const VIEWPORT: &str = "width=device-width, initial-scale=1, viewport-fit=cover, interactive-widget=resizes-content";
/// Without the focus, keys that are typed between a reload and hydration would be lost. The `autofocus` attribute would
/// open a virtual keyboard, and put the caret before the draft.
const FOCUS_SCRIPT: &str = "{ const box = document.querySelector('.composer textarea'); \
    if (box && document.activeElement == document.body && !matchMedia('(pointer: coarse)').matches) \
    { box.focus(); box.selectionStart = box.value.length; } }";

pub fn render_document(initial_data: InitialData) -> impl IntoView {
    let store = Store::from_initial_data(&initial_data);
    let format_asset_url = |name: &str| format!("{}/{name}", initial_data.assets);
    let script_url = format_asset_url("frontend.js");
    let wasm_url = format_asset_url("frontend_bg.wasm");
    // A module script runs only after the document is parsed, so a classic one starts the compilation.
    let compile_script = format!("const wasmModule = WebAssembly.compileStreaming(fetch('{wasm_url}'));");
    let start_script = format!("import start from '{script_url}'; start({{ module_or_path: wasmModule }});");
    // The theme is set before the WASM loads, so that the first paint already has it.
    let theme_script =
        format!("document.documentElement.dataset.theme = JSON.parse(localStorage.getItem('{}'))", Theme::STORAGE_KEY);
    let focus_script =
        initial_data.open.is_some().then(|| view! { <script nonce=use_nonce() inner_html=FOCUS_SCRIPT></script> });
    // `<` is escaped so that no string in the JSON can close the script element.
    let json = serde_json::to_string(&initial_data).expect("`InitialData` is serializable").replace('<', "\\u003c");
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content=VIEWPORT />
                <MetaTags />
                <script nonce=use_nonce() inner_html=theme_script></script>
                <link rel="preload" href=wasm_url r#as="fetch" r#type="application/wasm" crossorigin="" />
                <script nonce=use_nonce() inner_html=compile_script></script>
                <link rel="stylesheet" href=format_asset_url("style.css") />
                <link rel="modulepreload" href=script_url />
                <link rel="icon" href=format_asset_url("icon.svg") r#type="image/svg+xml" />
                <link rel="apple-touch-icon" href=format_asset_url("icon-192.png") />
                <link rel="manifest" href="/manifest.webmanifest" crossorigin="use-credentials" />
                <script type="module" nonce=use_nonce() inner_html=start_script></script>
            </head>
            <body>
                <App
                    store
                    connection=Arc::new(NullClient)
                    http_client=Arc::new(NullClient)
                    initial_page=initial_data.page
                    initial_session=initial_data.open
                />
                {focus_script}
                <script id=INITIAL_DATA_ID type="application/json" inner_html=json></script>
            </body>
        </html>
    }
}

/// Server rendering runs no effect and no event handler, so it sends neither commands nor requests.
struct NullClient;

impl Connection for NullClient {
    fn generate_command_id(&self) -> CommandId {
        CommandId(Uuid::nil())
    }

    fn send_command(&self, _: SessionId, _: Command) -> Result<(), String> {
        Err("This page is not connected to a server.".to_owned())
    }
}

impl HttpClient for NullClient {
    fn send_request(&self, _: Request) -> ResponseFuture {
        Box::pin(future::pending())
    }
}
