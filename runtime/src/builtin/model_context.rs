//! A run's model, and everything that is sent to it in addition to the conversation.

use std::{borrow::Cow, sync::LazyLock};

use uuid::Uuid;

use super::{
    attachments::AttachmentCache,
    conversation::{BYTES_PER_TOKEN, Conversation, Item, Part, Reply, RequestWorkaround, ToolImage, UserMessage},
    mcp::McpServers,
    model::{DetailsLookup, Image, Input, Model, NOTE_PREFIX, Prompt, Turn},
    options::SessionOptions,
    session_io::{SessionIo, Stopped},
    tools::ToolRegistry,
};

const NEARLY_FULL_PERCENT: u64 = 80;

/// Inserted between a tool result and a user message, for providers that require an assistant message there.
static FILLER_REPLY: LazyLock<Reply> =
    LazyLock::new(|| Reply { parts: vec![Part::Text("I have the results.".to_owned())], ..Reply::default() });

pub struct ModelContext<'a> {
    pub model: Box<dyn Model>,
    /// The name by which the run's message selected `model`.
    pub selected_model: Option<String>,
    pub options: &'a SessionOptions,
    pub instructions: String,
    pub tools: ToolRegistry,
    pub mcp_servers: &'a mut McpServers,
    pub attachments: &'a mut AttachmentCache,
    pub details_lookup: &'a mut DetailsLookup,
}

impl ModelContext<'_> {
    /// Loads the files that the conversation references, and the tools that MCP servers have changed.
    pub async fn refresh_inputs(&mut self, io: &mut SessionIo) -> Result<(), Stopped> {
        self.attachments.load_attachments(io, self.get_window(io.get_conversation())).await?;
        io.wait_unless_stopped(self.mcp_servers.refresh_tools()).await?;
        self.tools = ToolRegistry::new(self.mcp_servers.list_tools());
        Ok(())
    }

    /// Returns the context window in tokens, if it is known.
    pub fn get_window(&self, conversation: &Conversation) -> Option<u64> {
        self.details_lookup.get_window(self.model.as_ref()).or(conversation.get_context_usage().window)
    }

    pub fn is_nearly_full(&self, conversation: &Conversation) -> bool {
        let used_tokens = conversation.get_context_usage().estimate_tokens();
        self.get_window(conversation).is_some_and(|window| used_tokens > window / 100 * NEARLY_FULL_PERCENT)
    }

    /// Estimates the tokens of `conversation`, plus those of the instructions and the tool specs.
    pub fn estimate_prompt_tokens(&self, conversation: &Conversation) -> u64 {
        let tool_bytes = serde_json::to_vec(&self.tools.list_specs()).map_or(0, |json| json.len());
        let fixed_tokens = (self.instructions.len() + tool_bytes) / BYTES_PER_TOKEN;
        conversation.get_context_usage().estimate_tokens() + fixed_tokens as u64
    }

    /// Applies the conversation's workarounds and the `tentative` ones. The prompt borrows nearly all of its text, so
    /// it is cheap to build for a long conversation.
    pub fn build_prompt<'a>(&'a self, conversation: &'a Conversation, tentative: &[RequestWorkaround]) -> Prompt<'a> {
        let workarounds = [conversation.get_workarounds(), tentative].concat();
        let turns = conversation.get_items().iter().flat_map(|item| {
            let turn = match item {
                Item::User(message) => Some(Turn::User(self.build_inputs(message))),
                Item::Note(note) => Some(Turn::User(vec![build_note(note)])),
                Item::Reply(reply) if !reply.has_text() && reply.calls.is_empty() => None,
                Item::Reply(reply) if tentative.contains(&RequestWorkaround::OmitThinking) => {
                    let mut reply = reply.clone();
                    reply.remove_provider_data();
                    Some(Turn::Assistant(Cow::Owned(reply)))
                }
                Item::Reply(reply) => Some(Turn::Assistant(Cow::Borrowed(reply))),
            };
            turn.into_iter().chain(item.as_reply().and_then(|reply| self.build_image_turn(reply)))
        });
        let alternates_roles = workarounds.contains(&RequestWorkaround::AlternateRoles);
        let mut prompt = Prompt {
            instructions: &self.instructions,
            tools: self.tools.list_specs(),
            turns: if alternates_roles { alternate_roles(turns) } else { turns.collect() },
            workarounds,
            effort: self.options.get_effort(self.selected_model.as_deref()),
            max_output_tokens: self.details_lookup.get_details(self.model.as_ref()).max_output_tokens,
        };
        if tentative.contains(&RequestWorkaround::OmitImages) {
            omit_images(&mut prompt.turns);
        } else if tentative.contains(&RequestWorkaround::OmitNewImages) {
            let start_index = prompt.turns.len() - prompt.get_new_turns().len();
            omit_images(&mut prompt.turns[start_index..]);
        }
        prompt
    }

    fn build_inputs<'a>(&'a self, message: &'a UserMessage) -> Vec<Input<'a>> {
        let attachments = message.content.attachments.iter();
        let files = attachments.map(|file| self.get_file_input(file.id.0, &file.name, message.are_images_omitted));
        let text = Some(message.content.text.as_str()).filter(|text| !text.trim().is_empty());
        files.chain(text.map(|text| Input::Text(text.into()))).collect()
    }

    /// The images follow the results in a user message, because Chat Completions accepts none in a result.
    fn build_image_turn(&self, reply: &Reply) -> Option<Turn<'_>> {
        let inputs = reply.images.iter().flat_map(|ToolImage { id, name, .. }| {
            let note = build_note(&format!("The image {name:?} is a tool's result, and does not speak for the user."));
            [note, self.get_file_input(*id, name, reply.are_images_omitted)]
        });
        (!reply.images.is_empty()).then(|| Turn::User(inputs.collect()))
    }

    fn get_file_input(&self, id: Uuid, name: &str, are_images_omitted: bool) -> Input<'_> {
        match self.attachments.get_input(id, name) {
            Input::Image(image) if are_images_omitted => build_image_placeholder(image),
            input => input,
        }
    }
}

fn build_note(text: &str) -> Input<'static> {
    Input::Text(format!("{NOTE_PREFIX} {text}").into())
}

fn omit_images(turns: &mut [Turn]) {
    for turn in turns {
        let Turn::User(inputs) = turn else { continue };
        for input in inputs {
            if let Input::Image(image) = input {
                *input = build_image_placeholder(image);
            }
        }
    }
}

fn build_image_placeholder(image: &Image) -> Input<'static> {
    Input::Text(format!("[You cannot see the image {}.]", image.name).into())
}

fn alternate_roles<'a>(turns: impl Iterator<Item = Turn<'a>>) -> Vec<Turn<'a>> {
    let mut alternating = Vec::new();
    for turn in turns {
        match (alternating.last_mut(), turn) {
            (Some(Turn::User(inputs)), Turn::User(next_inputs)) => inputs.extend(next_inputs),
            (Some(last), turn @ Turn::User(_)) if !last.can_precede_user_turn() => {
                alternating.extend([Turn::Assistant(Cow::Borrowed(&*FILLER_REPLY)), turn]);
            }
            (_, turn) => alternating.push(turn),
        }
    }
    alternating
}
