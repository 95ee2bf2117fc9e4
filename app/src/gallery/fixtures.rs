//! The sample run that most scenes use.

use intent::{
    Attachment, AttachmentId, CallId, Content, Diff, GrantOffer, OpenRequest, Outcome, PermissionRequest, RequestId,
    RunId, RuntimeEvent, ScriptOffer, Subagent, ToolCall, ToolKind, ToolResult, ToolStatus, Usage, UserRequest, Work,
};

use super::fake_session::FakeSession;

pub const PROMPT: &str = "Fix the flaky login test";
pub const GUIDANCE: &str = "Leave the retries alone. Look at the fixture.";
pub const RESUME_COMMAND: &str = "cd /srv/shop && agent resume 019a4f6e";
pub const TERMINAL_SESSIONS: &str = r#"[{"id":"1","title":"Fix the flaky login test","updated":1767225600000},
{"id":"2","title":"Update the changelog","updated":1767225600000}]"#;
pub const IMAGE_URL: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 8 8'%3E\
    %3Cpath fill='%23bcd' d='M0 0h8v8H0z'/%3E%3Cpath fill='%23578' d='m0 8 3-5 2 3 1-1 2 3z'/%3E%3C/svg%3E";
pub const MARKDOWN: &str = "## What changed\n\nEach test now gets **its own port**, so no two of them race.\n\n\
    ```rust\nfn listen() -> TcpListener {\n    // Port 0 asks the system for a free one.\n    \
    TcpListener::bind(\"127.0.0.1:0\").unwrap()\n}\n```\n\n| Suite | Before | After |\n|---|--:|--:|\n\
    | login | 41 of 50 | 50 of 50 |\n| signup | 50 of 50 | 50 of 50 |\n\n- [x] Remove the shared port\n\
    - [ ] Update the [changelog](https://example.com/changelog)\n\n> The retries are untouched.\n\n\
    ![Timings](https://example.com/timings.png)";

impl FakeSession {
    pub fn start_tool(&mut self, kind: ToolKind, name: &str, title: &str) -> CallId {
        let id = CallId(self.generate_id().to_string());
        let name = name.to_owned();
        let title = title.to_owned();
        self.report_work(Work::ToolCalled(ToolCall { id: id.clone(), name, kind, input: title.clone(), title }));
        id
    }

    pub fn end_tool(&mut self, call: CallId, status: ToolStatus, output: &str, diffs: Vec<Diff>) -> &mut Self {
        self.advance_clock(3).report_work(Work::ToolEnded(ToolResult {
            call,
            status,
            output: Some(output.to_owned()),
            diffs,
        }))
    }

    pub fn run_tool(&mut self, kind: ToolKind, name: &str, title: &str, status: ToolStatus, output: &str) -> &mut Self {
        let call = self.start_tool(kind, name, title);
        self.end_tool(call, status, output, Vec::new())
    }

    /// Starts a run, and leaves it in the middle of a streamed message.
    pub fn start_sample_run(&mut self) -> &mut Self {
        let usage = Usage {
            input: 48_200,
            cached: 31_000,
            output: 950,
            context_used: Some(24_000),
            context_window: Some(128_000),
        };
        self.send_message(PROMPT)
            .report_work(Work::Thinking("A test that fails one time in five usually shares something.".to_owned()))
            .run_tool(ToolKind::Read, "read_file", "tests/login.rs", ToolStatus::Done, "#[test]\nfn login_works() {}")
            .report_event(RuntimeEvent::Usage(usage))
            .stream_text("I'll start with the retry logic in ")
            .stream_text("`src/login.rs`, which")
    }

    pub fn start_steered_run(&mut self) -> &mut Self {
        self.start_sample_run()
            .send_steer(GUIDANCE)
            .execute_effects()
            .stream_text("Understood. Looking at the fixture instead.")
    }

    pub fn complete_run(&mut self) -> &mut Self {
        let edit = self.start_tool(ToolKind::Edit, "edit_file", "tests/fixture.rs");
        self.end_tool(edit, ToolStatus::Done, "", vec![build_sample_diff()])
            .run_tool(ToolKind::Shell, "shell", "cargo test login", ToolStatus::Done, "test result: ok. 50 passed")
            .stream_text("The fixture shared one port between tests. Each now asks the system for a free one.")
            .end_run(Outcome::Completed.into())
    }

    pub fn queue_two_messages(&mut self) -> &mut Self {
        self.queue_message("Then run the whole suite")
            .queue_message("Update the changelog with what you found, and why it was flaky")
    }

    pub fn request_permission(&mut self, title: &str, detail: &str, diffs: Vec<Diff>) -> &mut Self {
        let grant = GrantOffer::RuntimeManaged("Yes, and don't ask again for these commands".to_owned());
        self.open_permission(title, detail, diffs, grant)
    }

    /// Requests permission for `command`, and offers it as a prefix.
    pub fn request_prefix(&mut self, title: &str, command: &str) -> &mut Self {
        let label = format!("commands that start with {command}");
        let offer = ScriptOffer { commands: Vec::new(), leaves_sandbox: false, grants: Vec::new(), label };
        self.open_permission(title, command, Vec::new(), GrantOffer::Script(offer))
    }

    fn open_permission(&mut self, title: &str, detail: &str, diffs: Vec<Diff>, grant: GrantOffer) -> &mut Self {
        let (title, detail) = (title.to_owned(), detail.to_owned());
        self.open_request(UserRequest::Permission(PermissionRequest {
            call: None,
            title,
            detail,
            diffs,
            confined: false,
            grant,
        }))
    }

    pub fn open_request(&mut self, body: UserRequest) -> &mut Self {
        let id = RequestId(self.generate_id());
        self.report_event(RuntimeEvent::RequestOpened(OpenRequest { id, body }))
    }

    /// Starts a subagent that reads a file, and then reports the events of `script`.
    pub fn run_subagent(&mut self, name: &str, script: fn(&mut Self) -> &mut Self) -> &mut Self {
        let subagent = Subagent { parent: self.get_run_id(), call: None, name: name.to_owned() };
        self.subagent_run = Some(RunId(self.generate_id()));
        self.report_event(RuntimeEvent::SubagentStarted(subagent));
        script(self.run_tool(ToolKind::Read, "read_file", "tests/fixture.rs", ToolStatus::Done, ""));
        self.subagent_run = None;
        self
    }

    pub fn build_content_with_files(&mut self, text: &str) -> Content {
        let build_attachment = |(name, media_type): (&str, &str)| Attachment {
            id: AttachmentId(self.generate_id()),
            name: name.to_owned(),
            media_type: media_type.to_owned(),
        };
        let attachments = [("failure.png", "image/png"), ("ci.log", "text/plain")].map(build_attachment).into();
        Content { attachments, ..Content::from_text(text) }
    }
}

pub fn build_sample_diff() -> Diff {
    let patch = "@@ -3,3 +3,3 @@\n fn listen() -> TcpListener {\n-    TcpListener::bind(\"127.0.0.1:8080\").unwrap()\n\
        +    TcpListener::bind(\"127.0.0.1:0\").unwrap()\n }\n";
    Diff { path: "tests/fixture.rs".to_owned(), patch: patch.to_owned() }
}
