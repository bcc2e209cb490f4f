//! A server that a test starts, and that ends with the test.

use std::fs::File;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::NamedTempFile;

/// Generous, because tests share two cores with one another.
const PATIENCE: Duration = Duration::from_secs(180);

/// A process in a group of its own, killed when dropped.
pub struct Daemon {
    child: Child,
    log: NamedTempFile,
}

impl Daemon {
    /// Starts `command` with both its outputs going to a log.
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().expect("a log file");
        let output = || File::options().append(true).open(log.path()).expect("the log opens");
        let child =
            command.stdin(Stdio::null()).stdout(output()).stderr(output()).process_group(0).spawn();
        Self {
            child: child.unwrap_or_else(|error| {
                panic!("cannot start {:?}: {error}", command.get_program())
            }),
            log,
        }
    }

    /// Waits until `ready` holds, and fails with the log if the process ends first.
    pub fn wait_until(&mut self, what: &str, mut ready: impl FnMut() -> bool) {
        eventually(what, || {
            ready() || {
                assert!(
                    self.exit_status().is_none(),
                    "the process ended before {what}:\n{}",
                    self.log()
                );
                false
            }
        });
    }

    /// Everything that it has printed so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).expect("the log reads"))
            .into_owned()
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Signals the process alone, not its group.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).expect("the process is ours");
    }

    /// How it ended, once it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("the process is our child")
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Once reaped, its id may belong to a stranger.
        if self.exit_status().is_none() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

/// Waits until `condition` holds, and fails the test if it never does.
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A loopback port that was free a moment ago.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .and_then(|listener| listener.local_addr())
        .expect("a free port")
        .port()
}
