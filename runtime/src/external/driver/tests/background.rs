//! Jobs, subagents, and the turns that an agent starts.

use super::*;

#[test]
fn command_that_outlives_its_turn_becomes_a_job() {
    let mut driver = TestDriver::with_accepted_run(AgentProfile { has_background_commands: true, ..build_profile() });
    driver.check_events(
        [build_call_start("a"), build_turn_end(Outcome::Completed)],
        &["1: call a ls", "> ListBackgroundCommands"],
    );
    driver.check_events(
        [build_command_list(&["other", "a"])],
        &["1: call a Backgrounded", "1: job 100 started", "1: ended Completed"],
    );
    driver.check_effect(build_start_turn_effect(NEXT_RUN), &["> start Hello"]);
    driver.check_effect(Effect::EndJob { job: JobId(FIRST_GENERATED_ID) }, &["> terminate a"]);
    driver.check_events([build_termination("a", true)], &[]);
    let result =
        ToolResult { call: CallId("a".to_owned()), status: ToolStatus::Failed, output: None, diffs: Vec::new() };
    driver.check_events([AgentEvent::CommandExited(result)], &["1: background call a Failed", "1: job 100 ended"]);
}

#[test]
fn stop_terminates_commands_and_warns_of_those_that_survive() {
    let notice = "1: notice The agent did not say that it ended this command, so it may still run: ls";
    let mut driver = TestDriver::with_accepted_run(AgentProfile { has_background_commands: true, ..build_profile() });
    driver.check_events([build_call_start("a"), build_call_start("b")], &["1: call a ls", "1: call b ls"]);
    driver.check_effect(STOP, &["> Interrupt"]);
    driver.check_events([build_turn_end(Outcome::Stopped)], &["> ListBackgroundCommands"]);
    driver.check_events([build_command_list(&["a", "b", "other"])], &["> terminate b"]);
    driver.check_events([build_termination("other", true)], &[]);
    driver.check_events([build_termination("b", true)], &["1: call b Unfinished", "> terminate a"]);
    driver.check_events([build_termination("a", false)], &[notice, "1: ended Stopped"]);
}

#[test]
fn stop_terminates_the_jobs_of_its_run() {
    let build_job = |id: &str| {
        AgentEvent::CommandBackgrounded(BackgroundCommand { call: CallId(id.to_owned()), process_id: RpcId::default() })
    };
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_events([build_call_start("a"), build_call_start("b")], &["1: call a ls", "1: call b ls"]);
    driver.check_events([build_job("a")], &["1: call a Backgrounded", "1: job 100 started"]);
    driver.check_effect(STOP, &["> Interrupt", "> terminate a"]);
    driver.check_events([build_job("b")], &["1: call b Backgrounded", "1: job 101 started", "> terminate b"]);
}

#[test]
fn subagent_outlives_its_parent_and_has_its_own_requests_and_stop() {
    let mut driver = TestDriver::with_accepted_run(build_profile());
    driver.check_events([build_subagent_start("x", None), build_subagent_start("x", None)], &["100: subagent of 1"]);
    driver.check_events([build_turn_end(Outcome::Completed)], &["1: ended Completed"]);
    driver.check_events([build_subagent_start("y", Some("x"))], &["101: subagent of 100"]);
    driver.check_events(
        [build_call_start("a"), build_request(Some("a"))].map(|event| build_subagent_event("x", event)),
        &["100: call a ls", "100: request 102 opened"],
    );
    driver.check_effect(
        Effect::Stop { run: RunId(FIRST_GENERATED_ID) },
        &["100: call a Skipped", "> x: Interrupt", "> respond None"],
    );
    driver.check_events([build_subagent_event("x", build_turn_end(Outcome::Stopped))], &["100: ended Stopped"]);
    driver.check_events([build_subagent_start("x", None)], &["103: subagent of 1"]);
}

#[test]
fn user_run_waits_for_a_turn_that_the_agent_started() {
    let mut driver = TestDriver::new(build_profile());
    driver.check_events([AgentEvent::AgentTurnStarted, AgentEvent::AgentTurnStarted], &["100: AgentTurnStarted"]);
    driver.check_effect(Effect::Prepare { run: RUN }, &[]);
    driver.check_events([build_turn_end(Outcome::Completed)], &["100: ended Completed", "1: ready"]);
    driver.check_events([AgentEvent::AgentTurnStarted], &["101: AgentTurnStarted"]);
    driver.check_effect(build_start_turn_effect(RUN), &[]);
    driver.check_effect(STOP, &["1: ended Stopped"]);
    driver.check_effect(build_start_turn_effect(NEXT_RUN), &[]);
    driver.check_events([build_turn_end(Outcome::Completed)], &["101: ended Completed", "> start Hello"]);
}

#[test]
fn prompt_that_joins_a_turn_of_the_agent_takes_over_that_turn() {
    let mut driver = TestDriver::new(build_profile());
    driver.check_effect(build_start_turn_effect(RUN), &["> start Hello"]);
    driver.check_events(
        [AgentEvent::AgentTurnStarted, build_call_start("a"), build_call_end("a")],
        &["100: AgentTurnStarted", "100: call a ls", "100: call a Done"],
    );
    driver.check_events([AgentEvent::TurnAccepted], &["100: ended Completed", "1: accepted", "1: resume token"]);
    driver.check_events([build_turn_end(Outcome::Completed)], &["1: ended Completed"]);
}
