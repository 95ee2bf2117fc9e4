//! Stopping, deleting and starting when the data directory's file system is full. The file system is a tmpfs in a user
//! namespace.

use std::{fs, io, path::PathBuf, process::Stdio};

use nix::sys::signal::{SIGKILL, SIGTERM};
use scripted_model::Server as Model;
use serde_json::json;
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
};

use crate::{
    build_command,
    deletion::delete_session,
    sessions::{create_session_with_messages, upload_attachment},
    start_gated_run, start_server_with_model_and_home,
    support::{Server, Session, TestHome, format_transcript, wait_until},
};

struct SmallDisk {
    /// Keeps the mount namespace alive across restarts of the server.
    _namespace_process: Child,
    /// The mount point, as seen from outside the namespace.
    directory: PathBuf,
}

impl SmallDisk {
    fn fill_with_file(&self) {
        let mut file = fs::File::options().create(true).append(true).open(self.directory.join("filler")).unwrap();
        assert_eq!(io::copy(&mut io::repeat(1), &mut file).unwrap_err().kind(), io::ErrorKind::StorageFull);
    }

    /// Also fills the space that SQLite has already allocated.
    async fn fill_completely(&self, server: &Server, session: &Session) {
        self.fill_with_file();
        for byte_count in [100_000, 1] {
            while upload_attachment(server, &format!("a&session={}", session.0), &vec![b'a'; byte_count]).await.0 == 200
            {
            }
        }
    }
}

async fn start_on_small_disk() -> (Model, Server, SmallDisk) {
    let home = TestHome::new();
    let mount_point = home.resolve_path("data");
    fs::create_dir(&mount_point).unwrap();
    let mut process = Command::new("unshare")
        .args(["-Urm", "sh", "-c", "mount -t tmpfs -o size=16m,mode=700 tmpfs \"$0\" && echo && exec cat"])
        .arg(&mount_point)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    process.stdout.as_mut().unwrap().read_u8().await.expect("this test needs unprivileged user namespaces");
    let pid = process.id().unwrap();
    let prelude = format!("exec nsenter -t {pid} -U -m --preserve-credentials --wd=\"$PWD\" \"$0\" \"$@\"");
    let (model, server) = start_server_with_model_and_home(home.with_shell_prelude(&prelude)).await;
    let directory = PathBuf::from(format!("/proc/{pid}/root{}", mount_point.display()));
    let get_reserve_size = || fs::metadata(directory.join("disk-reserve")).map_or(0, |metadata| metadata.len());
    wait_until("the reserve is allocated", || get_reserve_size() > 3 << 20).await;
    (model, server, SmallDisk { _namespace_process: process, directory })
}

#[tokio::test]
async fn stop_and_deletion_succeed_on_a_full_disk() {
    let (model, server, disk) = start_on_small_disk().await;
    let (session, run) = start_gated_run(&model, &server, "first").await;
    upload_attachment(&server, &format!("a&session={}", session.0), &vec![b'a'; 3 << 20]).await;
    disk.fill_completely(&server, &session).await;
    assert_eq!(server.try_send_command(&session, build_command("queue", &"x".repeat(100_000))).await.0, 503);

    server.send_command(&session, json!({"type": "stop", "run": run})).await;
    assert_eq!(format_transcript(&server.wait_until_idle(&session).await).last().unwrap(), "end (stopped)");
    disk.fill_completely(&server, &session).await;
    delete_session(&server, &session).await;
    assert!(fs::metadata(disk.directory.join("midturn.db")).unwrap().len() < 200_000);
    create_session_with_messages(&server, &["The space is available again"]).await;
}

#[tokio::test]
async fn server_starts_and_serves_sessions_on_a_full_disk() {
    for signal in [SIGTERM, SIGKILL] {
        let (model, server, disk) = start_on_small_disk().await;
        let (session, _) = start_gated_run(&model, &server, "first").await;
        disk.fill_completely(&server, &session).await;
        let (home, _) = server.stop_with_signal(signal).await;
        disk.fill_with_file();
        let server = home.start_server().await;
        assert_eq!(
            format_transcript(&server.get_view(&session).await),
            ["user: first", "text: partial", "end (interrupted)"]
        );
        delete_session(&server, &session).await;
    }
}
