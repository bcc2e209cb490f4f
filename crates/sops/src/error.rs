//! Why a file was not decrypted.

use crate::{Format, MissingKeys};

const REDO_THE_EDIT: &str = "restore the file from git and make the change with `sops edit`; never merge or edit an encrypted file by hand";

/// Reads as the end of "cannot decrypt FILE: ". It never holds a value from the file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file is in clear.
    #[error(
        "it is not encrypted: it has no SOPS metadata\nhint: encrypt it with `sops encrypt --in-place`"
    )]
    NotEncrypted,

    /// The file has encrypted values and nothing to open them with.
    #[error(
        "it holds SOPS ciphertext, but the `sops` metadata that opens it is missing\n\
         hint: the file was cut short, or a tool dropped that section; restore it from git"
    )]
    MetadataLost,

    /// The file was encrypted in another format than the one asked for.
    #[error(
        "it was encrypted as {actual}, but is being read as {expected}\n\
         hint: SOPS goes by the end of the name (.yaml, .yml, .json, .env, .ini, else binary); rename the \
         file, or encrypt it again under this name. `outrigger decrypt` also takes --input-type {actual}"
    )]
    WrongFormat {
        /// The format asked for.
        expected: Format,
        /// The format of the content.
        actual: Format,
    },

    /// The file's syntax or metadata is broken.
    #[error("{0}\nhint: {REDO_THE_EDIT}")]
    Malformed(String),

    /// The file passes one of the limits on YAML.
    #[error(transparent)]
    Limit(outrigger_yaml::Error),

    /// The file nests deeper than any setting allows.
    #[error(
        "its nesting is deeper than the {0} levels that an encrypted file may have\nhint: flatten it"
    )]
    TooDeep(usize),

    /// The file was saved in a way that sops cannot read either.
    #[error(
        "it has {0}, which SOPS does not accept in this format\n\
         hint: save it as UTF-8 with LF line ends and no byte order mark; `-text` in .gitattributes keeps it so"
    )]
    Encoding(&'static str),

    /// Too few of the file's master keys are at hand.
    #[error("{0}\nhint: supply one of these keys, or add one that you hold with `sops updatekeys`")]
    NoKey(MissingKeys),

    /// A protected part of the file has changed.
    #[error("the file was edited after encryption: {0}\nhint: {REDO_THE_EDIT}")]
    Edited(String),
}

impl Error {
    pub(crate) fn malformed(reason: impl Into<String>) -> Self {
        Self::Malformed(reason.into())
    }
}
