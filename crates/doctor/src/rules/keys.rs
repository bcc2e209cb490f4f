//! Containers that decrypt SOPS files and have nothing to decrypt them with.

use outrigger_config::shell;

use super::{Faults, Rule, Severity};
use crate::model::{Command, Container, Model, Mount, Pod, Sidecar, Source};
use crate::source::{Span, base_name, below, join, normalize};
use crate::tree::Node;

pub(super) const RULES: &[&Rule] = &[&KEY_NOT_MOUNTED, &KEYRING_MISSING];

const NO_KEY: &str = "`Error getting data key: 0 successful groups required, got 0`";

const KEY_NOT_MOUNTED: Rule = Rule {
    id: "key-not-mounted",
    severity: Severity::Error,
    trigger: "The container that decrypts names a key file that none of its mounts holds, or has \
              no key variable, key mount, KMS or Vault at all.",
    symptom: NO_KEY,
    fix: "mount the key's Secret in this container, and point `SOPS_AGE_KEY_FILE` at the key",
};

const KEYRING_MISSING: Rule = Rule {
    id: "gpg-keyring-missing",
    severity: Severity::Error,
    trigger: "A PGP key file is mounted in the pod, but nothing imports it into a keyring that the \
              decrypting container has as its GnuPG home.",
    symptom: NO_KEY,
    fix: "run `gpg --import` in an init container, into an emptyDir that both have as `GNUPGHOME`; \
          or move to age, or to outrigger, which reads the key file as it is",
};

const KEY_FILE_VARIABLES: [&str; 2] = ["SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE"];
/// Variables that hold a key, or the means to reach a key service.
const KEY_SOURCE_PREFIXES: [&str; 9] = [
    "SOPS_AGE_",
    "SOPS_KEYSERVICE",
    "SOPS_KMS",
    "SOPS_GPG_EXEC",
    "AWS_",
    "GOOGLE_",
    "AZURE_",
    "VAULT_",
    "GNUPGHOME",
];

/// A container that may decrypt.
struct Decrypter<'a> {
    pod: &'a Pod,
    container: &'a Container,
    name: String,
    /// What shows that it runs sops or ksops. Without that, only the paths that it names are judged.
    evidence: Option<Span>,
    is_outrigger: bool,
    /// The key files and folders that it names.
    key_paths: Vec<Node>,
    /// The commands of its plugins.
    commands: Vec<&'a Command>,
}

pub(super) fn check(model: &Model, faults: &mut Faults) {
    for (installation, pod) in model.pods() {
        let sidecars = pod.sidecars.iter().filter(|sidecar| !sidecar.is_fragment());
        let sidecars = sidecars.map(|sidecar| Decrypter::of_sidecar(model, pod, sidecar));
        for decrypter in sidecars.chain(Decrypter::of_repo_server(model, pod)) {
            if !installation.is_partial && !decrypter.container.has_unknown_mount() {
                decrypter.check(model, faults);
            }
        }
    }
}

impl<'a> Decrypter<'a> {
    fn of_repo_server(model: &Model, pod: &'a Pod) -> Option<Self> {
        let container = &pod.main;
        let evidence = model.repo_server_ksops(pod);
        // helm-secrets runs sops too, but a value file can name its key, so none need be here.
        let has_sops = container.mounts.iter().any(|mount| base_name(&mount.path) == "sops")
            || container.variables.iter().any(|(name, _)| name.text().starts_with("HELM_SECRETS_"));
        (evidence.is_some() || has_sops || pod.sidecars.is_empty()).then(|| Self {
            pod,
            container,
            name: "the repo-server".to_owned(),
            evidence,
            is_outrigger: container.mounts.iter().any(|mount| pod.holds_outrigger(&mount.volume)),
            key_paths: key_paths(container),
            commands: Vec::new(),
        })
    }

    fn of_sidecar(model: &'a Model, pod: &'a Pod, sidecar: &'a Sidecar) -> Self {
        let (container, plugins) = (&sidecar.container, || model.plugins_of(sidecar));
        let mut key_paths = key_paths(container);
        key_paths.extend(plugins().flat_map(|plugin| plugin.project_keys()).cloned());
        // A pipeline decrypts whatever it reads, so it needs a key once the repository has SOPS files.
        let has_pipeline = sidecar.runs_outrigger
            && !model.sops_rules.is_empty()
            && pod.sidecars.len() == 1
            && model.repo_server_ksops(pod).is_none()
            && plugins().all(|plugin| plugin.generate.is_none());
        Self {
            pod,
            container,
            name: format!("sidecar `{}`", sidecar.name()),
            evidence: (model.sops_call(sidecar).or_else(|| model.sidecar_ksops(pod, sidecar)))
                .or_else(|| has_pipeline.then(|| container.span().clone())),
            is_outrigger: sidecar.runs_outrigger,
            key_paths,
            commands: plugins().flat_map(|plugin| plugin.rendering_commands()).collect(),
        }
    }

    fn check(&self, model: &Model, faults: &mut Faults) {
        let name = &self.name;
        let has_inline_key = self.container.variable("SOPS_AGE_KEY").is_some();
        for path in self.key_paths.iter().filter(|it| !has_inline_key && !self.may_have(it)) {
            let message = format!("no mount of {name} holds {}", path.text());
            let fault = faults.add(&KEY_NOT_MOUNTED, &path.span, message);
            fault.fix(format!("mount the key's Secret in {name}, so that this path exists"));
            let mut elsewhere = self.pod.containers().filter_map(|it| it.mount_at(path.text()));
            if let Some(mount) = elsewhere.find(|mount| mount.source != Source::BuiltIn) {
                fault.see(&mount.at, "this mount is of no use to it");
            }
        }

        let Some(evidence) = &self.evidence else { return };
        let has_age_key = !self.key_paths.is_empty() || has_inline_key;
        let pgp_key = self.pod.containers().find_map(pgp_key_mount);
        match pgp_key.filter(|_| !self.is_outrigger && !has_age_key) {
            Some(mount) if !self.has_keyring() => {
                let message =
                    format!("nothing imports this PGP key into a keyring that {name} has");
                faults.add(&KEYRING_MISSING, &mount.at, message).see(evidence, "sops runs here");
            }
            None if !has_age_key && !self.has_some_key(model) => {
                let message = format!("{name} decrypts SOPS files, but has no key");
                let fault = faults.add(&KEY_NOT_MOUNTED, evidence, message);
                if let Some(key) = self.pod.containers().flat_map(key_paths).next() {
                    fault.see(&key.span, "another container's key is of no use to it");
                }
                if self.is_outrigger {
                    fault.fix(
                        "mount the keys' Secret in this container, and name it in `OUTRIGGER_KEYS`",
                    );
                }
            }
            _ => {}
        }
    }

    fn may_have(&self, path: &Node) -> bool {
        let Some(path) = path.known().filter(|it| it.starts_with('/') && !it.contains('$')) else {
            return true;
        };
        let path = normalize(path);
        let is_listed = |mount: &Mount| match &mount.files {
            Some(files) => {
                files.is_empty() || files.iter().any(|it| below(&path, &it.path).is_some())
            }
            None => true,
        };
        self.container.mount_at(&path).is_some_and(is_listed)
            || self.container.mounts.iter().any(|mount| below(&path, &mount.path).is_some())
            || self.pod.has_identity && path.starts_with("/vault/secrets/")
    }

    fn has_some_key(&self, model: &Model) -> bool {
        let is_source = |name: &str| KEY_SOURCE_PREFIXES.iter().any(|it| name.starts_with(it));
        let calls = self.commands.iter().flat_map(|command| command.script().commands());
        let mut words = calls.flat_map(|call| call.assignments.iter().chain(&call.words));
        let services = ["kms", "gcp_kms", "azure_keyvault", "hc_vault"];
        self.pod.has_identity
            || !self.container.hidden_variables.is_empty()
            || self.container.variables.iter().any(|(name, _)| is_source(name.text()))
            || words.any(|word| is_source(&word.text) || word.text.starts_with("--keyservice"))
            || self.container.mounts.iter().any(|mount| may_hold_key(self.pod, mount))
            || model.sops_rules.iter().any(|rule| services.iter().any(|it| rule.mentions(it)))
    }

    fn has_keyring(&self) -> bool {
        let own = [&self.container.command, &self.container.post_start];
        if self.commands.iter().copied().chain(own).any(|it| imports(it).next().is_some()) {
            return true;
        }
        let Some(home) = gnupg_home(self.container) else { return true };
        let is_keyring = |name: &str| name.starts_with("secring") || name.starts_with("pubring");
        if self.container.files().any(|file| below(&home, &file.path).is_some_and(is_keyring)) {
            return true;
        }
        let Some(mount) = self.container.mount_at(&home) else { return false };
        self.pod.fillers_of(&mount.volume).any(|init| {
            imports(&init.command).any(|import| match import_home(init, import) {
                Some(theirs) => init
                    .mount_at(&theirs)
                    .is_some_and(|it| it.storage(&theirs) == mount.storage(&home)),
                None => true,
            })
        })
    }
}

fn key_paths(container: &Container) -> Vec<Node> {
    let mut paths: Vec<_> =
        KEY_FILE_VARIABLES.iter().map(|it| container.value(it).clone()).collect();
    let lists =
        container.command.flags("--keys").chain([container.value("OUTRIGGER_KEYS").clone()]);
    for list in lists {
        match list.known() {
            Some(text) => {
                paths.extend(text.split(':').map(|it| Node::string(it, list.span.clone())))
            }
            None => paths.push(list),
        }
    }
    paths.retain(|path| path.is_unknown() || !path.text().is_empty());
    paths
}

fn pgp_key_mount(container: &Container) -> Option<&Mount> {
    let words = container.command.script().commands().flat_map(|call| &call.words);
    let imported =
        words.map(|word| &word.text).filter(|_| imports(&container.command).next().is_some());
    let files = container.files().map(|file| &file.path);
    let mut paths = files.chain(container.mounts.iter().map(|mount| &mount.path)).chain(imported);
    let is_key = |path: &str| path.ends_with(".asc") || path.ends_with(".gpg");
    let holder =
        |path: &String| container.mount_at(path).filter(|it| is_key(path) || is_key(&it.sub_path));
    paths.find_map(|path| holder(path).filter(|mount| mount.source != Source::BuiltIn))
}

/// Any Secret may be a key unless its name tells otherwise; another volume only if its name says so.
fn may_hold_key(pod: &Pod, mount: &Mount) -> bool {
    let says = |text: &str, words: &[&str]| {
        text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| words.contains(&word))
    };
    let place = format!("{} {}", mount.volume, mount.path);
    let is_for_keys =
        says(&place, &["sops", "age", "key", "keys", "gnupg", "gpg", "pgp", "aws", "gcp"]);
    let other_uses = ["tls", "ca", "cert", "certs", "registry", "docker", "git", "helm", "redis"];
    match &mount.source {
        Source::BuiltIn => false,
        Source::Secret(name) => is_for_keys || !says(&format!("{place} {name}"), &other_uses),
        _ => {
            let is_tool = mount.path.contains("/bin/") || mount.path.contains("cmp-server");
            let is_scratch = mount.path == "/tmp"
                || mount.source == Source::Other && pod.fillers_of(&mount.volume).next().is_none();
            is_for_keys && !is_tool && !is_scratch && !says(&place, &["tools", "bin"])
        }
    }
}

fn gnupg_home(container: &Container) -> Option<String> {
    container.folder("GNUPGHOME", &join(&container.folder("HOME", "/home/argocd")?, ".gnupg"))
}

fn imports(command: &Command) -> impl Iterator<Item = &shell::Command> {
    command.script().commands().filter(|call| {
        call.words.iter().any(|word| base_name(&word.text).starts_with("gpg"))
            && call.words.iter().any(|word| word.text == "--import")
    })
}

/// The folder that an import writes to; `None` if the script may move the keyring, or hides where.
fn import_home(init: &Container, import: &shell::Command) -> Option<String> {
    let script = init.command.script();
    let words = import.words.iter().map(|word| word.text.as_str());
    let flag = words.clone().find_map(|word| word.strip_prefix("--homedir="));
    let flag = flag.or_else(|| words.skip_while(|word| *word != "--homedir").nth(1));
    let mut assignments =
        script.commands().flat_map(|call| call.assignments.iter().chain(&call.words));
    let assigned = assignments.find_map(|word| word.text.strip_prefix("GNUPGHOME="));
    let home = match flag.or(assigned) {
        Some(home) => normalize(home),
        None if init.variable("GNUPGHOME").is_some() || init.variable("HOME").is_some() => {
            gnupg_home(init)?
        }
        // The image's user decides, so take a mount that looks like any user's home for it.
        None => (init.mounts.iter().map(|mount| mount.path.clone()))
            .find(|path| path.ends_with(".gnupg"))
            .or_else(|| gnupg_home(init))?,
    };
    let copies = init.command.calls("cp").chain(init.command.calls("mv"));
    let is_copied =
        copies.flat_map(|copy| copy.arguments()).any(|it| it.text.contains(base_name(&home)));
    (!home.contains('$') && !is_copied).then_some(home)
}
