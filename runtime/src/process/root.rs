//! Inspects and kills one process of a tree, given a process id that the tree's command reported.

use std::iter;

use rustix::process::{Pid, Signal, getpgid, kill_process, kill_process_group};

use super::descendants::read_parent;

/// The supervisor of a [`ProcessTree`](super::ProcessTree).
#[derive(Clone, Copy)]
pub struct TreeRoot(pub(super) Option<Pid>);

impl TreeRoot {
    pub fn has_descendant(self, process_id: i32) -> bool {
        self.find_descendant(process_id).is_some()
    }

    /// Sends SIGKILL to the process, and to its group if it leads one. Ignores a process outside the tree.
    pub fn kill_descendant(self, process_id: i32) {
        if let Some(pid) = self.find_descendant(process_id) {
            let send_signal = if getpgid(Some(pid)) == Ok(pid) { kill_process_group } else { kill_process };
            // Signalling fails only if the process has just exited.
            let _ = send_signal(pid, Signal::KILL);
        }
    }

    fn find_descendant(self, process_id: i32) -> Option<Pid> {
        let pid = Pid::from_raw(process_id.max(0))?;
        iter::successors(read_parent(pid), |pid| read_parent(*pid)).any(|pid| Some(pid) == self.0).then_some(pid)
    }
}
