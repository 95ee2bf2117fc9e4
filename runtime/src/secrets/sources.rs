//! Which values are secrets. The rule is the same for every runtime.

use std::{collections::BTreeMap, env, fs, path::Path};

use reqwest::Url;
use tokio::process::Command;

use crate::{
    Redactor, Settings,
    settings::{McpServer, Secret},
};

/// A variable whose name has one of these words holds a secret.
const SECRET_WORDS: &[&str] = &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIALS", "WEBHOOK", "PAT"];
/// So does a variable whose name ends with one of these suffixes.
const SECRET_SUFFIXES: &[&str] = &["_KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "_PASS", "_PWD", "_AUTH"];
/// A configured value of at most this many letters is an option such as `production`.
const MAX_OPTION_BYTES: usize = 12;

impl Redactor {
    /// Returns the redactor of `settings`, after adding the secrets that exist now.
    pub fn from_settings(settings: &Settings) -> Self {
        settings.redactor.add_secrets(list_secrets(settings));
        settings.redactor.clone()
    }

    /// Adds the secrets among the environment variables that are set on `command`.
    pub(crate) fn add_command_secrets(&self, command: &Command) {
        let variables = command.as_std().get_envs().filter_map(|(name, value)| name.to_str().zip(value?.to_str()));
        self.add_secrets(variables.flat_map(|(name, value)| list_variable_secrets(name, value)));
    }
}

/// Lists the secrets in `settings`, in its secret files and in the server's environment.
fn list_secrets(settings: &Settings) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for provider in settings.providers.values() {
        secrets.extend(provider.key.clone());
        secrets.extend(list_url_secrets(&provider.url));
    }
    for server in settings.mcp.values() {
        match server {
            McpServer::Http { url, key, headers } => {
                secrets.extend(list_configured_secrets(headers));
                // A server can echo the credentials of a value such as `Bearer TOKEN` without their scheme.
                let credentials = headers.values().filter_map(|value| value.expose_secret().split_once(' '));
                secrets.extend(credentials.map(|(_, credentials)| Secret::new(credentials)));
                secrets.extend(key.clone());
                secrets.extend(list_url_secrets(url));
                // A hosted server can take its key in a query parameter of any name.
                secrets.extend(url.split_once('?').map(|(_, query)| Secret::new(query)));
            }
            McpServer::Stdio { env, .. } => secrets.extend(list_configured_secrets(env)),
        }
    }
    secrets.extend(settings.agents.values().flat_map(|agent| list_configured_secrets(&agent.env)));
    secrets.extend(settings.secret_variables.iter().filter_map(|name| env::var(name).ok()).map(Secret::new));
    secrets.extend(settings.secret_files.iter().filter_map(|path| fs::read_to_string(path).ok()).map(Secret::new));
    for (name, value) in env::vars_os() {
        secrets.extend(list_variable_secrets(&name.to_string_lossy(), &value.to_string_lossy()));
    }
    secrets
}

fn list_variable_secrets(name: &str, value: &str) -> Vec<Secret> {
    let is_file_path = || value.starts_with('/') && Path::new(value).exists();
    let mut secrets = list_url_secrets(value);
    secrets.extend((is_secret_name(name) && !is_file_path()).then(|| Secret::new(value)));
    secrets
}

/// Every value in an `env` table is a secret, unless it is a path, a URL, a model name or an option.
fn list_configured_secrets(env: &BTreeMap<String, Secret>) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for (name, secret) in env {
        let value = secret.expose_secret();
        let is_location = ["/", "~/", "./", "http://", "https://"].iter().any(|prefix| value.starts_with(prefix));
        let is_option = value.len() <= MAX_OPTION_BYTES && value.bytes().all(|byte| byte.is_ascii_lowercase());
        secrets.extend(list_variable_secrets(name, value));
        secrets.extend((!is_location && !is_option && !name.ends_with("MODEL")).then(|| secret.clone()));
    }
    secrets
}

/// Lists the password and the secret query parameters of `text`, if it is a URL.
fn list_url_secrets(text: &str) -> Vec<Secret> {
    let Ok(url) = Url::parse(text) else { return Vec::new() };
    // A password that equals the user name or the scheme is a default, such as `postgres`.
    let password = url.password().filter(|password| *password != url.username() && !url.scheme().starts_with(password));
    let parameters = url.query_pairs().filter(|(name, _)| is_secret_name(name)).map(|(_, value)| Secret::new(value));
    parameters.chain(password.map(Secret::new)).collect()
}

fn is_secret_name(name: &str) -> bool {
    let name = format!("_{}", name.to_ascii_uppercase().replace('-', "_"));
    name.split('_').any(|word| SECRET_WORDS.contains(&word))
        || SECRET_SUFFIXES.iter().any(|suffix| name.ends_with(suffix) && name != "_PWD")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variable_is_secret_by_name_or_url_credentials() {
        for name in ["GITHUB_TOKEN", "PGPASSWORD", "SECRET_KEY_BASE", "AWS_SECRET_ACCESS_KEY", "npm_config__authToken"]
        {
            assert_eq!(list_variable_secrets(name, "0123456789"), [Secret::new("0123456789")], "{name}");
        }
        assert_eq!(list_variable_secrets("DATABASE_URL", "postgres://me:0123456789@db"), [Secret::new("0123456789")]);
        for (name, value) in [
            ("PWD", "/deleted/directory"),
            ("TOKENIZERS_PARALLELISM", "disabled"),
            ("SSH_KEY", "/dev/null"),
            ("DATABASE_URL", "postgres://postgres:postgres@db"),
        ] {
            assert_eq!(list_variable_secrets(name, value), [], "{name}");
        }
    }

    #[test]
    fn configured_value_is_secret_unless_it_is_a_location_or_an_option() {
        let env = [("LOGIN", "c0rrect-horse"), ("NOTES_DIR", "/srv/notes"), ("NODE_ENV", "production")];
        let env = env.map(|(name, value)| (name.to_owned(), Secret::new(value))).into();
        assert_eq!(list_configured_secrets(&env), [Secret::new("c0rrect-horse")]);
    }
}
