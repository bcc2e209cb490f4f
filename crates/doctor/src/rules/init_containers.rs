//! Init containers that fail while they install a tool.

use outrigger_config::shell::{self, is_shell};

use super::{Faults, Rule, Severity};
use crate::model::{Container, Image, Model};
use crate::source::{base_name, join};

pub(super) const RULES: &[&Rule] = &[&MOVES_BINARY, &NEEDS_SHELL];

const MOVES_BINARY: Rule = Rule {
    id: "init-moves-binary",
    severity: Severity::Warning,
    trigger: "An init container runs `mv` on a file of its image, which it cannot delete unless \
              it is root on a writable file system. Moving its own download is fine.",
    symptom: "`mv: cannot remove`, and a repo-server in Init:CrashLoopBackOff",
    fix: "use `cp`, or the tool's own install command",
};

const NEEDS_SHELL: Rule = Rule {
    id: "init-needs-shell",
    severity: Severity::Error,
    trigger: "An init container calls a shell in `viaductoss/ksops` 4.4.0 or later, which has none.",
    symptom: "`exec: \"/bin/sh\": no such file or directory`, and a repo-server that never starts",
    fix: "use 4.5.1 or later, with `command: [/usr/local/bin/ksops, install, DIR]`",
};

/// Programs that leave files anywhere, under names that their arguments do not give.
const INSTALLERS: [&str; 7] = ["go", "make", "pip", "apk", "apt-get", "npm", "helm"];
/// Programs that leave such files where they are told to.
const UNPACKERS: [&str; 6] = ["tar", "unzip", "gunzip", "gzip", "xz", "git"];
/// Programs that leave a file that one of their arguments names.
const WRITERS: [&str; 7] = ["curl", "wget", "cp", "mv", "install", "touch", "mkdir"];

pub(super) fn check(model: &Model, faults: &mut Faults) {
    for init in model.pods().flat_map(|(_, pod)| &pod.init_containers) {
        check_moves(init, faults);
        let shell = init.command.words.first().filter(|word| is_shell(word.text()));
        if let Some(shell) = shell.filter(|_| has_no_shell(&init.image)) {
            let message = format!("init container `{}` calls a shell", init.name.text());
            let image = &init.image.written.span;
            faults.add(&NEEDS_SHELL, &shell.span, message).see(image, "this image has none");
        }
    }
}

fn has_no_shell(image: &Image) -> bool {
    let version: Option<Vec<u32>> =
        image.tag().trim_start_matches('v').split('.').map(|part| part.parse().ok()).collect();
    image.is("viaductoss/ksops")
        && match (image.tag(), version.as_deref()) {
            ("", _) => !image.written.text().contains('@'),
            ("latest", _) => true,
            (_, Some([major])) => *major >= 4,
            (_, Some([major, minor, ..])) => (*major, *minor) >= (4, 4),
            _ => false,
        }
}

fn check_moves(init: &Container, faults: &mut Faults) {
    let mut folder = init.working_dir.clone();
    let mut earlier: Vec<&shell::Command> = Vec::new();
    for call in init.command.script().commands() {
        let is_shipped = |path: &&&str| {
            let full = join(&folder, path);
            !full.contains('$')
                && init.mount_at(&full).is_none()
                && !earlier.iter().any(|earlier| may_have_made(earlier, &full))
        };
        let operands = operands(call);
        match (call.program(), operands.split_last()) {
            (Some("cd"), Some((to, _))) => folder = join(&folder, to),
            (Some("mv"), Some((last, others))) => {
                let names_target_first = call.arguments().iter().any(|word| word.text == "-t");
                let sources = match names_target_first {
                    true => others.iter().chain([last]).skip(1).collect::<Vec<_>>(),
                    false => others.iter().collect(),
                };
                if let Some(source) = sources.into_iter().find(is_shipped) {
                    let name = init.name.text();
                    let message =
                        format!("init container `{name}` moves `{source}` out of its image");
                    faults.add(&MOVES_BINARY, &init.command.locate_call(call), message);
                    return;
                }
            }
            _ => {}
        }
        earlier.push(call);
    }
}

fn operands(call: &shell::Command) -> Vec<&str> {
    call.arguments()
        .iter()
        .map(|word| word.text.as_str())
        .filter(|it| !it.starts_with('-'))
        .collect()
}

fn may_have_made(call: &shell::Command, path: &str) -> bool {
    let (program, name) = (call.program().unwrap_or_default(), base_name(path));
    let is_system = |path: &str| path.starts_with("/usr/") || path.starts_with("/bin/");
    let reaches_it = !is_system(path) || call.arguments().iter().any(|word| is_system(&word.text));
    let stem = name.split('*').next().unwrap_or(name);
    let names_it =
        |word: &shell::Word| word.text.contains(stem) || base_name(&word.text).contains('$');
    // What `cp` and `mv` make is their last word; a download may be named by its URL.
    let made = match program {
        "cp" | "mv" | "install" => call.arguments().rchunks(1).next().unwrap_or_default(),
        _ => call.arguments(),
    };
    INSTALLERS.contains(&program)
        || UNPACKERS.contains(&program) && reaches_it
        || is_shell(program)
        || program.ends_with(".sh")
        || WRITERS.contains(&program) && made.iter().any(names_it)
        || call.outputs.iter().any(names_it)
}
