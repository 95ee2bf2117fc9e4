//! Translates an elicitation form to questions, and the user's answers to the form's content.

use std::collections::BTreeMap;

use intent::{CallId, Choice, Question};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::external::json::{deserialize_or_default, format_json};

/// Claude pairs each field that has choices with one for free text, whose key has this suffix.
const FREE_TEXT_SUFFIX: &str = "_custom";
const ACCEPT_LABEL: &str = "Accept";
const DECLINE_LABEL: &str = "Decline";

/// The parameters of `elicitation/create` in the mode `form`.
#[serde_with::apply(Option => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Form {
    pub session_id: Option<String>,
    tool_call_id: Option<String>,
    message: String,
    requested_schema: FormSchema,
}

#[derive(Deserialize)]
struct FormSchema {
    #[serde(default)]
    properties: BTreeMap<String, Field>,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Default, Deserialize)]
struct Field {
    #[serde(rename = "type")]
    kind: FieldKind,
    title: Option<String>,
    description: Option<String>,
    #[serde(rename = "oneOf", alias = "anyOf")]
    options: Vec<FieldOption>,
    #[serde(rename = "enum")]
    values: Vec<Value>,
    items: Option<Box<Field>>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FieldKind {
    #[default]
    String,
    Array,
    Boolean,
    #[serde(alias = "integer")]
    Number,
}

#[serde_with::apply(_ => #[serde(default, deserialize_with = "deserialize_or_default")])]
#[derive(Clone, Deserialize)]
struct FieldOption {
    #[serde(rename = "const")]
    value: Value,
    title: Option<String>,
    description: String,
}

#[derive(Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum FormResponse {
    Accept { content: BTreeMap<String, Value> },
    Decline,
    Cancel,
}

impl Form {
    pub fn get_call_id(&self) -> Option<CallId> {
        self.tool_call_id.clone().map(CallId)
    }

    /// A form with no fields asks for a confirmation.
    pub fn build_questions(&self) -> Vec<Question> {
        let mut questions: Vec<_> = self.list_fields().map(|(key, field)| field.build_question(key)).collect();
        let is_own_tool = self.tool_call_id.is_some();
        match &mut questions[..] {
            [] => {
                let choices = [ACCEPT_LABEL, DECLINE_LABEL]
                    .map(|label| Choice { label: label.to_owned(), description: String::new() });
                let text = self.message.clone();
                questions.push(Question { text, choices: choices.into(), allows_multiple: false, is_secret: false });
            }
            // The agent's own tool puts a single question in the message, and several in the descriptions.
            [question] if is_own_tool => question.text.clone_from(&self.message),
            _ if is_own_tool => {}
            [first, ..] => first.text = format!("{}\n\n{}", self.message, first.text),
        }
        questions
    }

    /// `answers` has one list for each of [`Self::build_questions`].
    pub fn build_response(&self, answers: Option<Vec<Vec<String>>>) -> FormResponse {
        let Some(answers) = answers else { return FormResponse::Cancel };
        if self.requested_schema.properties.is_empty() && answers.concat() != [ACCEPT_LABEL] {
            return FormResponse::Decline;
        }
        let mut content = BTreeMap::new();
        for ((key, field), mut answer) in self.list_fields().zip(answers) {
            let free_text_key = format!("{key}{FREE_TEXT_SUFFIX}");
            if self.requested_schema.properties.contains_key(&free_text_key) {
                let free_text: Vec<_> = answer.extract_if(.., |text| field.find_option(text).is_none()).collect();
                content.extend((!free_text.is_empty()).then(|| (free_text_key, free_text.join("\n").into())));
            }
            content.extend(field.build_value(&answer).map(|value| (key.clone(), value)));
        }
        FormResponse::Accept { content }
    }

    /// Omits a field for free text, because every question takes free text.
    fn list_fields(&self) -> impl Iterator<Item = (&String, &Field)> {
        let fields = &self.requested_schema.properties;
        fields.iter().filter(|(key, _)| key.strip_suffix(FREE_TEXT_SUFFIX).is_none_or(|key| !fields.contains_key(key)))
    }
}

impl Field {
    fn build_question(&self, key: &str) -> Question {
        let choices = self
            .list_options()
            .into_iter()
            .map(|option| Choice { label: option.get_label(), description: option.description });
        Question {
            text: self.description.as_deref().or(self.title.as_deref()).unwrap_or(key).to_owned(),
            choices: choices.collect(),
            allows_multiple: self.kind == FieldKind::Array,
            is_secret: false,
        }
    }

    fn list_options(&self) -> Vec<FieldOption> {
        let build_option = |value, title: Option<&str>| FieldOption {
            value,
            title: title.map(str::to_owned),
            description: String::new(),
        };
        match (&self.items, self.kind) {
            (Some(items), _) => items.list_options(),
            (_, FieldKind::Boolean) => {
                vec![build_option(true.into(), Some("Yes")), build_option(false.into(), Some("No"))]
            }
            _ => self
                .options
                .iter()
                .cloned()
                .chain(self.values.iter().map(|value| build_option(value.clone(), None)))
                .collect(),
        }
    }

    fn find_option(&self, label: &str) -> Option<FieldOption> {
        self.list_options().into_iter().find(|option| option.get_label() == label)
    }

    /// Returns `None` for an empty `answer`. Text that does not fit the field is passed on, for the agent to reject.
    fn build_value(&self, answer: &[String]) -> Option<Value> {
        let convert_text = |text: &String| match (self.find_option(text), text.trim().parse()) {
            (Some(option), _) => option.value,
            (None, Ok(number)) if self.kind == FieldKind::Number => Value::Number(number),
            (None, _) => text.clone().into(),
        };
        match answer {
            [] => None,
            _ if self.kind == FieldKind::Array => Some(answer.iter().map(convert_text).collect()),
            _ => Some(convert_text(&answer.join("\n"))),
        }
    }
}

impl FieldOption {
    fn get_label(&self) -> String {
        self.title.clone().unwrap_or_else(|| format_json(&self.value))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse_form(properties: &Value) -> Form {
        serde_json::from_value(json!({"message": "Deploy?", "requestedSchema": {"properties": properties}})).unwrap()
    }

    fn submit_answers(form: &Form, answers: &[&[&str]]) -> Value {
        let answers = answers.iter().map(|answer| answer.iter().map(|text| (*text).to_owned()).collect());
        json!(form.build_response(Some(answers.collect())))
    }

    #[test]
    fn answers_get_the_types_of_their_fields() {
        let form = parse_form(&json!({
            "count": {"type": "integer", "title": "Replicas"},
            "force": {"type": "boolean"},
            "note": {"type": "string"},
            "region": {"type": "string", "oneOf": [{"const": "eu", "title": "Europe"}]},
            "tags": {"type": "array", "items": {"enum": ["a", "b"]}},
        }));
        let texts: Vec<_> = form.build_questions().into_iter().map(|question| question.text).collect();
        assert_eq!(texts, ["Deploy?\n\nReplicas", "force", "note", "region", "tags"]);
        assert_eq!(
            submit_answers(&form, &[&["3"], &["No"], &[], &["Europe"], &["a", "b"]]),
            json!({"action": "accept", "content": {"count": 3, "force": false, "region": "eu", "tags": ["a", "b"]}})
        );
    }

    #[test]
    fn form_with_no_fields_is_accepted_only_by_its_choice() {
        let form = parse_form(&json!({}));
        assert_eq!(submit_answers(&form, &[&["Accept"]]), json!({"action": "accept", "content": {}}));
        assert_eq!(submit_answers(&form, &[&["Why?"]]), json!({"action": "decline"}));
    }
}
