//! Recognizes files that hold credentials. A file tool needs permission to read one, and the sandbox hides them.

use std::{
    env,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

/// A variable that moves a directory, the directory's default path in the home directory, and its entries that hold
/// credentials. `.` is the whole directory.
const USER_CREDENTIALS: &[(&str, &str, &[&str])] = &[
    (
        "HOME",
        "",
        &[
            ".ssh",
            ".aws",
            ".azure",
            ".kube",
            ".netrc",
            ".npmrc",
            ".pypirc",
            ".pgpass",
            ".my.cnf",
            ".git-credentials",
            ".vault-token",
            ".password-store",
            ".gem/credentials",
            ".m2/settings.xml",
            ".gradle/gradle.properties",
            ".terraform.d/credentials.tfrc.json",
            ".cache/huggingface/token",
            ".claude.json",
            ".gemini/oauth_creds.json",
            ".qwen/oauth_creds.json",
            ".hermes/.env",
            ".hermes/auth.json",
            ".bash_history",
            ".zsh_history",
            ".mozilla",
            "Library/Keychains",
            "Library/Cookies",
            "Library/Application Support/Google/Chrome",
            "Library/Application Support/Firefox",
        ],
    ),
    (
        "XDG_CONFIG_HOME",
        ".config",
        &[
            "gh",
            "glab-cli",
            "gcloud",
            "op",
            "rclone",
            "sops",
            "git/credentials",
            "containers/auth.json",
            "github-copilot",
            "google-chrome",
            "chromium",
            "mozilla",
        ],
    ),
    ("XDG_DATA_HOME", ".local/share", &["keyrings", "kwalletd", "opencode/auth.json"]),
    ("CARGO_HOME", ".cargo", &["credentials", "credentials.toml"]),
    ("CLAUDE_CONFIG_DIR", ".claude", &[".credentials.json"]),
    ("CODEX_HOME", ".codex", &["auth.json"]),
    ("DOCKER_CONFIG", ".docker", &["config.json"]),
    ("GNUPGHOME", ".gnupg", &["."]),
];
/// A server that runs as root can read these.
const SYSTEM_CREDENTIALS: [&str; 4] = ["/etc/shadow", "/etc/gshadow", "/etc/ssl/private", "/run/secrets"];

static USER_CREDENTIAL_PATHS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let mut paths = Vec::from(SYSTEM_CREDENTIALS.map(PathBuf::from));
    for (variable, default_path, entries) in USER_CREDENTIALS {
        let directories =
            [env::var_os(variable).map(PathBuf::from), env::home_dir().map(|home| home.join(default_path))];
        for directory in directories.into_iter().flatten().filter(|directory| directory.is_absolute()) {
            paths.extend(entries.iter().map(|entry| directory.join(entry).components().collect()));
        }
    }
    paths.sort();
    paths.dedup();
    paths
});
static CREDENTIAL_PATH_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"(?ix) (^|/) (
            \.env(rc)?([._~-][^/]*)? | \.dev\.vars | [^/]+\.(env|key|p8|p12|pfx|ppk|jks|keystore)
            | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | \.(netrc|npmrc|pypirc|pgpass|git-credentials)
            | \.aws/credentials | \.cargo/credentials(\.toml)? | \.docker/config\.json | \.kube/config
        ) $",
    )
});
/// A template such as `.env.example` lists variable names without their values.
static TEMPLATE_PATH_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"(?i)[._-](example|sample|template|dist)$"));
/// A PEM header must be followed by whitespace, literal or escaped as in JSON, so that a quoted header does not match.
static PRIVATE_KEY_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----(\s|\\[rn])|PuTTY-User-Key-File-\d:|AGE-SECRET-KEY-1[A-Z0-9]",
    )
});

/// Returns the usual locations of this user's credentials, whether they exist or not.
pub fn list_user_credential_paths() -> &'static [PathBuf] {
    &USER_CREDENTIAL_PATHS
}

pub fn has_credential_name(path: &Path) -> bool {
    let path = path.to_string_lossy();
    CREDENTIAL_PATH_PATTERN.is_match(&path) && !TEMPLATE_PATH_PATTERN.is_match(&path)
}

pub fn is_credential_path(path: &Path) -> bool {
    // In the sorted list, a directory directly precedes its contents.
    let index = USER_CREDENTIAL_PATHS.partition_point(|location| location.as_path() <= path);
    has_credential_name(path)
        || USER_CREDENTIAL_PATHS[..index].last().is_some_and(|location| path.starts_with(location))
}

pub fn contains_private_key(text: &str) -> bool {
    PRIVATE_KEY_PATTERN.is_match(text)
}

fn compile_pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is fixed")
}
