//! The browser's `localStorage` and `sessionStorage`, holding JSON values.

use app::from_json;
use client::{Storage, StorageFull};
use leptos::prelude::window;
use serde::{Serialize, de::DeserializeOwned};

#[derive(Clone, Copy)]
pub enum BrowserStorage {
    /// Shared by all tabs.
    Local,
    /// Private to this tab.
    Session,
}

impl BrowserStorage {
    /// Returns `None` if the browser denies access to storage.
    fn get_storage_area(self) -> Option<web_sys::Storage> {
        match self {
            Self::Local => window().local_storage().ok()?,
            Self::Session => window().session_storage().ok()?,
        }
    }

    fn read_json(self, key: &str) -> Option<String> {
        self.get_storage_area()?.get_item(key).ok()?
    }
}

impl Storage for BrowserStorage {
    fn read_item<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        from_json(&self.read_json(key)?)
    }

    fn write_item(&self, key: &str, value: &impl Serialize) -> Result<(), StorageFull> {
        let json = serde_json::to_string(value).expect("stored values have only string keys");
        self.get_storage_area().and_then(|area| area.set_item(key, &json).ok()).ok_or(StorageFull)
    }

    fn remove_item(&self, key: &str) {
        if let Some(area) = self.get_storage_area() {
            let _ = area.remove_item(key);
        }
    }

    fn contains_key(&self, key: &str) -> bool {
        self.read_json(key).is_some()
    }

    fn list_keys(&self, prefix: &str) -> Vec<String> {
        let Some(area) = self.get_storage_area() else { return Vec::new() };
        let keys = (0..area.length().unwrap_or(0)).filter_map(|index| area.key(index).ok()?);
        keys.filter(|key| key.starts_with(prefix)).collect()
    }
}

#[cfg(test)]
mod tests {
    use client::Client;
    use intent::{Action, Command, CommandId, Content, SessionId, TabId, Timestamp};
    use protocol::Epoch;
    use uuid::Uuid;
    use wasm_bindgen_test::wasm_bindgen_test;

    use super::*;

    fn create_empty_storage() -> BrowserStorage {
        BrowserStorage::Local.get_storage_area().unwrap().clear().unwrap();
        BrowserStorage::Local
    }

    #[wasm_bindgen_test]
    fn written_item_is_listed_and_readable_until_removed() {
        let storage = create_empty_storage();
        storage.write_item("a:1", &[1, 2]).unwrap();
        storage.write_item("b:1", &"other").unwrap();
        assert_eq!(storage.list_keys("a:"), ["a:1"]);
        assert_eq!(storage.read_item("a:1"), Some(vec![1, 2]));
        storage.remove_item("a:1");
        assert!(!storage.contains_key("a:1"));
    }

    #[wasm_bindgen_test]
    fn full_storage_refuses_only_commands_with_content() {
        let storage = create_empty_storage();
        for size in [1 << 18, 1 << 10, 1] {
            let _ = (0..).try_for_each(|index| storage.write_item(&format!("{size}:{index}"), &"x".repeat(size)));
        }
        let mut client = Client::new(TabId(Uuid::nil()), Epoch::default(), storage, BrowserStorage::Session);
        let mut send_action = |id, action| {
            let command = Command { id: CommandId(Uuid::from_u128(id)), action };
            client.send_command(SessionId(Uuid::nil()), command, Timestamp(0))
        };
        assert_eq!(send_action(1, Action::Queue(Content::from_text("one"))), Err(StorageFull));
        assert_eq!(send_action(2, Action::Pause), Ok(()));
    }
}
