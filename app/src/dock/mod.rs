//! The cards above the composer: banners, the open request, returned messages and the queue.

mod approval;
mod banner;
mod banners;
mod controls;
mod orphaned;
mod reorder;
mod request;
mod returned;
mod strip;
mod strip_row;
mod undo;
mod unsent;

use leptos::prelude::*;

use self::{
    approval::Approval, banners::Banners, orphaned::OrphanedMessages, request::Request, returned::ReturnedMessages,
    strip::StripView,
};
pub use self::{
    controls::{EditButtons, OptionalActionButton, StopAndSendButton},
    unsent::use_outbox_stalled,
};
use crate::state::Session;

#[component]
pub fn Dock(session: Session) -> impl IntoView {
    Effect::new(move || session.restore_responses_of_closed_requests());
    view! {
        <div class="cards">
            <Banners session />
            <Request session />
            <Approval session />
            <ReturnedMessages session />
            <OrphanedMessages session />
        </div>
        <StripView session />
    }
}
