//! The timeline, followed by the messages that the agent has not accepted yet.

mod loader;
mod message;
mod pending;
mod request;
mod result;
mod scroll;
mod target;
mod tool;
mod turn;
mod work;

use icondata_lu::LuArrowDown;
use intent::Seq;
use leptos::prelude::*;

use self::{loader::PageLoader, pending::PendingRows, scroll::ScrollController, target::ScrollTarget, turn::TurnView};
use crate::{
    api::ApiClient,
    state::{Session, Store, TurnRef},
    widgets::{Button, ButtonVariant, For, Show},
};

#[component]
pub fn TranscriptView(session: Session, children: Children) -> impl IntoView {
    let scroll = ScrollController::new();
    let target = ScrollTarget::from_url(scroll);
    let transcript = session.transcript;
    // Sending a message from this tab scrolls to the end, where the response will appear.
    let last_pending_id =
        Memo::new(move |_| session.predicted.read().build_pending_rows().last().map(|row| row.message.id));
    Effect::new(move || {
        if last_pending_id.get().is_some_and(|id| session.predicted.read_untracked().unsent.contains(&id)) {
            scroll.scroll_to_end();
        }
    });
    let is_following = move || scroll.is_at_end.get() && session.predicted.read().state.has_active_run();
    view! {
        <div class="viewport">
            <div
                class="scroller"
                role="region"
                aria-label="Conversation"
                tabindex="0"
                node_ref=scroll.scroller
                on:scroll=move |_| scroll.handle_scroll()
                on:click=move |event| scroll.handle_click(&event_target(&event))
            >
                <div class="reel" class:following=is_following>
                    <div class="transcript" node_ref=scroll.content>
                        {children()}
                        <Show when=move || transcript.older_cursor.read().is_some()>
                            <OlderTurns session target />
                        </Show>
                        <For each=move || transcript.list_top_level_turns() key=TurnRef::get_key let:turn>
                            <TurnView session turn target is_at_end=scroll.is_at_end />
                        </For>
                        <PendingRows session />
                    </div>
                </div>
            </div>
            <div class="jump">
                <Show when=move || !scroll.is_at_end.get()>
                    <Button
                        variant=ButtonVariant::Icon
                        icon=LuArrowDown
                        label="Jump to the latest"
                        on_click=move || scroll.scroll_to_end()
                    />
                </Show>
            </div>
        </div>
    }
}

#[component]
fn OlderTurns(session: Session, target: ScrollTarget) -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let transcript = session.transcript;
    let load_turns = move || {
        let Some(through) = transcript.older_cursor.get_untracked() else { return };
        store.spawn_task(async move {
            transcript.prepend_turns(through, api.get_turn_page(session.id, through).await?);
            Ok(())
        });
    };
    Effect::new(move || {
        transcript.older_cursor.track();
        let is_loaded = |run| transcript.turns.read_untracked().iter().any(|turn| turn.get_run_id() == run);
        if target.get_location().is_some_and(|location| !is_loaded(location.run)) {
            load_turns();
        }
    });
    let cursor = Signal::derive(move || transcript.older_cursor.get().map(|Seq(seq)| seq));
    view! { <PageLoader label="Show earlier turns" cursor on_load=load_turns /> }
}
