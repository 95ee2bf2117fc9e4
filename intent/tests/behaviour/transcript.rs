//! Formats states and views as single lines.

use intent::{view::*, *};
use serde_json::Value;

use crate::script::{ScriptSession, derive_uuid, parse_enum};

pub fn format_view(session: &ScriptSession, name: &str) -> String {
    let predicted = PredictedState::from(session.state.clone());
    let get_last_turn = || session.timeline.turns.last().unwrap();
    match name.split(' ').collect::<Vec<_>>()[..] {
        [""] => format_session(session),
        ["waiting"] => format_waiting_state(session).join(" | "),
        ["composer"] => format_composer(session, &predicted.build_composer(MessageMode::default(), None)),
        ["composer", "editing"] => format_composer(
            session,
            &predicted.build_composer(MessageMode::default(), predicted.state.edits.first().copied()),
        ),
        ["composer", mode] => format_composer(session, &predicted.build_composer(parse_enum(mode), None)),
        ["pickers"] => join_items(predicted.build_pickers(Mode::Ask, false), |picker| {
            let labels =
                picker.choices.iter().map(|choice| choice.label.clone() + if choice.is_selected { "*" } else { "" });
            format!("{} {}", picker.label, labels.collect::<Vec<_>>().join(" "))
        }),
        ["picker", "summary"] => summarize_pickers(&predicted.build_pickers(Mode::Ask, false)),
        ["commands", text] => join_items(predicted.list_matching_commands(text), |command| command.name),
        ["strip"] => format_strip(session, &predicted.build_strip()),
        ["pending"] => format_pending_rows(session, &predicted),
        ["returned"] => join_items(predicted.build_returned_rows(), |row| {
            format!(
                "{}: {}{}",
                row.message.content.text,
                row.reason,
                format_controls(session, [&Some(row.queue)], &row.controls)
            )
        }),
        ["card"] => predicted.build_approval_card().map_or_else(String::new, |card| {
            let buttons = format_actions(session, [&Some(card.allow), &card.allow_for_session, &Some(card.deny)]);
            format!("{}{buttons}{}", card.permission.title, if card.has_pending_steer { " guidance waits" } else { "" })
        }),
        ["unapproved", "calls"] => {
            let titles = get_last_turn().rows.iter().filter_map(|row| match row {
                Row::Tool(tool) if tool.approval.is_some_and(ToolApproval::is_unanswered) => Some(&tool.call.title),
                _ => None,
            });
            join_items(titles, String::clone)
        }
        ["request"] => predicted
            .build_request_card()
            .map_or_default(|card| format!("{}{}", find_name(session, card.request.id.0), format_notes(card.subagent))),
        ["detached"] => predicted.build_detached_work().map_or_default(|work| work.summary),
        ["nesting"] => join_items(&session.timeline.turns, |turn| format!("{:?}", turn.parent_row_count)),
        ["worklog"] => {
            let log = get_last_turn().build_worklog();
            let fold = if log.is_empty() {
                "empty"
            } else if log.is_open(None) {
                "open"
            } else {
                "folded"
            };
            format!("{} ({fold}): {}", log.summary, join_items(log.roles, |role| format!("{role:?}")))
        }
        ["offers"] => {
            let follow_up = get_last_turn().build_worklog().follow_up.map(|offer| (offer.label, offer.action));
            let again =
                get_last_turn().rows.iter().filter_map(Row::build_resend_action).map(|action| ("Send again", action));
            join_items(follow_up.into_iter().chain(again), |(label, action)| {
                format!("{label}: {}", action.get_content().unwrap().text.replace('\n', "/"))
            })
        }
        ["steps"] => {
            let pending = predicted.build_pending_rows().into_iter().flat_map(|row| row.steps);
            join_items(get_last_turn().rows.iter().flat_map(Row::get_receipt_steps).chain(pending), |step| {
                format!("{} {}", step.name, step.at.0 / 1000)
            })
        }
        ["status"] => {
            let Status { queued, needs_user, last_outcome, .. } = session.state.get_status();
            let flags = [(needs_user, ", needs you"), (session.state.is_live(), ", live")];
            let flags: String = flags.into_iter().filter_map(|(is, word)| is.then_some(word)).collect();
            format!("{queued} queued{flags}{}", last_outcome.map(|outcome| format!(", {outcome}")).unwrap_or_default())
        }
        _ => panic!("no such view: {name}"),
    }
}

pub fn format_effects(session: &ScriptSession, decision: &Decision) -> String {
    let get_text = |message: &Message| message.content.text.clone();
    let effects = join_items(&decision.effects, |effect| match effect {
        Effect::Prepare { .. } => "prepare".to_owned(),
        Effect::StartTurn { message, .. } => format!("turn {}", get_text(message)),
        Effect::Steer { messages, .. } => {
            format!("steer {}", messages.iter().map(get_text).collect::<Vec<_>>().join(" "))
        }
        Effect::Stop { .. } => "cancel".to_owned(),
        Effect::AnswerSideQuestion { message, .. } => format!("side question {}", get_text(message)),
        Effect::Respond { request, response: UserResponse::Permission(decision) } => {
            format!("{decision:?} {}", find_name(session, request.0))
        }
        Effect::Respond { request, response: UserResponse::Answers(answers) } => {
            format!("answers {} to {}", answers.concat().join(" "), find_name(session, request.0))
        }
        Effect::Respond { request, response: UserResponse::Plan(review) } => match review {
            PlanReview::Accept => format!("accept {}", find_name(session, request.0)),
            PlanReview::Feedback(feedback) => format!("feedback {feedback} on {}", find_name(session, request.0)),
        },
        Effect::EndJob { job } => format!("end {}", find_name(session, job.0)),
        Effect::StartCall { call } => format!("start {}", call.0),
        Effect::SetMode(mode) => format!("mode {mode:?}"),
        Effect::SetOption { option, value } => format!("{option} {value}"),
        Effect::Kill => "kill".to_owned(),
    });
    match (effects.is_empty(), decision.events.is_empty()) {
        (true, true) => "nothing".to_owned(),
        (true, false) => "stored only".to_owned(),
        (false, _) => effects,
    }
}

pub fn format_pending_rows(session: &ScriptSession, predicted: &PredictedState) -> String {
    join_items(predicted.build_pending_rows(), |row| {
        let wait = row.waits_for.map(|wait| format!(". {wait}")).unwrap_or_default();
        let kind = if row.is_steer { "steer" } else { "turn" };
        let controls = format_controls(session, [&row.stop_and_send], &row.controls);
        format!("{kind} {}: {}{wait}{controls}", row.message.content.text, row.receipt)
    })
}

pub fn format_strip(session: &ScriptSession, strip: &Strip) -> String {
    let rows = join_items(&strip.rows, |row| {
        let flags = [
            (row.state == RowState::Sending, "sending"),
            (row.state == RowState::Editing, "editing"),
            (row.unsent, "unsent"),
            (row.has_priority, "next"),
            (!row.movable, "fixed"),
        ];
        let notes = flags
            .into_iter()
            .filter(|(is, _)| *is)
            .map(|(_, word)| word.to_owned())
            .chain(row.fallback.as_ref().map(Reason::to_string));
        format!(
            "{}{}{}",
            row.message.content.text,
            format_notes(notes),
            format_controls(session, [&row.steer, &row.stop_and_send], &row.controls)
        )
    });
    let reason = strip.wait_reason.as_ref().map(|reason| format!(" {reason}")).unwrap_or_default();
    let buttons =
        format_actions(session, [&strip.stop_and_send, &strip.pause, &strip.resume, &strip.combine, &strip.edit_last]);
    format!("{rows} |{reason}{buttons}").trim().to_owned()
}

/// Formats the HTTP API's view of the session, so that every script also tests that view.
fn format_session(session: &ScriptSession) -> String {
    let view = build_session_view(session);
    let rows = view["timeline"].as_array().unwrap().iter().map(|row| {
        let is_final = (row["final"] == true).then_some("final");
        let end = row["end"].as_str().filter(|end| *end != "whole");
        let notes = [
            row["receipt"].as_str(),
            end,
            is_final,
            row["status"].as_str(),
            row["output"].as_str(),
            row["exchanges"][0]["response"].as_str(),
        ];
        let text = row["outcome"].as_str().or(row["text"].as_str()).or(row["steps"][0]["text"].as_str()).unwrap();
        format!(
            "{} {text}{}",
            row["kind"].as_str().unwrap(),
            format_notes(notes.into_iter().flatten().filter(|note| !note.is_empty())).replace('\n', "/")
        )
    });
    let timeline = Some(rows.collect::<Vec<_>>().join("; ")).filter(|rows| !rows.is_empty());
    timeline.into_iter().chain(format_waiting_state(session)).collect::<Vec<_>>().join(" | ")
}

fn format_waiting_state(session: &ScriptSession) -> Vec<String> {
    let view = build_session_view(session);
    let mut parts = vec![view["run"]["state"].as_str().unwrap_or("idle").to_owned()];
    for location in ["pending", "queue", "returned"] {
        let rows = join_items(view[location].as_array().unwrap(), |row| {
            let state = row["state"].as_str().filter(|state| *state != "waiting");
            let source = row["source"].as_str().filter(|source| *source != "user");
            let notes = [row["receipt"].as_str(), state, source, row["reason"].as_str().map(abbreviate_reason)];
            format!("{}{}", row["text"].as_str().unwrap().replace('\n', "/"), format_notes(notes.into_iter().flatten()))
        });
        parts.extend((!rows.is_empty()).then(|| format!("{location} {rows}")));
    }
    parts.extend(view["hold"].as_str().map(|hold| format!("held {hold}")));
    parts.extend(view["approval"]["title"].as_str().map(|title| format!("asks {title}")));
    parts.extend(session.state.jobs.iter().map(|job| format!("job {}", job.title)));
    if let Some(runs) = view["background_runs"].as_array() {
        parts.push(format!("background {}", join_items(runs, |run| run["state"].as_str().unwrap().to_owned())));
    }
    parts
}

pub fn build_session_view(session: &ScriptSession) -> Value {
    serde_json::to_value(protocol::api::SessionView::new(&session.state, &session.timeline, Mode::Ask)).unwrap()
}

fn abbreviate_reason(reason: &str) -> &'static str {
    let known = [
        "Too late",
        "stopped",
        "ended before",
        "refused",
        "cannot be steered",
        "may have arrived",
        "withdrew",
        "no longer waiting",
    ];
    known.into_iter().find(|words| reason.contains(words)).unwrap()
}

fn format_composer(session: &ScriptSession, composer: &Composer) -> String {
    let modes = join_items([composer.primary].into_iter().chain(composer.secondary), |mode| {
        assert_eq!(mode.build_action(Content::from_text("typed")).get_content(), Some(&Content::from_text("typed")));
        mode.get_label().to_owned()
    });
    let restriction = composer.steering_restriction.as_ref().map(|reason| format!(" {reason}")).unwrap_or_default();
    format!("{modes}{}{restriction}", format_actions(session, [&composer.stop, &composer.restart_runtime]))
}

fn format_controls<'a>(
    session: &ScriptSession,
    first: impl IntoIterator<Item = &'a Option<Action>>,
    rest: &'a EditControls,
) -> String {
    format_actions(session, first.into_iter().chain([&rest.edit, &rest.cancel_edit, &rest.delete]))
}

fn format_actions<'a>(session: &ScriptSession, actions: impl IntoIterator<Item = &'a Option<Action>>) -> String {
    let actions = join_items(actions.into_iter().flatten(), |action| {
        let json =
            serde_json::to_value(protocol::api::ApiCommand::from(crate::script::build_command("", action.clone())))
                .unwrap();
        let target = json["message"].as_str().map(|id| format!(" {}", find_name(session, id.parse().unwrap())));
        let answer = json["allow"].as_bool().map(|allow| format!(" {allow} {}", json["remember"]));
        format!("{}{}", json["type"].as_str().unwrap(), target.or(answer).unwrap_or_default())
    });
    if actions.is_empty() { actions } else { format!(" [{actions}]") }
}

fn find_name(session: &ScriptSession, id: uuid::Uuid) -> &str {
    session.names.iter().find(|name| derive_uuid(name) == id).unwrap()
}

fn format_notes(notes: impl IntoIterator<Item = impl ToString>) -> String {
    let notes = join_items(notes, |note| note.to_string());
    if notes.is_empty() { notes } else { format!(" ({notes})") }
}

fn join_items<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}
