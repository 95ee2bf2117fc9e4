//! The cases. Each ends with an idle session, after which [`Fixture::check_invariants`] runs.

mod background;
mod codewhale;
mod codex;
mod failure;
mod interleaving;
mod preemption;
mod requests;
mod restart;
mod settings;
mod steer;
mod stop;
mod terminal;
mod turn;

use futures::{FutureExt, future::LocalBoxFuture};
use scripted_model::Step;
use serde_json::Value;

use crate::{
    agents::{Agent, CLAUDE, CODEWHALE, CODEX, GEMINI, HERMES, OPENCODE, QWEN, Requirement, SteerSupport},
    blocking_command,
    fixture::Fixture,
};

const TURN: &str = "SAID_turn";
const STEER: &str = "SAID_steer";
const PARTIAL_TEXT: &str = "SAID_half";
const GATE: &str = "gate";
const RACE_ROUND_COUNT: usize = 5;

pub struct Case {
    pub name: &'static str,
    pub run_case: fn(Fixture) -> LocalBoxFuture<'static, Fixture>,
    /// Additional lines for Midturn's config file.
    pub config: &'static str,
    /// The case has no race, and observes only the traffic, so its recording can be replayed.
    pub is_deterministic: bool,
    pub applies_to: fn(&Agent) -> bool,
}

macro_rules! case {
    ($module:ident::$name:ident $(, $field:ident: $value:expr)*) => {
        Case {
            name: stringify!($name),
            run_case: |fixture| $module::$name(fixture).boxed_local(),
            $($field: $value,)*
            ..DEFAULT_CASE
        }
    };
}

const DEFAULT_CASE: Case = Case {
    name: "",
    run_case: |fixture| async { fixture }.boxed_local(),
    config: "",
    is_deterministic: true,
    applies_to: |_| true,
};

const APPROVE_ALL_CONFIG: &str = "approve = 'all'";
/// Turns preemption off, and keeps a steer pending while a command runs, even in the built-in agent.
pub const NEXT_STEP_CONFIG: &str = "steer_timing = 'next_step'";

#[expect(clippy::needless_update, reason = "`case!` supplies the defaults even if a case sets every field")]
pub const CASES: &[Case] = &[
    case!(turn::turn_delivers_attachments_and_answer),
    case!(turn::turn_reports_plan_edit_and_denial),
    case!(turn::long_command_becomes_a_job, applies_to: has_jobs, is_deterministic: false),
    case!(turn::job_ends_with_its_command, applies_to: |agent| has_jobs(agent) && !is_codex_or_claude(agent), is_deterministic: false),
    case!(steer::steer_during_text_reaches_the_model, config: NEXT_STEP_CONFIG),
    case!(
        preemption::steer_cuts_the_message_in_the_same_run,
        applies_to: |agent| agent.is_preemptible || agent.own_steer_support == SteerSupport::Confirmed
    ),
    case!(preemption::steer_waits_if_a_cancel_could_lose_the_turn, applies_to: |agent| agent.discards_unfinished_turns),
    case!(preemption::steer_racing_a_call_that_asks_leaves_a_true_record, applies_to: is_preemptible, is_deterministic: false),
    case!(
        preemption::steer_racing_an_allowed_call_leaves_a_true_record,
        applies_to: is_preemptible,
        is_deterministic: false,
        config: APPROVE_ALL_CONFIG
    ),
    case!(preemption::steer_racing_the_end_of_a_call_does_not_wait, applies_to: |agent| is_claude(agent) || is_codewhale(agent), is_deterministic: false),
    case!(steer::steers_during_a_tool_arrive_in_order),
    case!(steer::steer_waits_for_an_open_approval),
    case!(steer::steer_racing_the_run_end_is_not_lost, is_deterministic: false),
    case!(steer::failed_request_leaves_steer_unapplied),
    case!(stop::stop_settles_a_pending_steer, config: NEXT_STEP_CONFIG),
    case!(stop::stop_and_send_runs_its_message_first),
    case!(stop::stop_ends_the_run_in_each_race, is_deterministic: false),
    case!(background::subagent_work_and_requests_are_on_record, applies_to: has_subagents),
    case!(background::subagent_has_its_own_stop, applies_to: has_subagents),
    case!(background::stop_ends_the_subagents_of_its_run, applies_to: has_subagents),
    case!(background::background_work_outlives_the_idle_timeout_and_a_preemption, applies_to: is_claude, config: "idle_seconds = 1"),
    case!(background::stop_ends_the_jobs_of_its_run, applies_to: |agent| has_jobs(agent) && !is_codex(agent), is_deterministic: false),
    case!(background::turn_cannot_be_scheduled, applies_to: |agent| agent.name == QWEN.name),
    case!(requests::question_waits_for_the_user, applies_to: |agent| agent.build_question_call.is_some(), is_deterministic: false, config: APPROVE_ALL_CONFIG),
    case!(requests::plan_waits_for_feedback_and_acceptance, applies_to: is_claude, config: APPROVE_ALL_CONFIG),
    case!(requests::accepted_plan_grants_nothing_more, applies_to: is_gemini_or_qwen),
    case!(requests::form_of_an_mcp_server_is_a_question, applies_to: is_codex_or_claude),
    case!(requests::password_reaches_the_command_and_is_not_stored, applies_to: |agent| agent.name == HERMES.name),
    case!(background::summarized_subagent_is_on_record_and_can_be_stopped, applies_to: |agent| [HERMES.name, QWEN.name].contains(&agent.name)),
    case!(failure::output_cut_inside_a_character_is_kept, applies_to: |agent| agent.name == OPENCODE.name),
    case!(failure::stop_ends_the_run_of_a_frozen_agent, applies_to: is_claude),
    case!(failure::model_error_after_two_steers_ends_the_run, applies_to: is_claude),
    case!(failure::model_error_after_two_waiting_steers_ends_the_run, applies_to: is_claude, config: NEXT_STEP_CONFIG),
    case!(interleaving::random_interleavings_keep_the_rules, applies_to: is_codex_or_claude),
    case!(restart::killed_runtime_interrupts_the_run, applies_to: has_program),
    case!(restart::idle_runtime_exits_and_resumes, applies_to: has_program, config: "idle_seconds = 1"),
    case!(restart::server_restart_interrupts_the_run, config: NEXT_STEP_CONFIG),
    case!(settings::options_apply_and_are_restored_and_remembered, applies_to: is_codex_or_claude),
    case!(settings::stricter_mode_applies_within_the_run, applies_to: |agent| has_program(agent) && agent.runtime != "custom", is_deterministic: false),
    case!(settings::plan_mode_reaches_the_agent, applies_to: |agent| is_claude(agent) || agent.name == OPENCODE.name || is_gemini_or_qwen(agent)),
    case!(settings::grants_have_a_true_label_and_survive_a_restart, applies_to: is_codex_or_claude),
    case!(settings::commands_are_queued_and_need_no_answer, applies_to: is_codex_or_claude),
    case!(settings::skill_is_listed_and_its_instructions_reach_the_model, applies_to: |agent| ["hermes", "opencode", "qwen"].contains(&agent.name)),
    case!(settings::missing_login_names_the_login_command, applies_to: is_codex_or_claude),
    case!(settings::exceeded_usage_limit_is_reported, applies_to: is_claude),
    case!(settings::chosen_model_is_used_and_restored, applies_to: |agent| agent.name == GEMINI.name),
    case!(terminal::terminal_session_is_listed_shown_and_continued, applies_to: is_codex_or_claude),
    case!(terminal::thread_that_a_terminal_holds_is_not_replaced, applies_to: is_codex),
    case!(terminal::removed_conversation_is_replaced_with_a_warning, applies_to: is_required_program),
    case!(codex::approved_commands_can_write_and_auto_asks_for_none, applies_to: is_codex),
    case!(codex::plan_is_read_only_until_it_is_accepted, applies_to: is_codex),
    case!(codex::question_that_does_not_block_is_answered_in_its_run, applies_to: is_codex),
    case!(codex::subagent_of_the_default_model_has_a_name_and_a_diff, applies_to: is_codex),
    case!(codex::turn_towards_a_goal_is_a_run, applies_to: is_codex),
    case!(codex::review_answers_and_can_be_stopped, applies_to: is_codex),
    case!(codex::rate_limits_are_reported, applies_to: is_codex),
    case!(codex::burst_of_steers_before_a_stop_has_true_receipts, applies_to: is_codex),
    case!(codewhale::subagent_is_on_record_and_survives_a_steer, applies_to: is_codewhale, is_deterministic: false),
    case!(codewhale::subagent_that_outlives_its_run_can_be_stopped, applies_to: is_codewhale, is_deterministic: false),
    case!(codewhale::plan_mode_and_model_apply_to_the_next_turn, applies_to: is_codewhale, is_deterministic: false),
    case!(codewhale::turn_towards_a_goal_is_a_run, applies_to: is_codewhale, is_deterministic: false),
];

fn is_codewhale(agent: &Agent) -> bool {
    agent.name == CODEWHALE.name
}

fn is_codex(agent: &Agent) -> bool {
    agent.name == CODEX.name
}

fn is_codex_or_claude(agent: &Agent) -> bool {
    is_codex(agent) || is_claude(agent)
}

fn is_gemini_or_qwen(agent: &Agent) -> bool {
    [GEMINI.name, QWEN.name].contains(&agent.name)
}

fn has_jobs(agent: &Agent) -> bool {
    agent.build_yielding_shell_call.is_some()
}

fn is_required_program(agent: &Agent) -> bool {
    has_program(agent) && agent.requirement == Requirement::Required
}

fn has_program(agent: &Agent) -> bool {
    agent.program.is_some()
}

fn is_preemptible(agent: &Agent) -> bool {
    agent.is_preemptible
}

fn has_subagents(agent: &Agent) -> bool {
    agent.build_subagent_call.is_some()
}

fn is_claude(agent: &Agent) -> bool {
    agent.name == CLAUDE.name
}

/// Returns the number in the environment variable `name`, which scales a case beyond what CI runs.
fn read_count_variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |count| count.parse().expect("the variable must be a number"))
}

fn build_error_response() -> Step {
    Step::new_status(400, r#"{"error": {"type": "invalid_request_error", "message": "The model refuses."}}"#)
}

/// Starts a run, and returns its id once part of its answer is shown. The rest waits for [`GATE`].
async fn start_streaming_run(fixture: &mut Fixture) -> Value {
    fixture.add_script(
        TURN,
        [vec![Step::new_text(format!("{PARTIAL_TEXT} ")), Step::new_gate(GATE), Step::new_text("and the rest.")]],
    );
    let run = fixture.send_message(TURN).await;
    fixture.wait_for_text(PARTIAL_TEXT).await;
    run
}

/// Starts a run, lets its answer finish, and returns its id after a delay that increases with `round`.
async fn start_ending_run(fixture: &mut Fixture, round: usize, steer_first: Option<&str>) -> Value {
    let [turn, partial_text] = ["SAID_race", PARTIAL_TEXT].map(|marker| format!("{marker}_{round}"));
    fixture.add_script(&turn, [vec![Step::new_text(format!("{partial_text} ")), Step::new_gate(&turn)]]);
    let run = fixture.send_message(&turn).await;
    fixture.wait_for_text(&partial_text).await;
    if let Some(steer) = steer_first {
        fixture.send_steer(&run, steer).await;
    }
    fixture.model.open_gate(&turn);
    for _ in 0..round * round {
        fixture.get_view().await;
    }
    run
}

/// Starts a run, and returns its id once its command blocks. `next_reply` is the model's reply to the command's result.
async fn start_blocking_run(fixture: &mut Fixture, next_reply: Step) -> Value {
    fixture.add_script(TURN, [vec![(fixture.agent.build_shell_call)(blocking_command::COMMAND)], vec![next_reply]]);
    let run = fixture.send_message(TURN).await;
    fixture.wait_for_blocking_command().await;
    run
}

/// Creates the directory `doomed`, and returns a command that removes it. Every agent requests permission for it.
fn prepare_destructive_command(fixture: &Fixture) -> &'static str {
    std::fs::create_dir(fixture.resolve_workspace_path("doomed")).unwrap();
    "rm -rf ./doomed"
}
