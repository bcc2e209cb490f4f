//! `copy` fills a volume.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use outrigger_testkit::argocd::stdout_of;
use outrigger_testkit::tools::isolated;

use crate::{BINARY, outrigger, refusal};

#[track_caller]
fn assert_filled(folder: &Path) {
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().map(|e| e.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["argocd-cmp-server", "argocd-vault-plugin", "ksops", "outrigger"]);
    assert!(fs::read(folder.join("outrigger")).unwrap() == fs::read(BINARY).unwrap());
}

#[test]
fn each_name_runs_its_command_for_any_user_wherever_the_volume_is_mounted() {
    let root = tempfile::tempdir().unwrap();
    let (written, mounted) = (root.path().join("a/b"), root.path().join("mounted"));
    stdout_of(
        isolated("sh").args(["-c", r#"umask 077; exec "$0" copy "$1""#, BINARY]).arg(&written),
    );
    fs::rename(written, &mounted).unwrap();

    assert_filled(&mounted);
    assert_eq!(fs::metadata(mounted.join("outrigger")).unwrap().permissions().mode(), 0o100755);
    for (name, command) in
        [("argocd-cmp-server", "serve"), ("ksops", "ksops"), ("argocd-vault-plugin", "avp")]
    {
        let help = stdout_of(isolated(mounted.join(name)).arg("--help"));
        assert!(help.contains(&format!("outrigger {command}")), "{help}");
    }
}

#[test]
fn earlier_files_are_replaced_and_never_written_through() {
    let root = tempfile::tempdir().unwrap();
    let (volume, argocd) = (root.path().join("volume"), root.path().join("argocd"));
    fs::create_dir(&volume).unwrap();
    fs::write(&argocd, "Argo CD").unwrap();
    symlink(&argocd, volume.join("argocd-cmp-server")).unwrap();
    fs::write(volume.join("outrigger"), "older").unwrap();
    let mut in_use = File::open(volume.join("outrigger")).unwrap();

    stdout_of(outrigger().arg("copy").arg(&volume));

    assert_filled(&volume);
    assert_eq!(fs::read_to_string(argocd).unwrap(), "Argo CD");
    let mut seen = String::new();
    in_use.read_to_string(&mut seen).unwrap();
    assert_eq!(seen, "older");
}

#[test]
fn a_running_copy_can_replace_itself() {
    let volume = tempfile::tempdir().unwrap();
    stdout_of(outrigger().arg("copy").arg(volume.path()));
    stdout_of(isolated(volume.path().join("outrigger")).arg("copy").arg(volume.path()));
    assert_filled(volume.path());
}

#[test]
fn it_finds_itself_without_proc() {
    let volume = tempfile::tempdir().unwrap();
    let hide_proc = r#"mount -t tmpfs none /proc && exec "$0" copy "$1""#;
    let mut unshare = isolated("unshare");
    unshare.args(["--map-root-user", "--mount", "sh", "-c", hide_proc, BINARY]).arg(volume.path());
    stdout_of(&mut unshare);
    assert_filled(volume.path());
}

#[test]
fn a_failure_names_the_path_and_leaves_nothing_behind() {
    let volume = tempfile::tempdir().unwrap();
    fs::create_dir(volume.path().join("outrigger")).unwrap();
    let error = refusal(outrigger().arg("copy").arg(volume.path()), 1);
    assert!(error.contains("/outrigger: ") && error.contains("hint:"), "{error}");
    assert_eq!(fs::read_dir(&volume).unwrap().count(), 1);
}
