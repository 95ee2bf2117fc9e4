//! The wall clock.

use std::time::{SystemTime, UNIX_EPOCH};

use intent::Timestamp;

pub fn get_current_time() -> Timestamp {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Timestamp(elapsed.as_millis().try_into().unwrap_or(u64::MAX))
}
