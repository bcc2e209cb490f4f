//! A command sees the same files, modes, folder and environment.

use std::fs;

use outrigger_testkit::argocd::{Archive, ArchiveBuilder, Call, Sidecar, generating, shell};
use tar::EntryType;

use super::both;
use crate::support::*;

/// Each sidecar has folders of its own, so paths are given from the root of the tree.
const DESCRIBE: &str = r#"
    here=$(pwd -P); tree=$here; until [ -d "$tree/.git" ]; do tree=$(dirname "$tree"); done
    echo "folder ${here#"$tree"}"; umask; readlink /proc/$$/fd/0; grep '^SigBlk' /proc/self/status
    tr '\0' '\n' < /proc/$$/environ | sort
    cd "$tree"
    find . -mindepth 1 -printf '%p %y %m %n %U\n' | sort
    find . -type l -printf '%p -> ' -exec realpath -m --relative-to=. {} \; | sort
    find . -type f -exec cksum {} + | sort"#;

fn varied_tree() -> Archive {
    let long = format!("apps/web/{}.yaml", "long".repeat(40));
    ArchiveBuilder::new()
        .folder(".git")
        .file_with_mode(".git/pack", 0o444, [0, 159, 146, 150])
        .folder("apps")
        .entry(EntryType::Directory, "apps/private", 0o700, "")
        .folder("apps/web")
        .file("apps/web/.hidden", "hidden")
        .file(&long, "long")
        .file("apps/web/naïve name.yaml", "")
        .symlink("apps/web/dangling", "absent")
        .symlink("apps/web/earlier", "../../.git/pack")
        .symlink("apps/web/later", "../../shared")
        .file_with_mode("apps/web/run.sh", 0o755, "true")
        .file_with_mode("apps/web/secret", 0o600, "secret")
        .file_with_mode("apps/web/writable", 0o666, "writable")
        .symlink("linked-app", "apps/web")
        .folder("shared")
        .file("shared/values.yaml", "a: 1")
        .file("unlisted/parent/file", "its folders have no entries")
        .finish()
}

fn call_with_odd_variables<'a>(archive: &'a Archive, path: &str) -> Call<'a> {
    Call::new(archive, path)
        .env("ARGOCD_ENV_EMPTY", "")
        .env("ARGOCD_ENV_TEXT", "a=b $HOME 'ü'")
        .env("FROM_SIDECAR", "overridden")
        .env("", "nameless")
}

fn without_own_folder(sidecar: &Sidecar, text: &str) -> String {
    text.replace(sidecar.path("").to_str().unwrap(), "/")
}

#[track_caller]
fn assert_same_lines([stock, ours]: [String; 2]) {
    assert!(stock.contains("./shared/values.yaml f"), "{stock}");
    let only = |a: &str, b: &str| -> Vec<String> {
        a.lines().filter(|line| !b.lines().any(|other| other == *line)).map(Into::into).collect()
    };
    assert!(stock == ours, "stock: {:#?}\nours: {:#?}", only(&stock, &ours), only(&ours, &stock));
}

#[test]
fn generate_sees_the_same() {
    let archive = varied_tree();
    for preserve in [false, true] {
        let sidecars =
            both(&format!("{}preserveFileMode: {preserve}", generating(&reporting(DESCRIBE))));
        for path in ["apps/web", ".", "linked-app", "apps/./web/"] {
            assert_same_lines(sidecars.each_ref().map(|sidecar| {
                let call = call_with_odd_variables(&archive, path);
                without_own_folder(sidecar, &report(&sidecar.named(PLUGIN).generate(&call).ok()))
            }));
        }
    }
}

#[test]
fn init_discovery_and_dynamic_parameters_see_the_same() {
    let noting = |name| shell(&format!("({DESCRIBE}) > $HOME/{name} 2>&1; echo []"));
    let (init, find, dynamic) = (noting("init"), noting("find"), noting("dynamic"));
    let [stock, ours] = both(&format!(
        "{}init: {init}\ndiscover: {{find: {find}}}\nparameters: {{dynamic: {dynamic}}}",
        generating("true")
    ));
    let archive = varied_tree();
    let call = call_with_odd_variables(&archive, "apps/web");
    for mut client in [stock.named(PLUGIN), ours.discovery(PLUGIN)] {
        assert!(client.matches(&call).ok().supported);
        client.parameters(&call).ok();
        client.generate(&call).ok();
    }
    for note in ["home/init", "home/find", "home/dynamic"] {
        assert_same_lines([&stock, &ours].map(|sidecar| {
            without_own_folder(sidecar, &fs::read_to_string(sidecar.path(note)).unwrap())
        }));
    }
}

#[test]
fn what_a_discovery_command_writes_is_not_there_for_generate() {
    let find = shell("echo changed > cm.yaml; touch written; echo yes");
    let spec = format!("{}discover: {{find: {find}}}", generating(&reporting("ls; cat cm.yaml")));
    let [stock, ours] = both(&spec);
    let archive = web();
    let seen =
        [stock.named(PLUGIN), ours.discovery(PLUGIN), ours.named(PLUGIN)].map(|mut client| {
            client.matches(&call(&archive)).ok();
            report(&client.generate(&call(&archive)).ok())
        });
    assert_eq!([&seen[1], &seen[2]], [&seen[0]; 2]);
}

#[test]
fn a_discovery_command_matches_on_the_same_outputs() {
    let spec = format!("{}discover: {{find: {}}}", generating("true"), shell(". ./find.sh"));
    let [stock, ours] = both(&spec);
    for script in ["", "echo", "echo; echo", "printf ' '", "echo no", "echo a >&2", "echo a; false"]
    {
        let archive = Archive::of_files([("apps/web/find.sh", script)]);
        let call = call(&archive).without("KUBE_VERSION");
        let expected = stock.named(PLUGIN).matches(&call).outcome.is_ok_and(|it| it.supported);
        assert_eq!(ours.discovery(PLUGIN).matches(&call).ok().supported, expected, "{script:?}");
    }
}
