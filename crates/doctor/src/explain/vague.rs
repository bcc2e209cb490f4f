//! Phrases that many errors hold. They count only if nothing more telling is in the text.

use super::Cause::{Other, Rule};
use super::Message;

pub(super) const MESSAGES: &[Message] = &[
    Message {
        marks: &["does not match"],
        meaning: "From outrigger, this means that a plugin's discovery rule missed.",
        causes: &[Other(
            "The rule looks for something else, or its command fails; a named plugin must \
             match too.",
            "try it with `outrigger render --explain`, or remove `discover`",
        )],
    },
    Message {
        marks: &["was not found"],
        meaning: "From outrigger, this means that a program or a file is missing.",
        causes: &[Other(
            "The sidecar has none of the repo-server's tools.",
            "put the program in the sidecar's image, or mount it there",
        )],
    },
    Message {
        marks: &["cannot parse"],
        meaning: "From outrigger, this means that a file or an output is neither YAML nor JSON.",
        causes: &[Other(
            "A command prints log text, or a template makes broken YAML.",
            "look at that line with `outrigger render`, and send log text to stderr",
        )],
    },
    Message {
        marks: &["in guards"],
        meaning: "A guard refused output that would harm the cluster.",
        causes: &[Other(
            "The output is empty, or holds stray text, ciphertext or a placeholder.",
            "follow the error's hint; `outrigger render` repeats it",
        )],
    },
    Message {
        marks: &["cannot decrypt"],
        meaning: "A SOPS file could not be opened.",
        causes: &[
            Rule("key-not-mounted"),
            Other(
                "The file is for other keys, or was edited after encryption.",
                "`outrigger decrypt FILE --keys KEY` says which",
            ),
        ],
    },
    Message {
        marks: &["HTTP 401", "HTTP 403"],
        meaning: "A secret store, or another service, denies the request.",
        causes: &[Other(
            "The role or the policy does not cover it, or the credentials are wrong.",
            "grant what the error's hint names to the sidecar's identity",
        )],
    },
    Message {
        marks: &["ENC[AES256_GCM,"],
        meaning: "A SOPS file was used without being decrypted.",
        causes: &[
            Rule("discovery-fallback"),
            Other(
                "The plugin that rendered it does not decrypt that file.",
                "try it with `outrigger render --explain`",
            ),
        ],
    },
];
