//! The messages between the server and a supervisor, on the Unix socket that is the supervisor's stdin.
//!
//! The server sends a [`SpawnRequest`], and the supervisor replies with a [`SpawnResult`]. After that, each byte from
//! the server requests SIGTERM for the command, and EOF requests SIGKILL for all descendants. The supervisor's last
//! message is the command's raw wait status, unless it killed the command.

use std::{
    ffi::OsString,
    io::{self, IoSlice, IoSliceMut, Read, Write},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    path::PathBuf,
    time::Duration,
};

use rustix::{
    cmsg_space,
    io::retry_on_intr,
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
        recvmsg, sendmsg,
    },
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The supervisor's `argv[0]`. Its command line names neither Midturn nor the command, so that a `pkill` of either
/// does not match it.
pub const SUPERVISOR_NAME: &str = "process-supervisor";
/// The supervisor's only argument. A test executable takes it as a filter, which selects the test that calls
/// [`run_process_supervisor`](super::run_process_supervisor).
pub const SUPERVISOR_ARGUMENT: &str = "run_process_supervisor";

/// The command inherits its environment and working directory from the supervisor.
#[derive(Serialize, Deserialize)]
pub struct SpawnRequest {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// How long processes that read a pipe may continue after the command has exited.
    pub pipe_reader_timeout: Duration,
    /// Set if the supervisor runs in a container.
    pub restrictions: Option<PathRestrictions>,
}

#[derive(Serialize, Deserialize)]
pub struct PathRestrictions {
    /// No file outside these directories can be opened for writing.
    pub writable: Vec<PathBuf>,
    /// These cannot be read even if they are created later, unless they are in a writable directory.
    pub unreadable: Vec<PathBuf>,
}

/// The error is the text of the OS error.
pub type SpawnResult = Result<(), String>;

/// The command's stdin, stdout and stderr.
pub type StandardStreams = [OwnedFd; 3];

pub fn send_message(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    socket.write_all(&[&json.len().to_ne_bytes(), json.as_slice()].concat())
}

pub fn receive_message<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut json = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}

pub fn send_streams(socket: &UnixStream, streams: &StandardStreams) -> io::Result<()> {
    let descriptors = streams.each_ref().map(AsFd::as_fd);
    let mut buffer = [MaybeUninit::uninit(); cmsg_space!(ScmRights(3))];
    let mut ancillary = SendAncillaryBuffer::new(&mut buffer);
    ancillary.push(SendAncillaryMessage::ScmRights(&descriptors));
    retry_on_intr(|| sendmsg(socket, &[IoSlice::new(&[0])], &mut ancillary, SendFlags::empty()))?;
    Ok(())
}

pub fn receive_streams(socket: &UnixStream) -> io::Result<StandardStreams> {
    let mut buffer = [MaybeUninit::uninit(); cmsg_space!(ScmRights(3))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut buffer);
    retry_on_intr(|| recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut ancillary, RecvFlags::empty()))?;
    let Some(RecvAncillaryMessage::ScmRights(descriptors)) = ancillary.drain().next() else {
        return Err(io::Error::other("the message contains no file descriptors"));
    };
    // A duplicate has `FD_CLOEXEC`, which `recvmsg` cannot set on macOS.
    let descriptors = descriptors.map(|descriptor| descriptor.try_clone()).collect::<io::Result<Vec<_>>>()?;
    descriptors.try_into().map_err(|_| io::Error::other("the message does not contain 3 file descriptors"))
}
