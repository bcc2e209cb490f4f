//! Which containers decrypt SOPS files. No file says so, but mounts, images and commands show it.

use outrigger_config::shell;

use super::{Command, Container, Model, Mount, Pod, Sidecar, Source};
use crate::source::{Span, base_name};

impl Model {
    /// What shows that the repo-server itself runs ksops.
    pub fn repo_server_ksops(&self, pod: &Pod) -> Option<Span> {
        let is_named = |it: &Mount| it.path.contains("ksops");
        let has_own = pod.main.mounts.iter().any(is_named);
        // A folder of tools that a sidecar also mounts may be there for the other tools in it.
        let is_for_sidecar = pod.sidecars.iter().any(|it| self.sidecar_ksops(pod, it).is_some());
        pod.ksops_in(&pod.main).filter(|_| has_own || !is_for_sidecar)
    }

    /// What shows that a sidecar's kustomize is meant to run ksops.
    pub fn sidecar_ksops(&self, pod: &Pod, sidecar: &Sidecar) -> Option<Span> {
        let plugins = || self.plugins_of(sidecar);
        let builds =
            || plugins().flat_map(|it| it.rendering_commands()).flat_map(Command::kustomize_builds);
        let by_name = || {
            let names = plugins().filter(|it| it.generate.is_some()).map(|plugin| &plugin.name);
            let mut names =
                names.chain((!sidecar.runs_outrigger).then_some(&sidecar.container.name));
            names.find(|name| name.text().contains("ksops")).map(|name| name.span.clone())
        };
        // A key beside a kustomize that has plugins half enabled, or that is all there is to use it.
        let by_key = || {
            let (key, _) = sidecar.container.variable("SOPS_AGE_KEY_FILE")?;
            let mut flags = builds().flat_map(|build| build.arguments());
            let commands = plugins().flat_map(|plugin| plugin.rendering_commands());
            let mut programs =
                commands.flat_map(|it| it.script().commands()).filter_map(|it| it.program());
            let is_for_kustomize = flags.any(|flag| {
                flag.text.starts_with("--enable-alpha") || flag.text == "--enable-exec"
            }) || programs
                .all(|program| matches!(program, "kustomize" | "set" | "cd"));
            let has_other_use = sidecar.runs_outrigger || self.sops_call(sidecar).is_some();
            (is_for_kustomize && !has_other_use).then(|| key.span.clone())
        };
        let may_build = builds().next().is_some() || sidecar.hides_config;
        let found = pod.ksops_in(&sidecar.container).or_else(by_name);
        found.or_else(|| builds().next().and_then(|_| by_key())).filter(|_| may_build)
    }

    /// The place at which a sidecar's plugin runs sops or ksops by name.
    pub fn sops_call(&self, sidecar: &Sidecar) -> Option<Span> {
        let mut commands = self.plugins_of(sidecar).flat_map(|plugin| plugin.rendering_commands());
        commands.find_map(|command| {
            // `find -exec sops` and `xargs sops` count too.
            let runs_sops = |call: &&shell::Command| match call.program() {
                Some("find" | "xargs") => {
                    let mut words =
                        call.arguments().iter().flat_map(|it| it.text.split_whitespace());
                    words.any(|word| base_name(word) == "sops")
                }
                program => matches!(program, Some("sops" | "ksops")),
            };
            command.script().commands().find(runs_sops).map(|call| command.locate_call(call))
        })
    }
}

impl Pod {
    fn ksops_in(&self, container: &Container) -> Option<Span> {
        let brings_ksops = |init: &Container| {
            init.image.name().contains("ksops")
                || init.command.words.iter().any(|it| it.mentions("ksops"))
        };
        let mount = container.mounts.iter().find(|mount| {
            base_name(&mount.path).starts_with("ksops")
                && !matches!(mount.source, Source::Secret(_))
                || mount.sub_path == "ksops"
                || mount.sub_path.is_empty()
                    && mount.at.file.is_some()
                    && !matches!(mount.volume.as_str(), "tmp" | "var-files")
                    && self.fillers_of(&mount.volume).any(brings_ksops)
        });
        let image =
            container.image.name().contains("ksops").then_some(&container.image.written.span);
        mount.map(|mount| &mount.at).or(image).cloned()
    }
}

impl Command {
    /// Each `kustomize build` and `kubectl kustomize`.
    pub fn kustomize_builds(&self) -> impl Iterator<Item = &shell::Command> {
        self.script().commands().filter(|call| {
            let has = |word: &str| call.arguments().iter().any(|it| it.text == word);
            match call.program() {
                Some("kustomize") => has("build"),
                Some("kubectl" | "oc") => has("kustomize"),
                _ => false,
            }
        })
    }
}
