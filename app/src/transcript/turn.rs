//! The rows of one run, in timeline order. Folding the Worklog hides rows and reorders none.

use icondata_lu::{LuChevronRight, LuCircleStop};
use intent::{
    Row, Turn,
    view::{Role, Worklog},
};
use leptos::prelude::*;

use super::{
    loader::PageLoader,
    message::{PromptRow, SteerRow},
    request::RequestRow,
    result::ResultRow,
    target::ScrollTarget,
    tool::ToolRow,
    work::{NoticeRow, PlanRow, TextRow, ThinkingRow},
};
use crate::{
    api::ApiClient,
    dock::OptionalActionButton,
    state::{RowRef, Session, Store, TurnRef},
    widgets::{For, Icon, Show, format_aria_bool},
};

/// Each batch of rows has its own `For`, so that the cost of appending a row is independent of the run's length.
const BATCH_SIZE: usize = 32;

/// The state that the components of one turn share.
#[derive(Clone, Copy)]
struct TurnContext {
    session: Session,
    turn: StoredValue<TurnRef>,
    target: ScrollTarget,
    worklog: RwSignal<Worklog>,
    /// Whether the user opened or folded the Worklog. `None` leaves it to the run's outcome.
    open_override: RwSignal<Option<bool>>,
    is_open: Memo<bool>,
    /// The conversation is scrolled to its end.
    is_at_end: RwSignal<bool>,
    /// The index after the last placeholder row, if there is one.
    unloaded_end: Memo<Option<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum BatchItem {
    Heading,
    Row(usize),
    /// An index into [`TurnRef::list_subagents`].
    Subagent(usize),
    /// Stands for all placeholder rows, at the position of the last one.
    Loader,
}

#[component]
pub fn TurnView(session: Session, turn: TurnRef, target: ScrollTarget, is_at_end: RwSignal<bool>) -> impl IntoView {
    let worklog = RwSignal::from(turn.get_worklog());
    let turn = StoredValue::new(turn);
    let open_override = RwSignal::new(None);
    let is_open = Memo::new(move |_| worklog.read().is_open(open_override.get()));
    let is_live = Memo::new(move |_| worklog.read().outcome.is_none());
    let unloaded_end = Memo::new(move |_| {
        worklog.track();
        turn.read_value().with_turn(Turn::find_unloaded_end)
    });
    if is_live.get_untracked() {
        // A Worklog that the user has scrolled back to read stays open when its run completes.
        Effect::new(move || {
            if !is_at_end.get() && is_live.get_untracked() {
                open_override.write().get_or_insert(true);
            }
        });
    }
    let context = TurnContext { session, turn, target, worklog, open_override, is_open, is_at_end, unloaded_end };
    let (store, api) = (Store::from_context(), ApiClient::from_context());
    Effect::new(move || context.reveal_target(store, api));
    let run = turn.read_value().get_run_id().to_string();
    let batch_indices = Memo::new(move |_| context.list_batches());
    let label = turn.read_value().with_turn(|turn| Some(format!("Subagent {}", turn.get_subagent()?.name)));
    let class = if label.is_some() { "turn subagent" } else { "turn" };
    view! {
        <article
            class=class
            aria-label=label
            data-run=run
            class:folded=move || !is_open.get()
            class:live=move || is_live.get()
        >
            <For each=move || batch_indices.get() key=|batch_index| *batch_index let:batch_index>
                <Batch context batch_index />
            </For>
        </article>
    }
}

impl TurnContext {
    /// If the scroll target is in this turn, opens the Worklog that hides it, and loads rows until it is loaded.
    fn reveal_target(self, store: Store, api: ApiClient) {
        let Some(location) = self.target.get_location() else { return };
        let turn = self.turn.get_value();
        let is_own_row = turn.get_run_id() == location.run;
        let is_work = is_own_row && self.worklog.read_untracked().roles.get(location.index) == Some(&Role::Work);
        if is_work || turn.contains_run(location.run) && turn.with_turn(|turn| turn.get_subagent().is_some()) {
            self.open_override.set(Some(true));
        }
        if !is_own_row {
            return;
        }
        self.unloaded_end.track();
        match turn.with_turn(|turn| turn.rows.get(location.index).is_none_or(is_loaded)) {
            true => self.target.reveal_row(location),
            false => self.load_older_rows(store, api),
        }
    }

    fn load_older_rows(self, store: Store, api: ApiClient) {
        let Some(before) = self.unloaded_end.get_untracked() else { return };
        let turn = self.turn.get_value();
        store.spawn_task(async move {
            turn.load_rows(api.get_row_page(self.session.id, turn.get_run_id(), before).await?);
            Ok(())
        });
    }

    /// Returns the indices of the batches that have an item.
    fn list_batches(self) -> Vec<usize> {
        self.worklog.track();
        let loader_batch = self.unloaded_end.get().map(|end| (end - 1) / BATCH_SIZE);
        let subagents = self.turn.read_value().list_subagents();
        let has_subagent =
            |index| subagents.iter().any(|(row_count, _)| row_count.saturating_sub(1) / BATCH_SIZE == index);
        let mut indices = vec![0];
        self.turn.read_value().with_turn(|turn| {
            for (index, rows) in turn.rows.chunks(BATCH_SIZE).enumerate().skip(1) {
                if Some(index) == loader_batch || rows.iter().any(is_loaded) || has_subagent(index) {
                    indices.push(index);
                }
            }
        });
        indices
    }

    fn list_batch_items(self, batch_index: usize) -> Vec<BatchItem> {
        self.worklog.track();
        let unloaded_end = self.unloaded_end.get();
        let subagents = self.turn.read_value().list_subagents();
        let push_subagents = |items: &mut Vec<_>, row_count| {
            for (index, _) in subagents.iter().enumerate().filter(|(_, subagent)| subagent.0 == row_count) {
                items.push(BatchItem::Subagent(index));
            }
        };
        let mut items = Vec::new();
        if batch_index == 0 {
            push_subagents(&mut items, 0);
        }
        self.turn.read_value().with_turn(|turn| {
            for (index, row) in turn.rows.iter().enumerate().skip(batch_index * BATCH_SIZE).take(BATCH_SIZE) {
                if is_loaded(row) {
                    items.push(BatchItem::Row(index));
                } else if unloaded_end == Some(index + 1) {
                    items.push(BatchItem::Loader);
                }
                push_subagents(&mut items, index + 1);
            }
        });
        // The heading is an item even while it is hidden. Removing an item makes `For` move the rows after it, which
        // clears their selection and repeats their layout.
        if batch_index == 0 {
            items.insert(usize::from(self.worklog.read().roles.first() == Some(&Role::Prompt)), BatchItem::Heading);
        }
        items
    }
}

fn is_loaded(row: &Row) -> bool {
    !matches!(row, Row::Unloaded(_))
}

#[component]
fn Batch(context: TurnContext, batch_index: usize) -> impl IntoView {
    let items = Memo::new(move |_| context.list_batch_items(batch_index));
    let render_item = move |item| match item {
        BatchItem::Heading => view! {
            <Show when=move || !context.worklog.read().is_empty()>
                <WorklogHeading context />
            </Show>
        }
        .into_any(),
        BatchItem::Row(index) => view! { <RowView context index /> }.into_any(),
        BatchItem::Subagent(index) => render_subagent(context, index),
        BatchItem::Loader => view! { <OlderRows context /> }.into_any(),
    };
    view! {
        <div class="batch">
            <For each=move || items.get() key=|item| *item children=render_item />
        </div>
    }
}

fn render_subagent(context: TurnContext, index: usize) -> AnyView {
    let (_, turn) = context.turn.read_value().list_subagents().swap_remove(index);
    view! { <TurnView session=context.session turn target=context.target is_at_end=context.is_at_end /> }.into_any()
}

#[component]
fn WorklogHeading(context: TurnContext) -> impl IntoView {
    let TurnContext { session, turn, worklog, open_override, is_open, .. } = context;
    let summary = Signal::derive(move || worklog.read().summary.clone());
    let title = worklog.read_untracked().title.clone();
    let stop_button = turn.read_value().with_turn(|turn| turn.get_subagent().map(|_| turn.run)).map(|run| {
        let action = move || session.predicted.read().build_background_stop(run);
        view! { <OptionalActionButton session label="Stop subagent" icon=LuCircleStop action /> }.into_any()
    });
    view! {
        <div class="turn-heading">
            <button
                type="button"
                class="worklog-heading"
                aria-expanded=move || format_aria_bool(is_open.get())
                on:click=move |_| open_override.set(Some(!is_open.get()))
            >
                <Icon icon=LuChevronRight />
                {title.map(|title| view! { <b>{title}</b> })}
                <span>{summary}</span>
            </button>
            {stop_button}
        </div>
    }
}

/// The style sheet hides this loader in a folded Worklog, so it loads nothing there.
#[component]
fn OlderRows(context: TurnContext) -> impl IntoView {
    let store = Store::from_context();
    let api = ApiClient::from_context();
    let load_rows = move || context.load_older_rows(store, api);
    let cursor = Signal::derive(move || context.unloaded_end.get().map(|end| end as u64));
    view! { <PageLoader label="Show earlier work" cursor on_load=load_rows /> }
}

/// A loaded row never changes its variant, so its component is selected only once.
#[component]
fn RowView(context: TurnContext, index: usize) -> impl IntoView {
    let TurnContext { session, turn, .. } = context;
    let row = RowRef::new(turn, index);
    let kind = row.with_row(Row::get_kind_name);
    let message_id = row.with_row(|row| row.get_message().map(|message| message.id.to_string()));
    let body = row.with_row(|data| match data {
        Row::User { message, fallback } => {
            view! { <PromptRow message=message.clone() fallback=fallback.clone() /> }.into_any()
        }
        Row::Steer(_) | Row::Unconfirmed { .. } => view! { <SteerRow session row /> }.into_any(),
        Row::Text(_) => view! { <TextRow row /> }.into_any(),
        Row::Thinking(_) => view! { <ThinkingRow row /> }.into_any(),
        Row::Tool(_) => view! { <ToolRow session row /> }.into_any(),
        Row::Plan(_) => view! { <PlanRow row /> }.into_any(),
        Row::Request { .. } => view! { <RequestRow session row /> }.into_any(),
        Row::Notice(notice) => view! { <NoticeRow notice=notice.clone() /> }.into_any(),
        Row::End { result, .. } => {
            view! { <ResultRow session turn=turn.get_value() result=result.clone() /> }.into_any()
        }
        Row::Unloaded(_) => ().into_any(),
    });
    let get_role_name = move || match row.get_role() {
        Role::Prompt => "prompt",
        Role::Work => "work",
        Role::Steer => "steer",
        Role::Reply => "reply",
        Role::Answer => "answer",
        Role::End => "end",
    };
    view! {
        <div class="row" data-kind=kind data-role=get_role_name data-id=message_id data-index=index.to_string()>
            {body}
        </div>
    }
}
