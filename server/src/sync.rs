//! Locking that ignores poisoning.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// The guarded value must be consistent after every statement, so that a panic cannot leave it invalid.
pub fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
