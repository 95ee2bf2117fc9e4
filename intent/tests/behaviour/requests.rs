//! Questions and plans, and the mode, grants and options of a session.

scripts! {
    question_blocks_the_run_until_it_is_answered: "
        run A
        agent questions Q
        steer S => stored only
        waiting = blocked | pending S (sending)
        card =
        answer Q yes => answers yes to Q, steer S
    "
    plan_is_accepted_or_gets_feedback: "
        run A
        agent proposes P
        agent proposes Q
        revise P shorter => feedback shorter on P
        accept Q => accept Q
        waiting = running
    "
    timeline_records_each_request_with_its_response: "
        run A
        agent questions Q
        agent proposes P
        agent proposes O
        agent questions W
        answer Q yes
        revise P shorter
        accept O
        agent withdraws W
        = user A; request Q (yes); request P (shorter); request O (Accepted); request W | running
    "
    timeline_has_a_placeholder_for_a_secret_answer: "
        run A
        agent questions Q secretly
        answer Q hunter2 => answers hunter2 to Q
        = user A; request Q (<secret>) | running
    "
    request_card_skips_permissions_and_names_the_subagent: "
        run A
        agent asks R
        request =
        agent spawns X
        agent questions Q @2
        request = Q (X)
    "
    response_must_match_its_request: "
        run A
        agent questions Q
        agent asks R
        allow Q => ResponseMismatch
        accept R => ResponseMismatch
        answer Q yes no => ResponseMismatch
    "
    late_response_is_refused_only_if_it_has_text: "
        run A
        agent questions Q
        agent proposes P
        stop
        answer Q yes => RequestClosed
        revise P shorter => RequestClosed
        accept P => nothing
    "
    answer_that_the_agent_did_not_take_is_returned: "
        run A
        agent questions Q
        answer Q yes
        agent answers Done
        agent returns yes
        waiting = idle | returned yes (no longer waiting)
    "
    full_mode_allows_permissions_but_not_questions_or_plans: "
        run A with every feature
        set mode full
        set mode full => nothing
        agent asks R => Allow R
        agent questions Q => stored only
        agent proposes P => stored only
    "
    auto_mode_allows_only_confined_operations: "
        run A with every feature
        set mode auto
        agent asks to write F => Allow F
        agent asks to run C => stored only
    "
    grant_covers_only_the_same_operation: "
        run A
        agent asks to run C
        always allow C
        agent asks to run C => Allow C
        agent asks to run D => stored only
        agent asks to write C => stored only
    "
    prefix_grant_covers_whole_words_of_every_command_until_it_is_revoked: "
        run A
        agent asks to run C with a
        always allow C
        agent asks to run C with b; C c => Allow C
        agent asks to run CC with a => stored only
        agent asks to run C with a; D => stored only
        deny C
        revoke C => stored only
        revoke C => nothing
        agent asks to run C with a => stored only
    "
    project_and_session_grants_together_cover_a_script: "
        run A
        agent asks to run C with a
        allow C in project => Allow C
        agent asks to run D with a
        always allow D
        agent asks to run C with b; D b => Allow C
        revoke C => nothing
    "
    only_a_script_can_be_allowed_for_the_project: "
        run A
        agent asks to write F
        allow F in project => ResponseMismatch
        allow F
        allow F in project => nothing
    "
    single_approval_adds_no_grant: "
        run A
        agent asks to run C
        allow C
        agent asks to run C => stored only
    "
    grant_survives_a_restart: "
        run A
        agent asks to run C
        always allow C
        server restarts
        run B
        agent asks to run C => Allow C
    "
    plan_mode_ignores_grants: "
        run A with every feature
        agent asks to run C
        always allow C
        set mode plan
        agent asks to run C => stored only
    "
    mode_change_leaves_open_requests_to_the_user: "
        run A with every feature
        agent asks R
        set mode full => mode Full
        waiting = blocked | asks R
    "
    mode_must_be_offered_by_the_runtime: "
        run A
        set mode full => UnsupportedMode
    "
    option_takes_only_declared_values: "
        run A
        agent offers effort low high
        agent offers effort low high => nothing
        set effort low => nothing
        set effort high => effort high
        set effort high => nothing
        set effort max => UnknownOption
        set model high => UnknownOption
    "
    mode_and_options_can_be_chosen_before_the_first_run: "
        pickers =
        agent offers modes plan ask
        agent offers effort low high
        pickers = Mode PLAN ASK*, effort LOW* HIGH
        set mode plan => mode Plan
        set mode auto => UnsupportedMode
        set effort high
        pickers = Mode PLAN* ASK, effort LOW HIGH*
    "
    mode_that_the_agent_enters_is_shown_and_not_sent_back: "
        agent offers modes plan ask
        agent enters ask => nothing
        agent enters plan => stored only
        pickers = Mode PLAN* ASK
    "
    picker_summary_names_a_switch_only_while_it_is_on: "
        agent offers modes plan ask
        agent offers fast false true
        picker summary = ASK
        set fast true
        picker summary = ASK · fast
    "
    exactly_matching_command_is_listed_first: "
        agent offers commands review-pr review
        commands /review = review, review-pr
    "
    queued_command_offers_no_steer: "
        agent offers commands compact
        run A
        queue /compact
        strip = /compact [stop_and_send /compact, begin_edit /compact, delete /compact] | [stop_and_send /compact, pause, begin_edit /compact]
    "
    command_is_queued_instead_of_steering: "
        agent offers commands compact
        run A
        queue B
        steer /compact => stored only
        promote /compact => CommandCannotSteer
        steer /etc/hosts => steer /etc/hosts
        waiting = running | pending /etc/hosts (sending) | queue B, /compact
    "
    steer_that_turns_out_to_be_a_command_is_queued: "
        send A
        steer /compact
        agent offers commands compact
        agent starts
        waiting = running | queue /compact
    "
    command_without_an_answer_completes_and_does_not_hold_the_queue: "
        agent offers commands compact
        run /compact
        queue B
        agent ends completed => prepare
        = user /compact; end completed | starting | queue B (sending)
    "
    command_list_completes_only_a_leading_slash: "
        agent offers commands compact review
        commands / = compact, review
        commands /re = review
        commands re =
    "
}

#[crate::test]
fn secret_answer_reaches_the_runtime_and_no_event() {
    let session = crate::script::run_script(
        "
        run A
        agent questions Q secretly
        answer Q hunter2 => answers hunter2 to Q
        ",
    );
    assert!(!format!("{:?}", session.journal).contains("hunter2"));
}

#[crate::test]
fn answer_has_the_selected_labels_in_order_and_then_the_free_text() {
    use intent::{view::AnswerInput, *};

    let choices = ["a", "b", "c"].map(|label| Choice { label: label.to_owned(), description: String::new() }).to_vec();
    let single = Question { text: String::new(), choices, allows_multiple: false, is_secret: false };
    let multiple = Question { allows_multiple: true, ..single.clone() };
    let questions = vec![single.clone(), multiple, Question { is_secret: true, ..single }];
    let mut inputs = vec![AnswerInput::default(); 3];
    for (input, question) in inputs.iter_mut().zip(&questions) {
        for index in [2, 1, 1, 0] {
            input.toggle_choice(question, index);
        }
    }
    inputs[1].set_text(&questions[1], "more".to_owned());
    inputs[2].set_text(&questions[2], "other".to_owned());

    let request = OpenRequest { id: RequestId(uuid::Uuid::nil()), body: UserRequest::Questions(questions) };
    let Action::AnswerQuestions { answers, secret_indices, .. } = request.build_response_action(&inputs) else {
        panic!("expected `AnswerQuestions`")
    };
    assert_eq!(answers, [vec!["a"], vec!["a", "c", "more"], vec!["other"]]);
    assert_eq!(secret_indices, [2]);
}
