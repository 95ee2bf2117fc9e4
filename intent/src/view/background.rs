//! Runs that work outside the foreground: subagents, and turns that the agent started during another run.

use super::predicted::PredictedState;
use crate::{Action, RunId};

/// The background runs that the composer's Stop does not end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DetachedWork {
    /// For example, "Still working: explorer, reviewer".
    pub summary: String,
    /// One action for each run.
    pub stop_actions: Vec<Action>,
}

impl PredictedState {
    /// Returns `None` unless `run` is a background run that can be stopped.
    pub fn build_background_stop(&self, run: RunId) -> Option<Action> {
        self.state.find_background_run(run).filter(|run| !run.stopping).map(|_| Action::Stop { run })
    }

    pub fn build_detached_work(&self) -> Option<DetachedWork> {
        let mut work = DetachedWork { summary: "Still working".to_owned(), stop_actions: Vec::new() };
        for run in &self.state.background_runs {
            if !run.stopping && !run.parent.is_some_and(|parent| self.state.is_run_active(parent)) {
                work.summary += if work.stop_actions.is_empty() { ": " } else { ", " };
                work.summary += run.name.as_deref().unwrap_or("the agent");
                work.stop_actions.push(Action::Stop { run: run.id });
            }
        }
        (!work.stop_actions.is_empty()).then_some(work)
    }
}
