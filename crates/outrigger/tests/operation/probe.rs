//! `outrigger probe`.

use std::path::Path;

use outrigger_testkit::tools::isolated;
use rustix::process::Signal;

use crate::*;

fn probe(config: &Path, sockets: &Path) -> Result<(), String> {
    let mut command = isolated(BINARY);
    command
        .args(["probe", "--config-dir-path"])
        .arg(config)
        .env("ARGOCD_PLUGINSOCKFILEPATH", sockets);
    let output = command.output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)) && output.stdout.is_empty());
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[test]
fn only_a_sidecar_that_answers_on_all_its_sockets_is_healthy() {
    let sidecar = outrigger().plugin("p", "pipeline: [auto]\ndiscover: {fileName: x}").start();
    let _neighbour =
        outrigger().plugin("other", "pipeline: [auto]").sockets_in(sidecar.sockets()).start();
    let (config, sockets) = (sidecar.path("config"), sidecar.sockets().to_owned());
    assert_eq!(probe(&config, &sockets), Ok(()));

    sidecar.daemon.signal(Signal::STOP);
    assert!(probe(&config, &sockets).unwrap_err().contains("p.sock does not answer"));
    sidecar.daemon.signal(Signal::CONT);

    std::fs::remove_file(sockets.join("p.sock.discover")).unwrap();
    assert!(probe(&config, &sockets).unwrap_err().contains("p.sock.discover"));

    let _killed = sidecar.kill();
    assert!(probe(&config, &sockets).unwrap_err().contains("p.sock does not answer"));
}

#[test]
fn a_refused_change_of_configuration_does_not_get_the_sidecar_restarted() {
    let sidecar = outrigger().plugin("p", "pipeline: [auto]").start();
    std::fs::write(sidecar.path("config/plugin.yaml"), "spec: [").unwrap();
    assert_eq!(probe(&sidecar.path("config"), sidecar.sockets()), Ok(()));

    std::fs::remove_file(sidecar.path("config/plugin.yaml")).unwrap();
    await_log(&sidecar, "holds no plugin any more");
    assert_eq!(probe(&sidecar.path("config"), sidecar.sockets()), Ok(()));
}
