//! Pages without the sidebar.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::LoginError;

use crate::widgets::Brand;

#[component]
pub fn LoginPage(error: Option<LoginError>) -> impl IntoView {
    let error_message = error.map(|error| {
        let text = match error {
            LoginError::InvalidToken => "That token is wrong, or the link has expired.",
            LoginError::TooManyFailures => "Too many wrong tokens. Wait a minute, then try again.",
        };
        view! {
            <p class="problem" role="alert">
                {text}
            </p>
        }
    });
    view! {
        <Title text="Log in" />
        <main class="standalone">
            <Brand />
            <h1>"Log in"</h1>
            <p>"Open the link that the server printed when it started, or paste its token here."</p>
            <form class="inline" action="/">
                <label class="field">
                    <span>"Access token"</span>
                    <input type="password" name="token" autocomplete="current-password" required autofocus />
                </label>
                <button class="button primary">"Log in"</button>
            </form>
            {error_message}
        </main>
    }
}

#[component]
pub fn NotFoundPage() -> impl IntoView {
    view! {
        <Title text="Not found" />
        <main class="standalone">
            <Brand />
            <h1>"Nothing here"</h1>
            <p>"The address is wrong, or the session was deleted."</p>
            <a class="button" href="/" rel="external">
                "Go to your sessions"
            </a>
        </main>
    }
}
