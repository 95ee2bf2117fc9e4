//! The list of tools, and the dispatch of a call by name.

use std::sync::{Arc, LazyLock};

use anyhow::{Context, anyhow};
use futures::future::BoxFuture;
use intent::ToolKind;
use serde_json::{Map, Value};

use super::{
    ask_user,
    coercion::coerce_value,
    context::ToolContext,
    edit_file, find, grep, job,
    output::{ToolError, ToolOutput},
    propose_plan, read_file, shell,
    tool::Tool,
    write_file,
};
use crate::builtin::model::ToolSpec;

static BUILTIN_TOOLS: LazyLock<Vec<Arc<RegisteredTool>>> = LazyLock::new(|| {
    vec![
        RegisteredTool::new(shell::Shell),
        RegisteredTool::new(job::Job),
        RegisteredTool::new(read_file::ReadFile),
        RegisteredTool::new(write_file::WriteFile),
        RegisteredTool::new(edit_file::EditFile),
        RegisteredTool::new(find::Find),
        RegisteredTool::new(grep::Grep),
        RegisteredTool::new(ask_user::AskUser),
        RegisteredTool::new(propose_plan::ProposePlan),
    ]
});

type ArgumentParser = Box<dyn Fn(Value) -> anyhow::Result<ParsedCall> + Send + Sync>;
type CallExecutor = Box<dyn for<'a> FnOnce(ToolContext<'a>) -> BoxFuture<'a, Result<ToolOutput, ToolError>> + Send>;

/// The tools of one step.
pub struct ToolRegistry {
    tools: Vec<Arc<RegisteredTool>>,
}

/// A [`Tool`] with its types erased.
pub struct RegisteredTool {
    pub spec: ToolSpec,
    parser: ArgumentParser,
}

/// A call of a known tool with valid arguments.
pub struct ParsedCall {
    pub kind: ToolKind,
    pub title: String,
    executor: CallExecutor,
}

impl ToolRegistry {
    /// Contains the built-in tools, followed by `additional_tools`.
    pub fn new(additional_tools: Vec<Arc<RegisteredTool>>) -> Self {
        Self { tools: BUILTIN_TOOLS.iter().cloned().chain(additional_tools).collect() }
    }

    pub fn list_specs(&self) -> Vec<&ToolSpec> {
        self.tools.iter().map(|tool| &tool.spec).collect()
    }

    /// The error is sent to the model as the call's result.
    pub fn parse_call(&self, name: &str, input: &str) -> anyhow::Result<ParsedCall> {
        let arguments: Map<String, Value> =
            serde_json::from_str(input).context("The arguments are not a JSON object")?;
        let tool = self.tools.iter().find(|tool| tool.spec.name == name);
        let tool = tool.with_context(|| {
            let names: Vec<_> = self.tools.iter().map(|tool| tool.spec.name.as_str()).collect();
            format!("There is no tool called {name}. The tools are: {}.", names.join(", "))
        })?;
        let mut arguments = Value::Object(arguments);
        coerce_value(&mut arguments, &tool.spec.parameters);
        (tool.parser)(arguments).context("The arguments are wrong")
    }
}

impl RegisteredTool {
    pub fn new<T: Tool>(tool: T) -> Arc<Self> {
        let spec = tool.build_spec();
        let tool = Arc::new(tool);
        let parser: ArgumentParser = Box::new(move |arguments| {
            let arguments: T::Arguments =
                serde_path_to_error::deserialize(arguments).map_err(|error| anyhow!(error.to_string()))?;
            let title = tool.format_title(&arguments);
            let tool = tool.clone();
            let executor: CallExecutor =
                Box::new(move |mut context| Box::pin(async move { tool.execute_call(arguments, &mut context).await }));
            Ok(ParsedCall { kind: T::KIND, title, executor })
        });
        Arc::new(Self { spec, parser })
    }
}

impl ParsedCall {
    pub async fn execute_call(self, context: ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        (self.executor)(context).await
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The comparison is textual, because some servers constrain the model to the order of the properties.
    #[test]
    fn builtin_specs_match_expected_json() {
        let expected: Value = serde_json::from_str(include_str!("expected_specs.json")).unwrap();
        let actual = json!(ToolRegistry::new(Vec::new()).list_specs());
        assert_eq!(actual, expected);
        assert_eq!(actual.to_string(), expected.to_string());
    }

    #[test]
    fn optional_arguments_accept_null() {
        let call =
            ToolRegistry::new(Vec::new()).parse_call("shell", r#"{"command": "ls", "background": null}"#).unwrap();
        assert_eq!((call.kind, call.title.as_str()), (ToolKind::Shell, "ls"));
    }
}
