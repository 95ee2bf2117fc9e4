//! The root component and the route table.

use std::sync::Arc;

use leptos::prelude::*;
use leptos_meta::{Title, provide_meta_context};
use leptos_router::{
    components::{FlatRoutes, Route, Router},
    path,
};
use protocol::{OpenSession, Page};

use crate::{
    api::{ApiClient, HttpClient},
    gallery::Gallery,
    pages::{Layout, LoginPage, NotFoundPage, SessionRoute, SettingsPage},
    state::{Connection, Store},
    widgets::Escaped,
};

#[component]
pub fn App(
    store: Store,
    connection: Arc<dyn Connection>,
    http_client: Arc<dyn HttpClient>,
    /// The page that the server rendered.
    initial_page: Page,
    /// The session that the server rendered, if any.
    initial_session: Option<OpenSession>,
) -> impl IntoView {
    provide_meta_context();
    provide_context(store);
    provide_context(connection);
    provide_context(ApiClient::new(http_client));
    let initial_session = StoredValue::new(initial_session);
    let page = match initial_page {
        // The server renders these two pages at any URL, so they are not routes.
        Page::Login { error } => view! { <LoginPage error /> }.into_any(),
        Page::NotFound => view! { <NotFoundPage /> }.into_any(),
        // No client-side link crosses between the gallery and the other routes, so the layout is chosen once.
        Page::Session(_) | Page::Settings | Page::Gallery => {
            let render_routes = move || view! { <AppRoutes initial_session /> }.into_any();
            let render_page = move || match initial_page {
                Page::Gallery => render_routes(),
                _ => view! { <Layout>{render_routes()}</Layout> }.into_any(),
            };
            view! { <Router>{render_page()}</Router> }.into_any()
        }
    };
    view! {
        <Title formatter=move |subject: String| format_title(store, &subject) />
        {page}
    }
}

/// Uses `FlatRoutes`, because nested routes make the bundle larger.
#[component]
fn AppRoutes(initial_session: StoredValue<Option<OpenSession>>) -> impl IntoView {
    view! {
        <FlatRoutes fallback=NotFoundPage>
            <Route path=path!("/s/:id") view=move || view! { <SessionRoute initial_session /> } />
            <Route path=path!("/settings") view=SettingsPage />
            <Route path=path!("/gallery/*scene") view=Gallery />
        </FlatRoutes>
    }
}

fn format_title(store: Store, subject: &str) -> String {
    // On the server, `leptos_meta` writes the title into the HTML without escaping it.
    if cfg!(feature = "ssr") {
        return format!("{} · Midturn", Escaped(subject));
    }
    match store.count_sessions_needing_attention() {
        0 => format!("{subject} · Midturn"),
        count => format!("({count}) {subject} · Midturn"),
    }
}
