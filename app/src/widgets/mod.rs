//! Components and hooks that several pages share.

mod button;
mod content;
mod control_flow;
mod diff;
mod disclosure;
mod form;
mod format;
mod hooks;
mod icon;
mod time;

pub use button::{Button, ButtonVariant, CopyButton, TEMPORARILY_DISABLED, copy_to_clipboard};
pub use content::{Attachments, MessageContent, format_preview};
pub use control_flow::{For, Keyed, Show};
pub use diff::Diffs;
pub use disclosure::Disclosure;
pub use form::{DataList, Radio, RadioGroup, is_touch_screen};
pub use format::{Escaped, format_aria_bool, format_count};
pub use hooks::{VisibilityObserver, observe_resize, use_hydrated, use_list_item, use_matches, use_window_listener};
pub use icon::{Brand, Icon};
pub use time::LocalTime;
