//! A session's transcript, dock and composer.

use leptos::prelude::*;

use crate::{composer::Composer, dock::Dock, markdown::Highlighter, state::Session, transcript::TranscriptView};

/// `children` are rendered above the first turn.
#[component]
pub fn Conversation(
    session: Session,
    #[prop(optional)] autofocus: bool,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    provide_context(Highlighter::new());
    view! {
        <div class="conversation">
            <TranscriptView session>{children.map(|children| children())}</TranscriptView>
            <div class="dock">
                <Dock session />
                <Composer session autofocus />
            </div>
            <p class="spoken" role="status">
                {Signal::<String>::from(session.announcement)}
            </p>
        </div>
    }
}
