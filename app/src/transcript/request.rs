//! The record of questions or of a proposed plan, with the user's response.

use icondata_lu::{LuClipboardList, LuMessageCircleQuestion};
use intent::{Row, UserRequest, view::Exchange};
use leptos::prelude::*;

use super::work::extract_preview;
use crate::{
    markdown::StaticMarkdown,
    state::{RowRef, Session},
    widgets::{Disclosure, Icon},
};

#[component]
pub fn RequestRow(session: Session, row: RowRef) -> impl IntoView {
    let request =
        row.with_row(|row| if let Row::Request { request, .. } = row { Some(request.clone()) } else { None })?;
    let id = request.id;
    let is_plan = matches!(request.body, UserRequest::Plan(_));
    let render_exchange = move |(index, Exchange { prompt, .. })| {
        let find_response = move |row: &Row| {
            let Row::Request { request, response } = row else { return None };
            request.list_exchanges(response.as_ref()).swap_remove(index).response
        };
        let response = Memo::new(move |_| {
            let is_open = || session.with_snapshot(|snapshot| snapshot.state.is_request_open(id));
            row.with_row(find_response).unwrap_or_else(|| if is_open() { "" } else { "Not answered" }.to_owned())
        });
        let prompt = prompt.to_owned();
        view! {
            {if is_plan { render_plan(prompt) } else { render_question(prompt) }}
            <p class="response typed" dir="auto">
                {Signal::<String>::from(response)}
            </p>
        }
        .into_any()
    };
    Some(request.list_exchanges(None).into_iter().enumerate().map(render_exchange).collect_view())
}

fn render_question(text: String) -> AnyView {
    view! {
        <p class="note">
            <Icon icon=LuMessageCircleQuestion />
            <span>{text}</span>
        </p>
    }
    .into_any()
}

fn render_plan(plan: String) -> AnyView {
    let summary = view! {
        <Icon icon=LuClipboardList />
        <span class="verb">"Proposed plan"</span>
        <span class="gist">{extract_preview(&plan).to_owned()}</span>
    };
    let render_body = move || view! { <StaticMarkdown text=plan.clone() /> }.into_any();
    view! {
        <Disclosure class="step" summary=summary.into_any()>
            <div class="step-body">{render_body()}</div>
        </Disclosure>
    }
    .into_any()
}
