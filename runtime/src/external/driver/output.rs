//! The result of one step of the driver.

use intent::{RunId, RuntimeEvent};

use crate::external::turn::{AgentCommand, SubagentId};

#[derive(Default)]
pub struct DriverOutput {
    /// For the session, in order.
    pub events: Vec<(RunId, RuntimeEvent)>,
    /// For the adapter, in order.
    pub commands: Vec<AgentCommand>,
}

impl DriverOutput {
    /// Addresses `command` to `subagent`, or to the main agent if that is `None`.
    pub(super) fn send_command(&mut self, subagent: Option<&SubagentId>, command: AgentCommand) {
        self.commands.push(match subagent {
            Some(id) => AgentCommand::Subagent(id.clone(), Box::new(command)),
            None => command,
        });
    }
}
