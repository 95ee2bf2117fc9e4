//! The agent's questions or its proposed plan. Like an approval, it never takes the focus from the composer.

use icondata_lu::{LuClipboardList, LuMessageCircleQuestion};
use intent::{
    Action, Choice, OpenRequest, PlanReview, Question, UserRequest,
    view::{AnswerInput, RequestCard},
};
use leptos::{html::Form, prelude::*, wasm_bindgen::JsCast};
use web_sys::HtmlElement;

use super::approval::{ScrollableSubject, SubagentName};
use crate::{
    markdown::StaticMarkdown,
    state::Session,
    widgets::{Button, ButtonVariant, Icon, Keyed},
};

/// The open request, and one input for each of its questions. A plan has one input, for the feedback.
#[derive(Clone, Copy)]
struct ResponseForm {
    session: Session,
    request: StoredValue<OpenRequest>,
    inputs: RwSignal<Vec<AnswerInput>>,
}

impl ResponseForm {
    fn count_answered(self) -> usize {
        self.inputs.read().iter().filter(|input| !input.is_empty()).count()
    }

    /// The browser stores the input, unless `is_secret`.
    fn update_input(self, index: usize, is_secret: bool, update: &dyn Fn(&mut AnswerInput)) {
        update(&mut self.inputs.write()[index]);
        if !is_secret {
            let input = self.inputs.read_untracked()[index].clone();
            self.store_input(index, input);
        }
    }

    fn store_input(self, index: usize, input: AnswerInput) {
        self.session.set_response_input(self.request.read_value().id, index, input);
    }

    fn submit_response(self) {
        let action = self.request.read_value().build_response_action(&self.inputs.read());
        if self.session.send_action(action).is_some() {
            for index in 0..self.inputs.read_untracked().len() {
                self.store_input(index, AnswerInput::default());
            }
        }
    }
}

#[component]
pub fn Request(session: Session) -> impl IntoView {
    let card = Memo::new(move |_| session.predicted.read().build_request_card());
    // Keying by request gives each request new controls, which inherit neither a click nor the focus.
    let key = Memo::new(move |_| card.read().as_ref().map_or_default(|card| card.request.id.to_string()));
    view! { <Keyed key=move || key.get()>{card.get_untracked().map(|card| render_card(session, card))}</Keyed> }
}

fn render_card(session: Session, RequestCard { request, subagent }: RequestCard) -> AnyView {
    let input_count = request.list_exchanges(None).len();
    let inputs = RwSignal::new(vec![AnswerInput::default(); input_count]);
    let form = ResponseForm { session, request: StoredValue::new(request.clone()), inputs };
    let (label, icon, title, body) = match request.body {
        UserRequest::Questions(questions) => {
            let body = view! { <QuestionsBody form questions subagent /> }.into_any();
            ("Question", LuMessageCircleQuestion, "The agent asks", body)
        }
        UserRequest::Plan(plan) => {
            let body = view! { <PlanBody form plan subagent /> }.into_any();
            ("Proposed plan", LuClipboardList, "Go ahead with this plan?", body)
        }
        UserRequest::Permission(_) => return ().into_any(),
    };
    view! {
        <section class="card approval request" aria-label=label>
            <h2>
                <Icon icon />
                {title}
            </h2>
            {body}
        </section>
    }
    .into_any()
}

#[component]
fn QuestionsBody(form: ResponseForm, questions: Vec<Question>, subagent: Option<String>) -> impl IntoView {
    let element = NodeRef::<Form>::new();
    // A question can be scrolled out of view, so Answer moves to an unanswered one and only Skip omits it.
    let submit_or_focus = move || {
        let unanswered = element.get().and_then(|element| element.query_selector(".unanswered input").ok()?);
        match unanswered {
            Some(input) => _ = input.unchecked_into::<HtmlElement>().focus(),
            None => form.submit_response(),
        }
    };
    let question_count = questions.len();
    let render_skip_button = move || {
        let label = if form.count_answered() == 0 { "Skip" } else { "Skip the rest" };
        (form.count_answered() < question_count)
            .then(|| view! { <Button label on_click=move || form.submit_response() /> })
    };
    let render_question = move |(index, question)| view! { <QuestionFields form index question /> }.into_any();
    view! {
        <ScrollableSubject>
            <SubagentName name=subagent />
            <form method="dialog" node_ref=element on:submit=move |_| submit_or_focus()>
                {questions.into_iter().enumerate().map(render_question).collect_view()}
                // Enter submits a form with several fields only if it has a submit button.
                <button hidden></button>
            </form>
        </ScrollableSubject>
        <div class="answers">
            {render_skip_button} <Button label="Answer" variant=ButtonVariant::Primary on_click=submit_or_focus />
        </div>
    }
}

#[component]
fn QuestionFields(form: ResponseForm, index: usize, question: Question) -> impl IntoView {
    let Question { text, choices, allows_multiple, is_secret } = question.clone();
    let question = StoredValue::new(question);
    let text_label = if choices.is_empty() { "Your answer" } else { "Your own answer" };
    let render_choice = move |(choice_index, Choice { label, description })| {
        let toggle_choice = move |input: &mut AnswerInput| input.toggle_choice(&question.read_value(), choice_index);
        view! {
            <label>
                <input
                    type=if allows_multiple { "checkbox" } else { "radio" }
                    name=format!("question-{index}")
                    prop:checked=move || form.inputs.read()[index].selected.contains(&choice_index)
                    on:change=move |_| form.update_input(index, is_secret, &toggle_choice)
                />
                <b>{label}</b>
                <span>{description}</span>
            </label>
        }
        .into_any()
    };
    let set_text = move |text: String| {
        form.update_input(index, is_secret, &|input| input.set_text(&question.read_value(), text.clone()));
    };
    view! {
        <fieldset class:unanswered=move || form.inputs.read()[index].is_empty()>
            <legend class="typed" dir="auto">
                {text}
            </legend>
            {choices.into_iter().enumerate().map(render_choice).collect_view()}
            <div class="field">
                <ResponseInput form index label=text_label is_secret on_input=set_text />
            </div>
        </fieldset>
    }
}

#[component]
fn PlanBody(form: ResponseForm, plan: String, subagent: Option<String>) -> impl IntoView {
    let is_empty = Signal::derive(move || form.count_answered() == 0);
    let send_feedback = move || {
        if !is_empty.get() {
            form.submit_response();
        }
    };
    let request = form.request.read_value().id;
    let accept_plan = move || form.session.dispatch_action(Action::ReviewPlan { request, review: PlanReview::Accept });
    view! {
        <ScrollableSubject>
            <SubagentName name=subagent />
            <StaticMarkdown text=plan />
        </ScrollableSubject>
        <form class="field" method="dialog" on:submit=move |_| send_feedback()>
            <ResponseInput
                form
                index=0
                label="What to change"
                is_secret=false
                on_input=move |text: String| form.update_input(0, false, &|input| input.text.clone_from(&text))
            />
        </form>
        <div class="answers">
            <Button label="Send feedback" disabled=is_empty on_click=send_feedback />
            <Button label="Accept" variant=ButtonVariant::Primary on_click=accept_plan />
        </div>
    }
}

/// Restores what the browser has stored for input `index`, including its choices.
#[component]
fn ResponseInput(
    form: ResponseForm,
    index: usize,
    label: &'static str,
    is_secret: bool,
    #[prop(into)] on_input: Callback<(String,)>,
) -> impl IntoView {
    let request = form.request.read_value().id;
    Effect::new(move || {
        let input = form.session.get_response_input(request, index);
        if !is_secret && input != form.inputs.read_untracked()[index] {
            form.inputs.write()[index] = input;
        }
    });
    let stored_text = Memo::new(move |_| form.session.get_response_text(request, index));
    let handle_input = move |event| on_input.run((event_target_value(&event),));
    view! {
        <input
            type=if is_secret { "password" } else { "text" }
            aria-label=label
            placeholder=if is_secret { "Sent to the agent, and never stored" } else { label }
            autocomplete="off"
            dir="auto"
            prop:value=move || stored_text.get()
            on:input=handle_input
        />
    }
}
