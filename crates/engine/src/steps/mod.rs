//! The steps of a pipeline. A source makes a `Stream` from the repository; a filter makes one from another.

mod context;
mod directory;
pub mod envsubst;
mod exec;
pub(crate) mod gojson;
pub mod helm;
mod inputs;
pub mod kustomize;
mod repository;
pub(crate) mod stage;
mod stream;
mod tool;
pub mod vault;

use std::borrow::Cow;

pub(crate) use context::Context;
pub(crate) use inputs::Inputs;
use outrigger_config::{Parameter, Step};
pub use repository::FileError;
pub(crate) use repository::{Kind, Repository};
pub use stage::StageError;
pub use stream::StreamError;
pub(crate) use stream::{Piece, Stream, weight};

/// The application parameter that lets a render be empty.
pub(crate) const ALLOW_EMPTY: &str = "allow-empty";

pub(crate) const KUSTOMIZATIONS: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Why a step failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "one variant for each step")]
pub enum StepError {
    #[error(transparent)]
    Directory(#[from] directory::Error),
    #[error(transparent)]
    Kustomize(#[from] kustomize::Error),
    #[error(transparent)]
    Helm(#[from] helm::Error),
    #[error(transparent)]
    Envsubst(#[from] envsubst::Error),
    #[error(transparent)]
    Vault(#[from] vault::Error),
    #[error(transparent)]
    Exec(#[from] exec::Error),
}

/// The source that `auto` stands for, by the files present; any other step is itself.
/// As in Argo CD, a kustomization wins over a chart.
pub(crate) fn choose<'a>(context: &Context, step: &'a Step) -> Cow<'a, Step> {
    let Step::Auto(options) = step else { return Cow::Borrowed(step) };
    let present = |name: &&str| context.repository().has_entry(context.app(), name);
    Cow::Owned(if KUSTOMIZATIONS.iter().any(present) {
        Step::Kustomize(options.kustomize.clone())
    } else if present(&"Chart.yaml") {
        Step::Helm(options.helm.clone())
    } else {
        Step::Directory(options.directory.clone())
    })
}

/// Runs a step on the output of the one before it, which the first step lacks.
pub(crate) fn run(
    context: &Context,
    step: &Step,
    input: Option<Stream>,
) -> Result<Stream, StepError> {
    if matches!(step, Step::Helm(_) | Step::Vault(_) | Step::Exec(_)) {
        context.not_repeatable();
    }
    Ok(match step {
        Step::Auto(_) => run(context, &choose(context, step), input)?,
        Step::Directory(options) => directory::run(context, options)?,
        Step::Kustomize(options) => kustomize::run(context, options, input)?,
        Step::Helm(options) => helm::run(context, options)?,
        Step::Envsubst(options) => envsubst::run(context, options, input.unwrap_or_default())?,
        Step::Vault(options) => vault::run(context, options, input.unwrap_or_default())?,
        Step::Exec(command) => exec::run(context, command, input.unwrap_or_default())?,
    })
}

/// The application parameters that these steps take.
pub(crate) fn parameters(context: &Context, steps: &[Step]) -> Vec<Parameter> {
    let of_step = |step| match &*choose(context, step) {
        Step::Directory(options) => directory::parameters(options),
        Step::Helm(_) => helm::parameters(context),
        _ => Vec::new(),
    };
    let allow_empty = (!steps.is_empty()).then(|| Parameter {
        name: ALLOW_EMPTY.to_owned(),
        title: "Allow empty output".to_owned(),
        tooltip: "Whether the application may render no manifests, which prunes all its resources."
            .to_owned(),
        item_type: "boolean".to_owned(),
        string: "false".to_owned(),
        ..Parameter::default()
    });
    steps.iter().flat_map(of_step).chain(allow_empty).collect()
}
