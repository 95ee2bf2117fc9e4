//! The `[mcp.NAME]` tables of the config file.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::redactor::Secret;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "ServerTable")]
pub enum McpServer {
    Stdio {
        /// The program and its arguments.
        command: Vec<String>,
        env: BTreeMap<String, Secret>,
    },
    Http {
        url: String,
        /// Sent as a bearer token.
        key: Option<Secret>,
        headers: BTreeMap<String, Secret>,
    },
}

/// Has the keys of both transports, so that an error can name the key that is wrong.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ServerTable {
    command: Option<CommandValue>,
    args: Option<Vec<Scalar>>,
    env: Option<BTreeMap<String, Scalar>>,
    url: Option<String>,
    key: Option<Secret>,
    headers: Option<BTreeMap<String, Scalar>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`command` must be a program, or a list of a program and its arguments")]
enum CommandValue {
    Program(String),
    Words(Vec<Scalar>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a value in `args`, `env` or `headers` must be a string, a number or a boolean")]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Boolean(bool),
}

impl TryFrom<ServerTable> for McpServer {
    type Error = &'static str;

    fn try_from(ServerTable { command, args, env, url, key, headers }: ServerTable) -> Result<Self, Self::Error> {
        match (command, url) {
            (Some(_), Some(_)) => Err("an MCP server has either `command` or `url`, not both"),
            (None, None) => Err("an MCP server needs either `command = [...]` or `url = \"...\"`"),
            (Some(_), None) if key.is_some() => Err("`key` needs `url`; pass a key to a `command` in `env`"),
            (Some(_), None) if headers.is_some() => Err("`headers` needs `url`, and this MCP server has `command`"),
            (None, Some(_)) if args.is_some() => Err("`args` needs `command`, and this MCP server has `url`"),
            (None, Some(_)) if env.is_some() => Err("`env` needs `command`, and this MCP server has `url`"),
            (None, Some(url)) => Ok(Self::Http { url, key, headers: convert_secrets(headers) }),
            (Some(command), None) => {
                let words = match command {
                    CommandValue::Program(program) => vec![Scalar::Text(program)],
                    CommandValue::Words(words) => words,
                };
                let command = words.into_iter().chain(args.unwrap_or_default()).map(Scalar::into_string).collect();
                Ok(Self::Stdio { command, env: convert_secrets(env) })
            }
        }
    }
}

impl Scalar {
    fn into_string(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
            Self::Boolean(value) => value.to_string(),
        }
    }
}

fn convert_secrets(table: Option<BTreeMap<String, Scalar>>) -> BTreeMap<String, Secret> {
    table.into_iter().flatten().map(|(name, value)| (name, Secret::new(value.into_string()))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn args_are_appended_and_scalars_become_strings() {
        let table = json!({"command": "npx", "args": ["notes", "--port", 80], "env": {"DEBUG": true, "LEVEL": 2}});
        let expected = McpServer::Stdio {
            command: ["npx", "notes", "--port", "80"].map(String::from).into(),
            env: [("DEBUG".into(), Secret::new("true")), ("LEVEL".into(), Secret::new("2"))].into(),
        };
        assert_eq!(from_value::<McpServer>(table).unwrap(), expected);
    }
}
