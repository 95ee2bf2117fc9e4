//! The stored format of primary data. The database's `user_version` is its version.
//!
//! Each `Stored*` type is a serde [remote definition](https://serde.rs/remote-derive.html) of a type in `intent`. It
//! fixes the spelling on disk, and stops compiling when that type changes. Adding a variant, or a field with a default,
//! keeps old data readable. Any other change needs a new version and a migration.

mod codec;
mod event;
mod records;
mod segment;
pub mod v1;
mod values;

pub use codec::{
    decode_command_result, decode_draft, decode_grant, decode_lines, decode_mode, encode_command_result, encode_draft,
    encode_grant, encode_line, encode_mode,
};
pub use segment::{compress_json, decode_segment, decompress_json, encode_segment};
