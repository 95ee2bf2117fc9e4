//! Maps an input to the events that record it and the effects that carry it out.

mod combine;
mod decider;
mod dispatch;
mod edit;
mod queue;
mod request;
mod run;
mod settings;
mod settle;
mod steer;
mod stop;
mod validate;

pub use decider::{Decision, DecisionContext};
pub use dispatch::{Input, decide};
