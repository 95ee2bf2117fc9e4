//! A file that reserves disk space, so that the server can start, stop a run and delete a session on a full disk.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use nix::sys::statvfs::statvfs;

const MAX_RESERVE_BYTES: u64 = 8 << 20;
/// The reserve is released in parts, because any process can consume released space.
const RELEASE_BYTES: u64 = 256 << 10;

#[derive(Clone)]
pub struct DiskReserve {
    directory: PathBuf,
}

impl DiskReserve {
    pub fn new(directory: &Path) -> Self {
        Self { directory: directory.to_owned() }
    }

    pub fn get_available_bytes(&self) -> io::Result<u64> {
        let stats = statvfs(&self.directory)?;
        Ok((u128::from(stats.blocks_available()) * u128::from(stats.fragment_size())).try_into().unwrap_or(u64::MAX))
    }

    /// Grows the reserve, to at most a quarter of the space that would be available without it.
    pub fn allocate_space(&self) -> io::Result<()> {
        let mut file = self.open_file()?;
        let size = file.metadata()?.len();
        let target_size = MAX_RESERVE_BYTES.min(self.get_available_bytes()?.saturating_add(size) / 4);
        io::copy(&mut io::repeat(0xff).take(target_size.saturating_sub(size)), &mut file)?;
        Ok(())
    }

    /// Returns whether space was released.
    pub fn release_if_disk_is_full(&self) -> bool {
        let release_part = || {
            let file = self.open_file()?;
            let size = file.metadata()?.len();
            let should_release = size > 0 && self.get_available_bytes()? < RELEASE_BYTES;
            if should_release {
                file.set_len(size.saturating_sub(RELEASE_BYTES))?;
            }
            io::Result::Ok(should_release)
        };
        release_part().unwrap_or(false)
    }

    fn open_file(&self) -> io::Result<File> {
        File::options().create(true).append(true).mode(0o600).open(self.directory.join("disk-reserve"))
    }
}
