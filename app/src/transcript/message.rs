//! The user's messages and their receipts.

use icondata_lu::{LuCheck, LuCheckCheck, LuCircleHelp, LuClock, LuCloudOff, LuCornerDownRight, LuRotateCw};
use intent::{
    Message, Reason, Row,
    view::{Receipt, ReceiptStep, format_duration},
};
use leptos::prelude::*;

use crate::{
    state::{RowRef, Session},
    widgets::{Button, ButtonVariant, Disclosure, Icon, LocalTime, MessageContent},
};

#[component]
pub fn MessageBubble(message: Message, #[prop(optional)] is_steer: bool) -> impl IntoView {
    let steer_marker = is_steer.then(|| {
        view! {
            <span class="steer-mark" role="img" aria-label="Steer">
                <Icon icon=LuCornerDownRight />
            </span>
        }
    });
    view! {
        <div class="said">
            {steer_marker} <div class="bubble">
                <MessageContent content=message.content />
            </div>
        </div>
    }
}

#[component]
pub fn PromptRow(message: Message, fallback: Option<Reason>) -> impl IntoView {
    view! {
        <MessageBubble message />
        {fallback.map(|reason| view! { <p class="aside">{format!("{reason}. It went as a turn of its own.")}</p> })}
    }
}

#[component]
pub fn SteerRow(session: Session, row: RowRef) -> impl IntoView {
    let message = row.with_row(|row| row.get_message().cloned());
    let receipt = Memo::new(move |_| row.with_row(|row| Some((row.get_receipt()?, row.get_receipt_steps()))));
    let unconfirmed_note = row.with_row(|row| {
        let Row::Unconfirmed { times, may_linger, .. } = row else { return None };
        let resend_action = row.build_resend_action()?;
        let resend_message = move || session.dispatch_action(resend_action.clone());
        let at = times.delivered;
        let warning = may_linger.then_some(" It may still reach the next turn.");
        Some(view! {
            <p class="aside">"Sent at " <LocalTime at /> ". This agent does not say whether it used it." {warning}</p>
            <Button variant=ButtonVariant::Quiet icon=LuRotateCw label="Send again" on_click=resend_message />
        })
    });
    view! {
        {message.map(|message| view! { <MessageBubble message is_steer=true /> })}
        <ReceiptView receipt />
        {unconfirmed_note}
    }
}

/// A receipt, which expands to the time and the evidence of each of its steps.
#[component]
pub fn ReceiptView(receipt: Memo<Option<(Receipt, Vec<ReceiptStep>)>>) -> impl IntoView {
    move || receipt.get().map(|(receipt, steps)| view! { <ReceiptDetails receipt steps /> })
}

#[component]
fn ReceiptDetails(receipt: Receipt, steps: Vec<ReceiptStep>) -> impl IntoView {
    let icon = match receipt {
        Receipt::NotSentYet => LuCloudOff,
        Receipt::Sending => LuClock,
        Receipt::Delivered => LuCheck,
        Receipt::Applied => LuCheckCheck,
        Receipt::Unconfirmed => LuCircleHelp,
    };
    let stored_at = steps.first().map(|step| step.at);
    let format_latency = move |step: &ReceiptStep| match step.at.get_millis_since(stored_at.unwrap_or(step.at)) {
        millis @ 0..100 => format!("{millis} ms"),
        millis => format_duration(millis),
    };
    let label = match steps.last() {
        Some(last_step) if receipt == Receipt::Applied => format!("{receipt} · {}", format_latency(last_step)),
        _ => receipt.to_string(),
    };
    let summary = view! {
        <Icon icon />
        {label}
    }
    .into_any();
    let render_step = move |step: &ReceiptStep| {
        let ReceiptStep { name, at, evidence } = *step;
        let latency = format!(" · +{}", format_latency(step));
        view! {
            <li>
                <b>{name}</b>
                <span class="when">
                    <LocalTime at />
                    {latency}
                </span>
                <p>{evidence}</p>
            </li>
        }
    };
    let body = if steps.is_empty() {
        view! { <div class="label">{summary}</div> }.into_any()
    } else {
        view! {
            <Disclosure class="steps" summary>
                <ol>{steps.iter().map(render_step).collect_view()}</ol>
            </Disclosure>
        }
        .into_any()
    };
    view! {
        <div class="receipt" data-receipt=receipt.get_name()>
            {body}
        </div>
    }
}
