//! The key-value store that outlives a tab.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use serde::{Serialize, de::DeserializeOwned};

/// Every tab of a browser shares the store, and it has no transactions. Each record therefore has its own key, so that
/// no tab rewrites a list that another tab may be changing.
pub trait Storage: Clone {
    /// `None` if `key` is absent, or if its JSON is not a `T`.
    fn read_item<T: DeserializeOwned>(&self, key: &str) -> Option<T>;

    fn write_item(&self, key: &str, value: &impl Serialize) -> Result<(), StorageFull>;

    fn remove_item(&self, key: &str);

    fn contains_key(&self, key: &str) -> bool;

    fn list_keys(&self, prefix: &str) -> Vec<String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("This browser's storage is full, so the message could not be kept safe, and was not sent.")]
pub struct StorageFull;

/// A [`Storage`] in memory. Clones share their contents, like the tabs of one browser.
#[derive(Clone, Debug, Default)]
pub struct MemoryStorage {
    items: Rc<RefCell<BTreeMap<String, String>>>,
    is_full: bool,
}

impl MemoryStorage {
    /// A store that rejects every write.
    pub fn new_full() -> Self {
        Self { is_full: true, ..Self::default() }
    }
}

impl Storage for MemoryStorage {
    fn read_item<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.items.borrow().get(key)?).ok()
    }

    fn write_item(&self, key: &str, value: &impl Serialize) -> Result<(), StorageFull> {
        (!self.is_full).ok_or(StorageFull)?;
        let json = serde_json::to_string(value).expect("stored values have only string keys");
        self.items.borrow_mut().insert(key.to_owned(), json);
        Ok(())
    }

    fn remove_item(&self, key: &str) {
        self.items.borrow_mut().remove(key);
    }

    fn contains_key(&self, key: &str) -> bool {
        self.items.borrow().contains_key(key)
    }

    fn list_keys(&self, prefix: &str) -> Vec<String> {
        self.items.borrow().keys().filter(|key| key.starts_with(prefix)).cloned().collect()
    }
}
