//! The start after a crash.

use outrigger_testkit::argocd::{Call, Method};

use crate::*;

#[test]
fn the_next_start_names_the_applications_in_flight_and_removes_their_files() {
    let script = format!(r#"[ "$ARGOCD_APP_NAME" = finished ] || {{ {HOLD}; }}"#);
    let (sidecar, archive) = (outrigger().plugin("p", printing("p", &script)).start(), web());
    let call = |name| Call::new(&archive, "web").env("ARGOCD_APP_NAME", name);
    sidecar.named("p").generate(&call("finished")).ok();
    let mut client = sidecar.named("p");
    client.upload(Method::Generate, &call("team-a_stuck"));
    await_hold(&sidecar);
    let orphans = sidecar.descendants();
    assert!(!orphans.is_empty() && !sidecar.files().is_empty());

    let restarted = sidecar.kill().start();
    let log = restarted.log();
    let in_flight: Vec<&str> = log.lines().filter(|line| line.contains("in flight")).collect();
    assert!(matches!(in_flight[..], [line] if line.contains("team-a_stuck")), "{log}");
    assert_eq!(restarted.files(), []);
    let is_running = |pid: &u32| {
        std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| !line.is_empty())
    };
    eventually("the crashed sidecar's commands have ended", || !orphans.iter().any(is_running));
}
