//! Chooses each next step from the seed.

use std::{collections::BTreeSet, mem};

use client::{MemoryStorage, Storage, composer::ComposerHost};
use fastrand::Rng;
use intent::*;
use protocol::{ApiError, ClientFrame, ServerFrame, api::get_error_code};

use crate::{
    agent::{Agent, AgentKind},
    checker::Checker,
    coverage::Case,
    ground_truth::GroundTruth,
    random::generate_uuid,
    server::{SESSION, Server},
    tab::{SessionPage, Tab},
    typing::{cancel_edit, submit_content, use_composer},
    user::{build_response, choose_action},
    words::iter_words,
};

const STEP_COUNT: usize = 500;
/// Far more steps than any session needs to become quiescent.
const MAX_DRAIN_STEPS: usize = 40_000;
const TAB_COUNT: usize = 3;

pub struct World {
    rng: Rng,
    is_verbose: bool,
    printed_composers: String,
    server: Server,
    tabs: [Tab; TAB_COUNT],
    agent_kind: AgentKind,
    agent: Agent,
    truth: GroundTruth,
    /// Every command that the server has received. A fault can deliver any of them again.
    received_commands: Vec<Command>,
    checker: Checker,
}

impl World {
    pub fn new(seed: u64, is_verbose: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let agent_kind = AgentKind::ALL[seed as usize % AgentKind::ALL.len()];
        let server = Server::default();
        // The first two tabs are in one browser, and the third is on another device.
        let shared_storage = MemoryStorage::default();
        let tabs = [shared_storage.clone(), shared_storage, MemoryStorage::default()]
            .map(|storage| Tab::new(rng.fork(), [storage, MemoryStorage::default()], &server, Timestamp(0)));
        Self {
            rng,
            is_verbose,
            printed_composers: String::new(),
            server,
            tabs,
            agent_kind,
            agent: Agent::new(agent_kind),
            truth: GroundTruth::default(),
            received_commands: Vec::new(),
            checker: Checker::default(),
        }
    }

    /// Returns the cases that this world covered.
    pub fn run_to_completion(mut self) -> BTreeSet<Case> {
        // Low fault rates allow long runs, and high ones exercise recovery.
        let fault_percent = self.rng.choice([0, 1, 3, 10]).unwrap();
        for _ in 0..STEP_COUNT {
            match self.rng.u8(..100) {
                roll if roll < fault_percent => self.inject_fault(),
                ..25 => self.simulate_user(),
                _ => self.step_random_component(),
            }
            self.print_composers();
        }
        self.drain_pending_work();
        self.checker.check_final_state(&self.server, &self.tabs, &self.truth);
        self.checker.covered
    }

    fn simulate_user(&mut self) {
        let index = self.rng.usize(..TAB_COUNT);
        self.focus_tab(index);
        let tab = &mut self.tabs[index];
        match (&tab.page, self.rng.u8(..30)) {
            (None, ..20) => tab.open_session(),
            (None, _) => {}
            (Some(_), 0) => tab.close_session(),
            (Some(page), _) if page.pending.overdue_count > 0 => {
                self.checker.covered.insert(Case::OverdueCommand);
                tab.client.resolve_overdue_commands(SESSION, self.rng.u8(..3) > 0, tab.now);
            }
            (Some(page), ..16) => {
                let action = choose_action(&page.predict_state(), &mut self.rng);
                let command = Command { id: CommandId(generate_uuid(&mut self.rng)), action };
                self.checker.direct_commands.insert(command.id);
                tab.client.send_command(SESSION, command, tab.now).unwrap();
            }
            (Some(_), _) => use_composer(tab, &mut self.checker, &mut self.rng),
        }
        tab.perform_outputs();
        self.deliver_storage_events();
    }

    /// A user takes longer to switch tabs than a tab takes to store an edit.
    fn focus_tab(&mut self, index: usize) {
        for other in (0..TAB_COUNT).filter(|other| *other != index) {
            self.tabs[other].store_edit();
            self.deliver_storage_events();
        }
    }

    fn deliver_storage_events(&mut self) {
        self.tabs.iter_mut().for_each(Tab::handle_storage_event);
    }

    fn print_composers(&mut self) {
        if !self.is_verbose {
            return;
        }
        let format_content = |content: &Content| iter_words(content).collect::<Vec<_>>().join(" ");
        let format_page = |page: &SessionPage| {
            let edit = page.open_edit.as_ref().map(|open_edit| format_content(&open_edit.content));
            format!("{:?}, edit {edit:?}", format_content(&page.draft))
        };
        let pages = self.tabs.each_ref().map(|tab| tab.page.as_ref().map_or_default(format_page)).join(" | ");
        let composers =
            format!("composers: {pages} | server {:?}", format_content(&self.server.draft_record.draft.content));
        if composers != self.printed_composers {
            println!("{composers}");
            self.printed_composers = composers;
        }
    }

    /// Advances one component by one step, which delays all the others.
    fn step_random_component(&mut self) {
        let index = self.rng.usize(..TAB_COUNT);
        let tab = &mut self.tabs[index];
        match self.rng.u8(..13) {
            0..=2 => self.serve_tab(index),
            3 | 4 => {
                for _ in 0..6 {
                    tab.receive_frame();
                }
                self.checker.check_tab(tab, &self.server);
            }
            5 => {
                if let Some(&timer) = self.rng.choice(&tab.timers) {
                    tab.fire_timer(timer);
                }
            }
            6 | 7 => self.agent.handle_next_effect(&mut self.truth),
            8 | 9 => self.agent.take_step(&mut self.rng, &mut self.truth),
            10 => {
                if self.rng.u8(..3) == 0 {
                    self.checker.record_case(Case::UploadAfterLeaving, tab.page.is_none() && !tab.uploads.is_empty());
                    tab.finish_upload();
                } else {
                    tab.store_edit();
                }
                self.deliver_storage_events();
            }
            _ => {
                if let Some(input) = self.agent.events.pop_front() {
                    self.process_input(input);
                }
            }
        }
    }

    /// Accepts the tab's socket, or handles the next frame on it.
    fn serve_tab(&mut self, index: usize) {
        let Some(socket) = &mut self.tabs[index].socket else { return };
        if !mem::replace(&mut socket.is_accepted, true) {
            return socket.to_client.push_back(self.server.build_hello());
        }
        let reply = match socket.to_server.pop_front() {
            Some(ClientFrame::Open { resume, .. }) => {
                socket.is_subscribed = true;
                let catch_up = self.server.build_resync_frame(resume);
                let is_resumed = matches!(&catch_up, ServerFrame::Events { events, .. } if !events.is_empty());
                self.checker.record_case(Case::ResumedStream, is_resumed);
                socket.to_client.push_back(catch_up);
                ServerFrame::Draft { session: SESSION, draft: self.server.draft_record.draft.clone() }
            }
            Some(ClientFrame::Command { command, .. }) => self.process_command(command.into()),
            Some(ClientFrame::Draft { change, .. }) => {
                if self.is_verbose {
                    println!("tab {index} sends {change:?}");
                }
                self.server.draft_record.apply_change(&change);
                let is_merged = self.server.draft_record.draft.content != change.get_composer_content();
                self.checker.record_case(Case::MergedDraft, is_merged);
                self.broadcast_frame(&ServerFrame::Draft {
                    session: SESSION,
                    draft: self.server.draft_record.draft.clone(),
                });
                ServerFrame::DraftSaved { session: SESSION, draft: Ok(self.server.draft_record.draft.clone()) }
            }
            Some(ClientFrame::Seen(_)) | None => return,
        };
        self.tabs[index].socket.as_mut().unwrap().to_client.push_back(reply);
    }

    fn inject_fault(&mut self) {
        let tab = &mut self.tabs[self.rng.usize(..TAB_COUNT)];
        match self.rng.u8(..11) {
            0 | 1 => tab.drop_socket(),
            2..=4 => {
                if let Some(command) = self.rng.choice(&self.received_commands).cloned() {
                    self.process_command(command);
                }
            }
            5 => {
                self.agent = Agent::new(self.agent_kind);
                self.process_input(Input::RuntimeDied(String::new()));
            }
            // The server crashes after a commit, before it publishes, acknowledges or acts.
            6 => {
                let input = match tab.socket.as_mut().and_then(|socket| socket.to_server.pop_front()) {
                    Some(ClientFrame::Command { command, .. }) => Some(Input::Command(command.into())),
                    _ => self.agent.events.pop_front(),
                };
                if let Some(input) = input {
                    self.commit_input(input);
                }
                self.crash_server();
            }
            7 => self.crash_server(),
            // The device sleeps for long enough that its socket times out and its commands become overdue.
            8 => self.tabs.iter_mut().for_each(|tab| tab.now.0 += OutboxEntry::OVERDUE_AFTER_MILLIS + 1),
            _ => {
                // Unloading a page aborts its uploads.
                self.checker.words.record_deletion(tab.uploads.iter().map(|(_, file)| file.name.as_str()));
                tab.reload_page(&self.server, self.rng.bool());
                self.deliver_storage_events();
            }
        }
    }

    fn crash_server(&mut self) {
        if self.server.simulate_crash(self.rng.bool()) {
            self.checker.discard_unsynced_tokens();
        }
        self.agent = Agent::new(self.agent_kind);
        self.tabs.iter_mut().for_each(Tab::drop_socket);
        self.process_input(Input::ServerRestarted);
    }

    /// Returns the frame with the command's result.
    fn process_command(&mut self, command: Command) -> ServerFrame {
        self.received_commands.push(command.clone());
        let id = command.id;
        let result = self.process_input(Input::Command(command)).expect("every command has a result");
        let convert_error = |error| ApiError { code: get_error_code(error).to_owned(), message: String::new() };
        ServerFrame::CommandResult { command: id, result: result.map_err(convert_error) }
    }

    fn process_input(&mut self, input: Input) -> Option<CommandResult> {
        let Decision { events, effects, result } = self.commit_input(input);
        if !events.is_empty() {
            self.broadcast_frame(&ServerFrame::Events { session: SESSION, events });
        }
        for effect in effects {
            match effect {
                Effect::Kill => self.agent = Agent::new(self.agent_kind),
                effect => self.agent.effects.push_back(effect),
            }
        }
        result
    }

    /// The server's clock is random, because no rule may depend on it.
    fn commit_input(&mut self, input: Input) -> Decision {
        let context = DecisionContext::new(Timestamp(self.rng.u64(..1 << 40)), RunId(generate_uuid(&mut self.rng)));
        let before = self.server.snapshot.state.clone();
        let decision = self.server.commit_input(input.clone(), context);
        if self.is_verbose {
            println!("{input:?}\n    {decision:?}");
        }
        self.checker.check_step(&before, &input, &decision, &self.server.snapshot, &self.truth);
        decision
    }

    fn broadcast_frame(&mut self, frame: &ServerFrame) {
        for socket in self.tabs.iter_mut().filter_map(|tab| tab.socket.as_mut()).filter(|socket| socket.is_subscribed) {
            socket.to_client.push_back(frame.clone());
        }
    }

    /// Runs with no faults and no typing until nothing is left to do.
    fn drain_pending_work(&mut self) {
        for _ in 0..MAX_DRAIN_STEPS {
            if !self.server.snapshot.state.has_active_run() && self.tabs.iter().all(Tab::is_quiescent) {
                // An edit that no tab has open is resumed by the next page load.
                match self.tabs.iter_mut().find(|tab| !tab.storage.list_keys("midturn:edit:").is_empty()) {
                    Some(tab) => tab.reload_page(&self.server, false),
                    None => return,
                }
            }
            if self.rng.u8(..20) == 0 {
                self.unblock_session();
            }
            self.step_random_component();
            self.print_composers();
        }
        panic!("rule 6: the session never became quiescent: {:#?}", self.server.snapshot.state);
    }

    /// Confirms overdue commands, saves open edits, responds to a request, and restarts an agent that ignores Stop.
    fn unblock_session(&mut self) {
        for index in 0..TAB_COUNT {
            self.focus_tab(index);
            let tab = &mut self.tabs[index];
            if tab.page.is_none() {
                tab.open_session();
            }
            tab.client.resolve_overdue_commands(SESSION, true, tab.now);
            match tab.get_edit() {
                Some(edit) if tab.get_content().is_empty() => cancel_edit(tab, &mut self.checker, edit),
                Some(_) => submit_content(tab, &mut self.checker, &mut self.rng),
                None => {}
            }
            tab.perform_outputs();
            self.deliver_storage_events();
        }
        let state = &self.server.snapshot.state;
        let stopping_runs = state.run.iter().filter(|run| run.stopping).map(|run| run.id);
        let mut stopping_runs =
            stopping_runs.chain(state.background_runs.iter().filter(|run| run.stopping).map(|run| run.id));
        let restart = stopping_runs.next().filter(|_| self.agent_kind == AgentKind::IgnoresStop);
        let response = state.iter_open_requests().next().map(|(_, request)| build_response(request));
        if let Some(action) = response.or(restart.map(|run| Action::RestartRuntime { run })) {
            let id = CommandId(generate_uuid(&mut self.rng));
            self.process_command(Command { id, action });
        }
    }
}
