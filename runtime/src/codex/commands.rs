//! Slash commands. Codex parses none, so each is translated to a method or to a skill input.

use intent::SlashCommand;

use super::{
    client_messages::{ReviewTarget, UserInput},
    server_responses::{Skill, SkillList},
};
use crate::external::Prompt;

const COMPACT: &str = "compact";
const REVIEW: &str = "review";

pub struct Commands {
    skills: Vec<Skill>,
}

pub enum Invocation {
    Message(Vec<UserInput>),
    Compact,
    Review(ReviewTarget),
}

impl From<SkillList> for Commands {
    fn from(SkillList { data }: SkillList) -> Self {
        let skills = data.into_iter().flat_map(|entry| entry.skills);
        Self { skills: skills.filter(|skill| skill.enabled && ![COMPACT, REVIEW].contains(&&*skill.name)).collect() }
    }
}

impl Commands {
    pub fn list_commands(&self) -> Vec<SlashCommand> {
        let methods = [
            (COMPACT, "Summarize the conversation to free context", ""),
            (REVIEW, "Review the uncommitted changes", "[what to review instead]"),
        ];
        let skills = self.skills.iter().map(|skill| (&*skill.name, &*skill.description, ""));
        let commands = methods.into_iter().chain(skills).map(|(name, description, hint)| SlashCommand {
            name: name.to_owned(),
            description: description.to_owned(),
            hint: hint.to_owned(),
        });
        commands.collect()
    }

    pub fn parse_invocation(&self, prompt: &Prompt) -> Invocation {
        let command_line = prompt.text.strip_prefix('/').unwrap_or_default();
        let (name, arguments) = command_line.split_once(char::is_whitespace).unwrap_or((command_line, ""));
        match (name, arguments.trim()) {
            (COMPACT, _) => Invocation::Compact,
            (REVIEW, "") => Invocation::Review(ReviewTarget::UncommittedChanges),
            (REVIEW, instructions) => {
                Invocation::Review(ReviewTarget::Custom { instructions: instructions.to_owned() })
            }
            _ => {
                let skill = self.skills.iter().find(|skill| skill.name == name);
                let skill = skill.map(|skill| UserInput::Skill { name: skill.name.clone(), path: skill.path.clone() });
                Invocation::Message(build_input(prompt).into_iter().chain(skill).collect())
            }
        }
    }
}

pub fn build_input(prompt: &Prompt) -> Vec<UserInput> {
    let text = prompt.get_nonblank_text().map(|text| UserInput::Text { text: text.to_owned() });
    let urls = prompt.images.iter().map(|image| format!("data:{};base64,{}", image.media_type, image.base64));
    text.into_iter().chain(urls.map(|url| UserInput::Image { url })).collect()
}
