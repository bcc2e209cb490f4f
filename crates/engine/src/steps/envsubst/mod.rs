//! The `envsubst` step: variables in manifests, as Flux or GNU envsubst replace them.

mod decrypted;
mod flux;
mod gnu;
mod shape;
mod text;

use outrigger_config::steps::EnvsubstOptions;
use outrigger_yaml::kube::{Manifest, to_json};

use super::{Context, Piece, Stream, StreamError, tool};
use text::Substitution;

/// Why the step failed. No variant holds a variable's value.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error(transparent)]
    Unparsable(#[from] StreamError),
    #[error(
        "no value is set for {}.\n\
         hint: NAME in the Application's plugin.env is ${{ARGOCD_ENV_NAME}}{}, and a variable of the sidecar must be \
         listed in the step's `variables`. Write ${{NAME:=default}} for a default, or $${{NAME}} to keep the text.",
        .0.join(", "),
        .0.iter().find(|name| !name.starts_with("ARGOCD_")).map(|name| format!(" (so try ${{ARGOCD_ENV_{name}}})")).unwrap_or_default()
    )]
    Unset(Vec<String>),
    #[error(
        "{0} has a `${{` that opens no valid reference.\n\
         hint: write `$${{` to keep the text, or give the resource the annotation \
         `kustomize.toolkit.fluxcd.io/substitute: disabled`."
    )]
    Malformed(String),
    #[error(
        "the value of {0} would add keys or documents, or break the YAML around it.\n\
         hint: put the reference in quotes, and keep quotes and line breaks out of the value."
    )]
    Shape(String),
    #[error(
        "a decrypted value with a `$` cannot be told from the same text in clear.\n\
         hint: decrypted values are never substituted; move the reference to a clear file, or change the value."
    )]
    Ambiguous,
    #[error(
        "the variables add more than --max-output-bytes allows.\nhint: shorten them, or raise that flag."
    )]
    TooLarge,
}

pub(super) fn run(
    context: &Context,
    options: &EnvsubstOptions,
    input: Stream,
) -> Result<Stream, Error> {
    let variable = |name: &str| {
        let of_request = || tool::is_build_variable(name).then(|| context.variable(name)).flatten();
        let is_listed = options.variables.iter().any(|listed| listed == name);
        let of_sidecar = || is_listed.then(|| context.sidecar_environment().get(name)).flatten();
        of_request().or_else(of_sidecar).map(str::to_owned)
    };
    let substitution = Substitution {
        dialect: options.dialect,
        variable: &variable,
        secrets: context.secrets(),
        sources: &|| context.repository().files_read(),
        limits: &context.limits().yaml,
        max_bytes: usize::try_from(context.limits().max_output_bytes).unwrap_or(usize::MAX),
    };
    let substitute = |piece: Piece| {
        if !piece.text.contains(&b'$') {
            return Ok(piece);
        }
        let unparsable = |source| StreamError::Unparsable { origin: piece.origin.clone(), source };
        let mut text = outrigger_yaml::decode(&piece.text).map_err(unparsable)?;
        let mut documents = substitution.parse(&text);
        // Several JSON values in a row, and JSON's surrogate pairs, are read by Argo CD but are not YAML.
        if documents.is_err()
            && let Ok(manifests) = piece.split(context)
        {
            let document =
                |manifest: &Manifest| Ok(format!("---\n{}\n", to_json(&manifest.value()?)));
            text = manifests.iter().map(document).collect::<Result<_, _>>().map_err(unparsable)?;
            documents = substitution.parse(&text);
        }
        let text = substitution.apply(&text, &documents.map_err(unparsable)?, piece.is_clear)?;
        Ok(Piece { text: text.into_bytes(), ..piece })
    };
    Ok(Stream { pieces: input.pieces.into_iter().map(substitute).collect::<Result<_, Error>>()? })
}
