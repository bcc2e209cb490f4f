//! Where servers listen.

use std::path::Path;
use std::process::Command;

use crate::daemon::Daemon;
use crate::tools::isolated;

/// The machine's loopback, or a namespace that has nothing but a loopback of its own.
pub(super) enum Network {
    Host,
    /// For servers that cannot be told to listen on 127.0.0.1 alone.
    Private(Daemon),
}

impl Network {
    pub fn private() -> Self {
        let mut unshare = isolated("unshare");
        unshare.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").arg("--net");
        if !is_root() {
            unshare.arg("--map-root-user");
        }
        let script = "ip link set lo up && exec sleep infinity";
        let mut holder = Daemon::start(unshare.args(["sh", "-c", script]));
        let name = format!("/proc/{}/comm", holder.id());
        holder.wait_until("the network is up", || {
            std::fs::read_to_string(&name).is_ok_and(|name| name == "sleep\n")
        });
        Self::Private(holder)
    }

    /// A command that runs in this network and inherits nothing.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let Self::Private(holder) = self else { return isolated(program) };
        let mut nsenter = isolated("nsenter");
        nsenter.args(["--target", &holder.id().to_string(), "--net"]);
        if !is_root() {
            nsenter.args(["--user", "--preserve-credentials"]);
        }
        nsenter.arg(program.as_ref());
        nsenter
    }
}

/// Waits until `server` listens on `port`, in whichever network it is.
pub(super) fn wait_for_port(server: &mut Daemon, port: u16) {
    let (process, port) = (server.id(), format!(":{port:04X}"));
    let is_listener = |line: &str| {
        let columns: Vec<_> = line.split_whitespace().collect();
        columns[1].ends_with(&port) && columns[3] == "0A"
    };
    server.wait_until("the server listens", || {
        ["tcp", "tcp6"].iter().any(|table| {
            std::fs::read_to_string(format!("/proc/{process}/net/{table}"))
                .is_ok_and(|table| table.lines().any(is_listener))
        })
    });
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
