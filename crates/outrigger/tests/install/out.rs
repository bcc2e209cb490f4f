//! `--out` replaces what it wrote, and nothing else.

use std::fs;

use crate::{EVERYTHING, METHODS, install, refusal, write_into};

#[test]
fn a_second_run_replaces_the_first_and_leaves_other_files() {
    let folder = tempfile::tempdir().unwrap();
    for method in METHODS {
        let (fresh, reused) =
            (folder.path().join("fresh").join(method), folder.path().join(method));
        write_into(&reused, method, EVERYTHING);
        write_into(&reused, method, &[]);
        write_into(&fresh, method, &[]);
        for file in fs::read_dir(&reused).unwrap().map(Result::unwrap) {
            assert_eq!(fs::read(file.path()).ok(), fs::read(fresh.join(file.file_name())).ok());
        }
    }

    let component = folder.path().join("kustomize");
    fs::copy(component.join("repo-server.yaml"), component.join("my-copy.yaml")).unwrap();
    write_into(&component, "kustomize", &[]);
    assert!(component.join("my-copy.yaml").exists());
}

#[test]
fn somebody_elses_file_stops_all_writing() {
    let folder = tempfile::tempdir().unwrap();
    let theirs = folder.path().join("repo-server.yaml");
    fs::write(&theirs, "mine\n").unwrap();

    let error = refusal(install("kustomize", &["--out"]).arg(folder.path()), 1);
    assert!(error.contains("repo-server.yaml") && error.contains("hint:"), "{error}");
    assert_eq!(fs::read_to_string(theirs).unwrap(), "mine\n");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn an_edit_makes_a_file_the_users_but_a_checkout_with_crlf_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("outrigger-values.yaml");
    write_into(folder.path(), "helm", &[]);
    let written = fs::read_to_string(&file).unwrap();

    fs::write(&file, written.replace('\n', "\r\n")).unwrap();
    write_into(folder.path(), "helm", &[]);

    let edited = written.replace("1Gi", "2Gi");
    fs::write(&file, &edited).unwrap();
    refusal(install("helm", &["--out"]).arg(folder.path()), 1);
    assert_eq!(fs::read_to_string(&file).unwrap(), edited);
}
