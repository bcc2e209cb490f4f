//! The `vault` step, and the `avp generate` drop-in, which is another front on the same `Job`.
//!
//! A job reads left to right: `policy` → `settings` → `gate` → `answers` → the filled documents.

mod answers;
mod drop_in;
mod error;
mod gate;
mod job;
mod policy;
mod settings;

use memchr::memmem;
use outrigger_config::steps::VaultOptions;
use outrigger_placeholders::Templates;

pub use self::drop_in::{Generate, Generated, Input};
pub use self::error::Error;
use self::job::Job;
use self::settings::Source;
use super::{Context, Stream};
use crate::secrets::SecretValues;
use crate::secrets::decrypt::Grant;

pub(super) fn run(
    context: &Context,
    options: &VaultOptions,
    input: Stream,
) -> Result<Stream, Error> {
    let (call, repository) = (context.call(), context.repository());
    let source = match (&options.config_path, &options.secret_name) {
        (Some(path), _) if path.is_relative() => {
            return Err(Error::RelativeConfigPath(path.clone()));
        }
        (Some(path), _) => Some(Source::File(settings::file::read(path)?)),
        (None, name) => name.clone().map(Source::Secret),
    };
    let job = Job {
        options,
        source,
        environment: context.sidecar_environment(),
        request: call.request(),
        grant: Grant::of(context.plugin(), call.request().project()),
        folder: repository.in_full(context.app()),
        stores: &call.engine.stores,
        deadline: context.deadline(),
        secrets: context.secrets(),
    };
    let is_secret = |text: &str| shares_brackets_with(context.secrets(), text.as_bytes());
    let templates = Templates::new(input.values(context)?, &is_secret);
    let (documents, warnings) = job.fill(templates, &|_, path| {
        let bytes = repository.read(&repository.join(context.app(), path)?)?;
        answers::decrypt(context.decryptor(), path, &bytes)
    })?;
    warnings.into_iter().for_each(|warning| context.warn(warning));
    Ok(Stream::of_values("the vault step's output", &documents))
}

/// Whether what looks like a placeholder in `text` may have come out of a secret value.
fn shares_brackets_with(secrets: &SecretValues, text: &[u8]) -> bool {
    let mut shares = false;
    secrets.for_each(|value| {
        let has_bracket = memchr::memchr2(b'<', b'>', value).is_some();
        shares = shares
            || has_bracket && memmem::find(text, value).is_some()
            || memmem::find(value, text).is_some();
    });
    shares
}
