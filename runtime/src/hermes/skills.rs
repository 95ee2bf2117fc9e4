//! Hermes's skills, as slash commands. Its other commands are not offered: most control its own terminal interface.

use intent::SlashCommand;
use serde::Deserialize;

use crate::external::json::deserialize_or_default;

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
pub struct CommandCatalog {
    /// Each name, with its slash, and its description. The last `skill_count` are skills.
    pairs: Vec<(String, String)>,
    skill_count: usize,
}

/// The response to the dispatch of a skill.
#[derive(Deserialize)]
pub struct SkillInvocation {
    /// The prompt, which contains the skill's instructions and the arguments.
    pub message: String,
}

impl CommandCatalog {
    /// Omits a skill that has the name of another command, because a dispatch could run that command instead.
    pub fn list_skills(&self) -> Vec<SlashCommand> {
        let (commands, skills) = self.pairs.split_at(self.pairs.len().saturating_sub(self.skill_count));
        let skills = skills.iter().filter(|(name, _)| commands.iter().all(|(other, _)| other != name));
        let build_command = |(name, description): &(String, String)| SlashCommand {
            name: name.trim_start_matches('/').to_owned(),
            description: description.clone(),
            hint: String::new(),
        };
        skills.map(build_command).collect()
    }
}
