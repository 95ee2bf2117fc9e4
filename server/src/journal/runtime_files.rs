//! Carries the files that runtimes keep in the data directory inside a backup, so that a backup is one whole file.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Component, Path},
};

use anyhow::{Context, ensure};
use rusqlite::Connection;

/// Only a backup has this table.
const TABLE: &str = "runtime_files";

/// Adds every regular file under `directory` to the database `backup`.
pub(super) fn pack_runtime_files(backup: &Path, directory: &Path) -> anyhow::Result<()> {
    let mut db = Connection::open(backup)?;
    let transaction = db.transaction()?;
    let mut unvisited = vec![directory.to_owned()];
    while let Some(path) = unvisited.pop() {
        // A running agent can delete a file at any time.
        let Some(metadata) = ignore_missing(fs::symlink_metadata(&path))? else { continue };
        if metadata.is_dir() {
            for entry in ignore_missing(fs::read_dir(&path))?.into_iter().flatten() {
                unvisited.push(entry?.path());
            }
        } else if metadata.is_file()
            && let Some(content) = ignore_missing(fs::read(&path))?
        {
            let name = path.strip_prefix(directory)?.to_str().with_context(|| format!("{path:?} is not UTF-8"))?;
            transaction.execute(&format!("CREATE TABLE IF NOT EXISTS {TABLE} (path, mode, content)"), [])?;
            transaction.execute(
                &format!("INSERT INTO {TABLE} VALUES (?, ?, ?)"),
                (name, metadata.permissions().mode(), content),
            )?;
        }
    }
    Ok(transaction.commit()?)
}

/// Moves the files of a restored backup from the database at `path` into `directory`.
pub fn unpack_runtime_files(path: &Path, directory: &Path) -> anyhow::Result<()> {
    let db = Connection::open(path)?;
    if !db.table_exists(None, TABLE)? {
        return Ok(());
    }
    let mut statement = db.prepare(&format!("SELECT path, mode, content FROM {TABLE}"))?;
    for row in statement.query_map([], |row| <(String, u32, Vec<u8>)>::try_from(row))? {
        let (name, mode, content) = row?;
        let is_relative = Path::new(&name).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_relative, "The backup has a file with the invalid path {name:?}");
        let target = directory.join(name);
        let parent = target.parent().unwrap_or(directory);
        fs::create_dir_all(parent)?;
        let file = tempfile::NamedTempFile::new_in(parent)?;
        fs::write(&file, content)?;
        file.as_file().set_permissions(fs::Permissions::from_mode(mode & 0o777))?;
        file.as_file().sync_all()?;
        file.persist(target)?;
    }
    // Deleting a session must erase its files, so no copy may stay in the database.
    Ok(db.execute_batch(&format!("PRAGMA secure_delete = ON; DROP TABLE {TABLE}"))?)
}

fn ignore_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
