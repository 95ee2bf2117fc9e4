//! The state machine that maps a session's runs to an agent's turns. It has no I/O, clock or random source.

mod jobs;
mod output;
mod preemption;
mod requests;
mod run;
mod run_driver;
#[cfg(test)]
mod tests;
mod transitions;

pub use output::DriverOutput;
pub use run_driver::RunDriver;
