//! The differences between the built-in agent and the demo.

use std::sync::Arc;

use super::{model::Model, model_selection::select_model};
use crate::Settings;

pub trait Profile: Send + Sync + 'static {
    /// Whether a tool sends a permission request to the session before an operation with side effects.
    const REQUIRES_PERMISSION: bool;

    /// Whether the session can choose its model and effort.
    const OFFERS_OPTIONS: bool = false;

    /// Returns the settings for a run, given the user's `configured` ones.
    fn adjust_settings(&self, configured: Arc<Settings>) -> Arc<Settings>;

    /// Creates the model for a run. `name` is the model that the run's first message selects, and `previous` is
    /// the [`Model::get_name`] of the conversation's last model.
    fn create_model(&self, settings: &Settings, name: Option<&str>, previous: &str) -> anyhow::Result<Box<dyn Model>>;
}

/// Uses the user's settings and models.
pub struct DefaultProfile;

impl Profile for DefaultProfile {
    const REQUIRES_PERMISSION: bool = true;
    const OFFERS_OPTIONS: bool = true;

    fn adjust_settings(&self, configured: Arc<Settings>) -> Arc<Settings> {
        configured
    }

    fn create_model(&self, settings: &Settings, name: Option<&str>, previous: &str) -> anyhow::Result<Box<dyn Model>> {
        Ok(Box::new(select_model(settings, name, previous)?))
    }
}
