//! What starts the real `argocd-cmp-server` starts us, under the same name, and so for refusals.

use std::fs;

use outrigger_config::load;
use outrigger_testkit::argocd::{Sidecar, plugin_yaml};

const GENERATE: &str = "generate: {command: [a]}";

#[test]
fn what_stock_accepts_has_the_same_socket() {
    let usual = plugin_yaml("a", GENERATE);
    let with = |spec: &str| plugin_yaml("a", &format!("{GENERATE}\n{spec}"));
    for yaml in [
        "KIND: ConfigManagementPlugin\nMetadata: {NAME: a}\nSPEC: {GENERATE: {COMMAND: [a]}}".into(),
        r#"{"kind":"ConfigManagementPlugin","metadata":{"name":"a b"},"spec":{"generate":{"command":[""]}}}"#.into(),
        format!("\u{FEFF}%YAML 1.1\n---\n{}", usual.replace('\n', "\r\n")),
        format!("{usual}Spec: {{version: overlaid}}\nstatus: {{a: 1}}\n---\nother: document"),
        usual.replace("name: a", "name: b\n  name: a\n  labels: {a: b}\n  creationTimestamp: null"),
        with("Version: first\nversion: last\nVERSION: ~"),
        with("version: 2001-12-14\npreserveFileMode: Yes"),
        with("version: !!str 1.0\ninit:\ndiscover: {find: ~}\nparameters: {static: [~, {array: [~]}]}"),
        with("version: early\n<<: [{version: 1.0.0}, {version: b}]"),
        with("version: ''\ninit:\n  args:\n  - |\n    no final newline").trim_end().into(),
    ] {
        let stock = Sidecar::stock().config(&yaml).start();
        let socket = fs::read_dir(stock.sockets()).unwrap().next().unwrap().unwrap().file_name();
        let ours = load(&stock.path("config")).unwrap_or_else(|error| panic!("{yaml}\n{error}"));
        assert_eq!(socket, format!("{}.sock", ours.plugins[0].full_name()).as_str(), "{yaml}");
    }
}

#[test]
fn what_stock_refuses_is_refused() {
    let usual = plugin_yaml("a", GENERATE);
    for yaml in [
        String::new(),
        usual.replace("ConfigManagementPlugin", "configmanagementplugin"),
        usual.replace("name: a", "name: no"),
        usual.replace("name: a", "name: a/b"),
        usual.replace("[a]", "[sleep, 1]"),
        usual.replace("[a]", "a"),
        usual.replace("command", "args"),
        format!("{usual}  version: 1.0\n"),
        format!("{usual}  preserveFileMode: 'true'\n"),
        format!("{usual}  parameters: {{static: [{{name: a, map: {{k: 1}}}}]}}\n"),
    ] {
        let stock = Sidecar::stock().config(&yaml);
        assert!(load(&stock.path("config")).is_err(), "{yaml}");
        assert!(!stock.refusal().0.success(), "{yaml}");
    }
}
