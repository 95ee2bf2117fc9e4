//! A tab's behaviour, driven through the public interface of `Client`.

mod connection;
mod drafts;
mod edits;
mod outbox;
mod support;
