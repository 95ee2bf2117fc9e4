//! A tool that an MCP server provides.

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use intent::{ToolKind, ToolStatus};
use rmcp::{
    Peer, RoleClient,
    model::{CallToolRequestParams, ContentBlock, ResourceContents},
};
use serde_json::{Map, Value, json};

use super::{
    context::ToolContext,
    output::{ToolError, ToolOutput},
    permission::Operation,
    tool::Tool,
};
use crate::builtin::model::ToolSpec;

pub struct McpTool {
    pub spec: ToolSpec,
    pub peer: Peer<RoleClient>,
    pub server_name: String,
    /// The tool's name on the server. The name in `spec` is sanitized, and qualified with `server_name`.
    pub remote_name: String,
}

type Arguments = Map<String, Value>;

impl Tool for McpTool {
    type Arguments = Arguments;

    const KIND: ToolKind = ToolKind::Other;

    fn build_spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn format_title(&self, _: &Arguments) -> String {
        format!("{}: {}", self.server_name, self.remote_name)
    }

    async fn execute_call(&self, arguments: Arguments, context: &mut ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let description = format!("{}\n{:#}", self.format_title(&arguments), json!(arguments));
        context.request_permission(Operation::McpCall(description)).await?;
        let request = CallToolRequestParams::new(self.remote_name.clone()).with_arguments(arguments);
        // A stop drops the future of `call_tool`, which sends a cancellation to the server.
        let result =
            context.wait_unless_stopped(self.peer.call_tool(request)).await?.context("The MCP server failed")?;
        let mut texts = Vec::new();
        for (index, block) in result.content.iter().enumerate() {
            texts.push(match get_image_data(block) {
                Some(base64) => attach_image(format!("{} part {}", self.spec.name, index + 1), base64, context).await?,
                None => format_block(block),
            });
        }
        let text = match texts.join("\n") {
            text if text.trim().is_empty() => result.structured_content.unwrap_or(json!({})).to_string(),
            text => text,
        };
        Ok(ToolOutput::new(if result.is_error == Some(true) { ToolStatus::Failed } else { ToolStatus::Done }, text))
    }
}

fn get_image_data(block: &ContentBlock) -> Option<&str> {
    match block {
        ContentBlock::Image(image) => Some(&image.data),
        ContentBlock::Resource(block)
            if let ResourceContents::BlobResourceContents { mime_type: Some(media_type), blob, .. } =
                &block.resource
                && media_type.starts_with("image/") =>
        {
            Some(blob)
        }
        _ => None,
    }
}

/// Returns the text that takes the image's position in the result. An invalid image does not fail the call.
async fn attach_image(name: String, base64: &str, context: &mut ToolContext<'_>) -> Result<String, ToolError> {
    match context.attach_image(name.clone(), BASE64_STANDARD.decode(base64).unwrap_or_default()).await {
        Ok(()) => Ok(format!("[The image {name} follows this result.]")),
        Err(ToolError::Failed(error)) => Ok(format!("[An image is left out. {error:#}]")),
        Err(error) => Err(error),
    }
}

fn format_block(block: &ContentBlock) -> String {
    match block {
        ContentBlock::Text(block) => block.text.clone(),
        ContentBlock::Resource(block) if let ResourceContents::TextResourceContents { text, .. } = &block.resource => {
            text.clone()
        }
        ContentBlock::ResourceLink(link) => format!("[{}: {}]", link.name, link.uri),
        _ => "[A part of the result is neither text nor an image, and is left out.]".to_owned(),
    }
}
