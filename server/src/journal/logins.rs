//! The hashes of login cookies, stored so that logins persist across restarts.

use super::{connections::Journal, error::Result};

type Hash = [u8; 32];

impl Journal {
    pub async fn list_logins(&self) -> Result<Vec<Hash>> {
        self.read_database(|db| {
            let mut query = db.prepare("SELECT hash FROM logins WHERE length(hash) = 32")?;
            Ok(query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
        })
        .await
    }

    pub async fn add_login(&self, hash: Hash) -> Result<()> {
        self.write_database(move |db| Ok(db.execute("INSERT INTO logins VALUES (?)", [hash]).map(drop)?)).await
    }

    pub async fn remove_logins(&self, hashes: Vec<Hash>) -> Result<()> {
        self.retry_with_reserve(|| {
            let hashes = hashes.clone();
            self.write_database(move |db| {
                for hash in hashes {
                    db.prepare_cached("DELETE FROM logins WHERE hash = ?")?.execute([hash])?;
                }
                Ok(())
            })
        })
        .await
    }
}
