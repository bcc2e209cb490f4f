//! `outrigger paths`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use outrigger_engine::paths;

use super::checkout::Checkout;
use crate::failure::{Failure, print, warn};

/// Print an application's value for the manifest-generate-paths annotation
///
/// The value lists each folder that the application depends on and no other: bases, components,
/// generator inputs, local charts and values files. It needs no key, no network and no other program.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  outrigger paths apps/web/prod\n  outrigger paths --check argocd/web.yaml"
)]
pub struct Args {
    /// The application's folder
    #[arg(required_unless_present = "check", value_hint = clap::ValueHint::DirPath)]
    app_dir: Option<PathBuf>,
    /// The repository's root [default: the enclosing git root]
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    repo: Option<PathBuf>,
    /// An entry of the application's `values-files`; may be repeated
    #[arg(long, value_name = "PATH")]
    values: Vec<String>,
    /// Exit 1 if the annotation of an Application in these files misses a dependency
    #[arg(long, num_args = 1.., value_name = "APPLICATION.yaml", conflicts_with_all = ["app_dir", "values"])]
    check: Vec<PathBuf>,
}

pub fn run(Args { app_dir, repo, values, check }: Args) -> Result<ExitCode, Failure> {
    if let Some(app_dir) = app_dir {
        let checkout = Checkout::around(&app_dir, repo.as_deref())?;
        let annotation = paths::annotation(&checkout.root, &checkout.app, &values)
            .map_err(|error| checkout.explain(error.into()))?;
        annotation.remark.iter().for_each(warn);
        return print(annotation.value + "\n");
    }
    let root = match repo {
        Some(root) => root,
        None => Checkout::around(Path::new("."), None)?.root,
    };
    let mut failures = Vec::new();
    for file in &check {
        let outcome = match std::fs::read(file) {
            Ok(manifests) => paths::check(&root, &manifests).map_err(|error| error.to_string()),
            Err(error) => {
                Err(format!("{error}.\nhint: give the path of an Application's manifest."))
            }
        };
        match outcome {
            Ok(remarks) => remarks.iter().for_each(warn),
            Err(message) => failures.push(format!("{}: {message}", file.display())),
        }
    }
    if failures.is_empty() { Ok(ExitCode::SUCCESS) } else { Err(Failure::new(failures.join("\n"))) }
}
