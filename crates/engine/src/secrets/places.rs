//! Where a sidecar's own secrets are, as files and as variables.

use std::path::{Path, PathBuf};

use crate::settings::Settings;

/// Service account tokens, and the files that agents and CSI drivers put beside a container.
const MOUNTS: [&str; 5] =
    ["/var/run/secrets", "/run/secrets", "/vault", "/mnt/secrets-store", "/dev/shm"];
const IN_HOME: [&str; 10] = [
    ".ssh",
    ".gnupg",
    ".config/sops",
    ".config/gcloud",
    ".aws",
    ".azure",
    ".kube",
    ".vault-token",
    ".avp",
    ".docker",
];
const SECRET_WORDS: [&str; 7] =
    ["KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL", "GNUPGHOME", "KUBECONFIG"];

/// Whether a variable's name says that it holds a secret, or the path of one.
pub(crate) fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// What `kustomize` and `helm` must not read: keys and tokens.
pub(crate) fn secret_places(settings: &Settings, project_keys: &[PathBuf]) -> Vec<PathBuf> {
    let environment = &settings.environment;
    let mut places: Vec<PathBuf> = MOUNTS.iter().map(PathBuf::from).collect();
    places.extend(settings.keys.iter().chain(project_keys).cloned());
    places.extend(
        environment
            .get("HOME")
            .into_iter()
            .flat_map(|home| IN_HOME.map(|name| Path::new(home).join(name))),
    );
    places.extend(environment.get("XDG_CONFIG_HOME").map(|folder| Path::new(folder).join("sops")));
    let named = environment.texts().filter(|(name, value)| {
        (names_a_secret(name) || *name == "OUTRIGGER_SERVICE_ACCOUNT_DIR")
            && value.starts_with('/')
            && *value != "/"
    });
    places.extend(named.map(|(_, value)| PathBuf::from(value)));
    // A mounted Secret's file is a link into a hidden folder that holds its siblings and its next version.
    let mounts = places
        .iter()
        .filter_map(|place| place.parent())
        .filter(|folder| folder.join("..data").is_symlink());
    let mounts: Vec<PathBuf> = mounts.map(Path::to_owned).collect();
    // A link in a folder of keys may lead out of it.
    let entries = places.iter().filter_map(|place| place.read_dir().ok()).flatten().flatten();
    let links: Vec<PathBuf> = entries
        .filter(|entry| entry.path().is_symlink() && entry.path().is_file())
        .map(|entry| entry.path())
        .collect();
    places.extend(mounts.into_iter().chain(links));
    places
}
