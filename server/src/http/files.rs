//! Completion of file and directory paths.

use std::{ffi::OsStr, fs, path::Path};

use axum::{
    Json,
    extract::{Query, State},
};
use serde::Deserialize;
use tokio::task::spawn_blocking;

use super::{error::HttpError, extract::SessionPath, sessions::SearchQuery, state::App};
use crate::paths::expand_home;

const MAX_SUGGESTIONS: usize = 20;
/// Bounds the latency of a completion, because a workspace can be an entire home directory.
const MAX_FILES_SEARCHED: usize = 50_000;

#[derive(Deserialize)]
pub struct PathQuery {
    #[serde(default)]
    path: String,
}

/// Returns workspace paths that contain the query, ranked by a match in the file name, then visible before hidden,
/// then by length.
pub async fn complete_file(
    State(app): State<App>,
    session: SessionPath,
    Query(SearchQuery { q, .. }): Query<SearchQuery>,
) -> Result<Json<Vec<String>>, HttpError> {
    let workspace = app.journal.read_session_info(session.key).await?.workspace;
    let settings = app.config.get_current();
    let find_matches = move || {
        let private = settings.runtime.private_directories.clone();
        let query = q.trim_prefix(&format!("{workspace}/")).trim_start_matches("./").to_lowercase();
        let is_hidden_query = is_hidden_path(&query);
        let mut walk = ignore::WalkBuilder::new(&workspace);
        walk.require_git(false).hidden(false).filter_entry(move |entry| {
            entry.file_name() != ".git" && private.iter().all(|directory| entry.path() != directory)
        });
        // Large hidden directories, such as caches, must not exhaust `MAX_FILES_SEARCHED` for an ordinary query.
        let is_deferred = move |name: &OsStr| name.as_encoded_bytes().starts_with(b".") != is_hidden_query;
        walk.sort_by_file_name(move |left, right| is_deferred(left).cmp(&is_deferred(right)));
        let entries = walk.build().flatten().take(MAX_FILES_SEARCHED);
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let ranked = files.filter_map(|file| {
            let path = file.path().strip_prefix(&workspace).ok()?.to_str()?.to_owned();
            let lower = path.to_lowercase();
            let is_directory_match = lower[lower.rfind(&query)? + query.len()..].contains('/');
            Some((is_directory_match, is_hidden_path(&path), path.len(), path))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort();
        ranked.into_iter().take(MAX_SUGGESTIONS).map(|(.., path)| path).collect()
    };
    Ok(Json(spawn_blocking(find_matches).await?))
}

fn is_hidden_path(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.'))
}

/// Returns the directories whose path starts with `path`.
pub async fn complete_directory(Query(PathQuery { path }): Query<PathQuery>) -> Result<Json<Vec<String>>, HttpError> {
    let find_matches = move || {
        let (parent, prefix) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let entries = fs::read_dir(expand_home(Path::new(parent))).into_iter().flatten().flatten();
        let names =
            entries.filter(|entry| entry.path().is_dir()).filter_map(|entry| entry.file_name().into_string().ok());
        let matches = names.filter(|name| name.starts_with(prefix) && name.starts_with('.') == prefix.starts_with('.'));
        let mut directories: Vec<_> = matches.map(|name| format!("{parent}{name}")).collect();
        directories.sort();
        directories.truncate(MAX_SUGGESTIONS);
        directories
    };
    Ok(Json(spawn_blocking(find_matches).await?))
}
