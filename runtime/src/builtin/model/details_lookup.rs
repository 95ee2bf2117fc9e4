use std::sync::{Arc, OnceLock};

use tokio_util::task::AbortOnDropHandle;

use super::{Model, ModelDetails};

/// Fetches a model's details concurrently with its first reply, so that no request waits for the lookup.
#[derive(Default)]
pub struct DetailsLookup {
    model_name: String,
    details: Arc<OnceLock<ModelDetails>>,
    served_window: Option<u64>,
    _task: Option<AbortOnDropHandle<()>>,
}

impl DetailsLookup {
    /// Does nothing if the latest lookup was for the same `model`.
    pub fn start_lookup(&mut self, model: &dyn Model) {
        if self.model_name == model.get_name() {
            return;
        }
        let lookup = model.fetch_details();
        let details = Arc::new(OnceLock::new());
        let task_details = details.clone();
        let task = tokio::spawn(async move {
            let _ = task_details.set(lookup.await);
        });
        let model_name = model.get_name().to_owned();
        *self = Self { model_name, details, served_window: None, _task: Some(AbortOnDropHandle::new(task)) };
    }

    pub fn get_details(&self, model: &dyn Model) -> ModelDetails {
        self.details.get().filter(|_| self.model_name == model.get_name()).copied().unwrap_or_default()
    }

    pub fn set_served_window(&mut self, model: &dyn Model, tokens: u64) {
        self.start_lookup(model);
        self.served_window = Some(tokens);
    }

    /// Returns the configured or else the listed window, limited to the one that the server has loaded.
    pub fn get_window(&self, model: &dyn Model) -> Option<u64> {
        let served_window = self.served_window.filter(|_| self.model_name == model.get_name());
        model.get_configured_window().or(self.get_details(model).window).into_iter().chain(served_window).min()
    }
}
