//! The interface of built-in tools and MCP tools.

use intent::ToolKind;
use serde::de::DeserializeOwned;

use super::{
    context::ToolContext,
    output::{ToolError, ToolOutput},
};
use crate::builtin::model::ToolSpec;

pub trait Tool: Send + Sync + 'static {
    type Arguments: DeserializeOwned + Send;

    /// Determines how the Worklog presents a call.
    const KIND: ToolKind;

    /// Builds the name, description and schema for the model, usually with [`derive_spec`](super::schema::derive_spec).
    /// Every request contains them, so they should be short.
    fn build_spec(&self) -> ToolSpec;

    /// Formats the title of a call in the Worklog.
    fn format_title(&self, arguments: &Self::Arguments) -> String;

    /// Every long wait must go through `context`, which is how a stop or a steer interrupts the call.
    fn execute_call(
        &self,
        arguments: Self::Arguments,
        context: &mut ToolContext<'_>,
    ) -> impl Future<Output = Result<ToolOutput, ToolError>> + Send;
}
