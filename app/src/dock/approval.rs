//! A permission request. Only its own controls answer it, and it never takes the focus from the composer.

use icondata_lu::{LuArrowDown, LuShieldQuestion};
use intent::{Action, Content, view::ApprovalCard};
use leptos::{ev::SubmitEvent, html::Div, prelude::*};

use crate::{
    state::{Session, Store},
    widgets::{Button, ButtonVariant, Diffs, Icon, Keyed, observe_resize},
};

#[component]
pub fn Approval(session: Session) -> impl IntoView {
    let card = Memo::new(move |_| session.predicted.read().build_approval_card());
    // Keying by request gives each request new buttons, which inherit neither a click nor the focus.
    let key = Memo::new(move |_| card.read().as_ref().map_or_default(|card| card.request.to_string()));
    view! {
        <Keyed key=move || key.get()>
            {card.get_untracked().map(|initial| view! { <PermissionCard session initial card /> }.into_any())}
        </Keyed>
    }
}

/// Shows the request of `initial`. `card` supplies the parts that can change while that request is open.
#[component]
fn PermissionCard(session: Session, initial: ApprovalCard, card: Memo<Option<ApprovalCard>>) -> impl IntoView {
    let store = Store::from_context();
    let ApprovalCard {
        request,
        permission,
        subagent,
        allow,
        allow_for_session,
        allow_for_project,
        remember_label,
        session_scope,
        deny,
        guidance_mode,
        ..
    } = initial;
    let guidance = Memo::new(move |_| session.get_response_text(request, 0));
    let render_allow_button = move |label, caption: String, variant, action: Action| {
        view! { <Button label caption variant on_click=move || session.dispatch_action(action.clone()) /> }
    };
    let has_typed_guidance = move || !guidance.read().trim().is_empty();
    let has_guidance =
        Memo::new(move |_| has_typed_guidance() || card.read().as_ref().is_some_and(|card| card.has_pending_steer));
    let deny_request = Callback::new(move |()| {
        // The guidance goes first, so that the agent receives it together with the denial.
        if has_typed_guidance() {
            let content = Content { model: store.get_model(session.id), ..Content::from_text(guidance.get()) };
            if session.send_action(guidance_mode.build_action(content)).is_none() {
                return;
            }
            session.set_response_text(request, 0, String::new());
        }
        session.dispatch_action(deny.clone());
    });
    let handle_submit = move |event: SubmitEvent| {
        event.prevent_default();
        if has_typed_guidance() {
            deny_request.run(());
        }
    };
    let render_deny_button = move || {
        let label = if has_guidance.get() { "Deny and send my guidance" } else { "Deny" };
        view! { <Button label caption="this request" on_click=deny_request /> }
    };
    let directory = Signal::derive(move || {
        store.find_session(session.id).map_or_default(|info| format!("Workspace: {}", info.workspace))
    });
    let detail = Some(permission.detail).filter(|detail| !detail.is_empty());
    view! {
        <section class="card approval" aria-label="Approval">
            <h2>
                <Icon icon=LuShieldQuestion />
                {permission.title}
            </h2>
            <ScrollableSubject>
                <SubagentName name=subagent />
                <p class="directory">{directory}</p>
                {detail.map(|detail| view! { <pre class="detail">{detail}</pre> })}
                <Diffs diffs=permission.diffs />
            </ScrollableSubject>
            <form class="field" method="dialog" on:submit=handle_submit>
                <input
                    aria-label="Guidance to send with Deny"
                    placeholder="To deny, say what to do instead"
                    autocomplete="off"
                    dir="auto"
                    prop:value=move || guidance.get()
                    on:input=move |event| session.set_response_text(request, 0, event_target_value(&event))
                />
            </form>
            <div class="answers">
                {render_deny_button}
                {allow_for_project.map(|action| {
                    render_allow_button("Allow in this project", session_scope.clone(), ButtonVariant::Plain, action)
                })}
                {allow_for_session
                    .map(|action| render_allow_button(remember_label, session_scope, ButtonVariant::Plain, action))}
                {render_allow_button("Allow", "once".to_owned(), ButtonVariant::Primary, allow)}
            </div>
        </section>
    }
}

#[component]
pub(super) fn SubagentName(name: Option<String>) -> impl IntoView {
    name.map(|name| view! { <p class="directory">{format!("Subagent: {name}")}</p> })
}

/// Shows a label while part of `children` is below the visible area.
#[component]
pub(super) fn ScrollableSubject(children: Children) -> impl IntoView {
    let subject = NodeRef::<Div>::new();
    let has_overflow = RwSignal::new(false);
    let measure_overflow = move || {
        if let Some(element) = subject.try_get_untracked().flatten() {
            // The scroll position is rounded, so the end can be off by a pixel.
            has_overflow.set(element.scroll_height() - element.client_height() - element.scroll_top() > 1);
        }
    };
    Effect::new(move || {
        if let Some(element) = subject.get() {
            observe_resize(&[&element], measure_overflow);
        }
    });
    view! {
        <div class="subject-frame">
            <div class="subject" tabindex="0" node_ref=subject on:scroll=move |_| measure_overflow()>
                {children()}
            </div>
            <p class="overflow-label" hidden=move || !has_overflow.get()>
                <Icon icon=LuArrowDown />
                "Scroll to read the rest"
            </p>
        </div>
    }
}
