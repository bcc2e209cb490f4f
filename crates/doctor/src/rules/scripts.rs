//! Shell scripts that hide a failure, or that the image's shell refuses.

use super::{Faults, Rule, Severity};
use crate::model::{Command, Container, Installation, Method, Model};

pub(super) const RULES: &[&Rule] = &[&PIPE_HIDES_FAILURE, &BASHISM];

const PIPE_HIDES_FAILURE: Rule = Rule {
    id: "pipe-hides-failure",
    severity: Severity::Warning,
    trigger: "An `init` or `generate` script has a pipe and no `pipefail`; `-e` does not help. \
              A script that reads `PIPESTATUS` is exempt.",
    symptom: "when the first command fails, the render succeeds with no manifests and they are pruned",
    fix: "run the script with `[bash, -o, pipefail, -c]`",
};

const BASHISM: Rule = Rule {
    id: "shell-bashism",
    severity: Severity::Error,
    trigger: "An `sh -c` script uses `<(...)`, `<<<` or `[[` in an image whose `sh` is dash: \
              Argo CD's own, Debian or Ubuntu.",
    symptom: "`sh: 1: Syntax error: \"(\" unexpected`, or `[[: not found`",
    fix: "call `bash` in place of `sh`",
};

/// Each place costs a pass over the script.
const MAX_PIPES: usize = 100;

pub(super) fn check(model: &Model, faults: &mut Faults) {
    for plugin in model.current_plugins() {
        for command in plugin.rendering_commands() {
            let pipes = command.shell.iter().flat_map(|call| call.unguarded_pipes());
            let mut places = pipes.take(MAX_PIPES).map(|pipe| command.locate(pipe..pipe + 1));
            if let Some(first) = places.next() {
                let name = plugin.name.text();
                let message = format!("plugin `{name}` ignores a failure before this pipe");
                faults.add(&PIPE_HIDES_FAILURE, &first, message).repeats.extend(places);
            }
        }
    }
    for (installation, pod) in model.pods() {
        for sidecar in &pod.sidecars {
            for command in model.plugins_of(sidecar).flat_map(|plugin| plugin.commands()) {
                check_syntax(installation, &sidecar.container, command, faults);
            }
        }
        for container in &pod.init_containers {
            check_syntax(installation, container, &container.command, faults);
        }
    }
}

fn check_syntax(it: &Installation, container: &Container, command: &Command, faults: &mut Faults) {
    let (image, Some(call)) = (&container.image, &command.shell) else { return };
    // OpenShift GitOps fills in Red Hat's image, whose `sh` is bash.
    let is_red_hats =
        it.method == Method::Operator && it.is_openshift && image.written.span.file.is_none();
    let is_dash =
        call.shell == "dash" || call.shell == "sh" && image.has_dash_as_sh() && !is_red_hats;
    if let Some(bashism) = call.script.bashisms.first().filter(|_| is_dash) {
        let at = command.locate(bashism.offset..bashism.offset + bashism.syntax.len());
        let message = format!("`{}` needs bash, but this script runs in dash", bashism.syntax);
        faults.add(&BASHISM, &at, message).see(&image.written.span, "`sh` is dash in this image");
    }
}
