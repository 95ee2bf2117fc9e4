//! A shell command that blocks until the test unblocks it, and whose exit the test can detect.

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use crate::harness::TestSession;

pub struct BlockingCommand(TcpListener);

/// A connection that stays open until the command and its child process have exited.
pub struct RunningCommand(TcpStream);

impl BlockingCommand {
    pub async fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").await.unwrap())
    }

    /// The script starts a child process, prints `started`, and prints `finished` when it is unblocked.
    pub fn get_script(&self) -> String {
        let port = self.0.local_addr().unwrap().port();
        format!("exec 3<>/dev/tcp/127.0.0.1/{port}; sleep 600 & echo started; read -r <&3; echo finished")
    }

    pub async fn accept_connection(&self, session: &mut TestSession) -> RunningCommand {
        RunningCommand(session.drive_future(self.0.accept()).await.unwrap().0)
    }
}

impl RunningCommand {
    pub async fn unblock_command(&mut self) {
        self.0.write_all(b"\n").await.unwrap();
    }

    /// Returns when the command and its child have both exited.
    pub async fn wait_for_exit(&mut self) {
        assert_eq!(self.0.read(&mut [0]).await.unwrap(), 0);
    }
}
