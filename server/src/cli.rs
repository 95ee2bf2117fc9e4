//! The command line.

use std::{
    net::{IpAddr, Ipv4Addr},
    path::PathBuf,
};

use crate::config::Approve;
use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use url::Url;

use crate::{
    config::{self, Config, Flags},
    paths::{self, DataDirectory},
};

/// A web app for working with AI agents: queue, steer and stop them, and lose nothing.
///
/// With no command, it serves the current folder and opens it in your browser.
#[derive(Debug, Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub serve: Serve,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Start the server and print its link
    Serve(Box<Serve>),
    /// Check the configuration, the database, the model and each outside agent
    Doctor(ConfigArgs),
    /// Copy the database, even while a server is using it
    Backup {
        /// The copy, which must not exist yet
        file: PathBuf,
        #[command(flatten)]
        data: DataArgs,
    },
    /// Print the access token
    Token {
        /// Make a new one first, which logs every device out
        #[arg(long)]
        rotate: bool,
        #[command(flatten)]
        data: DataArgs,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, Args)]
#[command(
    after_help = "Environment:\n  MIDTURN_API_KEY  The model's key\n  MIDTURN_TOKEN    The access token, instead of a generated one\n  MIDTURN_LOG      What to log: error, warn, info (the default) or debug"
)]
pub struct Serve {
    /// The port; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 7433)]
    pub port: u16,
    #[command(flatten)]
    pub config_args: ConfigArgs,
    #[command(flatten)]
    pub remote: RemoteArgs,
}

#[derive(Debug, Args)]
pub struct DataArgs {
    /// Where sessions are stored [default: ~/.local/share/midturn]
    #[arg(long, value_name = "DIR", env = "MIDTURN_DATA_DIR")]
    data_dir: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct ConfigArgs {
    #[command(flatten)]
    pub data: DataArgs,
    /// The configuration file [default: ~/.config/midturn/config.toml]
    #[arg(long, value_name = "FILE", env = "MIDTURN_CONFIG")]
    config: Option<PathBuf>,
    /// The folder that new sessions work in
    #[arg(long, value_name = "DIR", default_value = ".")]
    workspace: PathBuf,
    /// An OpenAI-compatible base for the built-in agent, such as http://127.0.0.1:8080/v1
    #[arg(long, value_name = "URL", requires = "model", value_parser = config::check_url)]
    model_url: Option<String>,
    /// The default model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Whether commands, writes and MCP calls ask first [default: ask]
    #[arg(long, value_parser = PossibleValuesParser::new(["ask", "all"]).map(|value| if value == "all" { Approve::All } else { Approve::Ask }))]
    approve: Option<Approve>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Remote access")]
pub struct RemoteArgs {
    /// The address to listen on. Any but loopback needs TLS, --public-url or --insecure-http
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    pub host: IpAddr,
    /// A certificate chain in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// Its private key in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// The address that browsers use, such as a reverse proxy's
    #[arg(long, value_name = "URL", value_parser = parse_public_url)]
    pub public_url: Option<Url>,
    /// Serve other machines without encryption
    #[arg(long)]
    pub insecure_http: bool,
}

impl DataArgs {
    pub fn resolve_directory(&self) -> anyhow::Result<DataDirectory> {
        DataDirectory::new(self.data_dir.as_deref())
    }
}

impl ConfigArgs {
    pub fn load_config(&self) -> anyhow::Result<Config> {
        let default_directory = paths::get_default_config_directory()?;
        let path = std::path::absolute(self.config.clone().unwrap_or_else(|| default_directory.join("config.toml")))?;
        let flags = Flags {
            model_url: self.model_url.clone(),
            model: self.model.clone(),
            approve: self.approve,
            workspace: paths::resolve_workspace(&self.workspace)?,
            token_files: vec![
                self.data.resolve_directory()?.get_token_path(),
                DataDirectory::new(None)?.get_token_path(),
            ],
            key_binding_file: Some(self.data.resolve_directory()?.get_key_binding_path()),
            private_directories: vec![
                self.data.resolve_directory()?.0,
                DataDirectory::new(None)?.0,
                default_directory,
                path.clone(),
            ],
        };
        Config::from_file(&path, flags)
    }
}

fn parse_public_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    url.ok_or_else(|| "it must be a URL with no path, such as https://midturn.example.org".to_owned())
}
