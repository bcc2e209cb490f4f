//! The limits that `serve` and `render` share.

use outrigger_engine::{Limits, Snapshot, SnapshotError};

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Largest repository, unpacked [default: 4Gi]
    #[arg(long, env = "OUTRIGGER_MAX_ARCHIVE_BYTES", value_name = "SIZE", value_parser = size)]
    max_archive_bytes: Option<u64>,
    /// Most files, folders and links in a repository [default: 500000]
    #[arg(long, env = "OUTRIGGER_MAX_FILES", value_name = "N")]
    max_files: Option<usize>,
    /// Largest output of a program, and largest reply [default: ARGOCD_GRPC_MAX_SIZE_MB, or 100Mi]
    #[arg(long, env = "OUTRIGGER_MAX_OUTPUT_BYTES", value_name = "SIZE", value_parser = size)]
    max_output_bytes: Option<u64>,
    /// Most that YAML aliases may add to one output [default: 32Mi]
    #[arg(long, env = "OUTRIGGER_MAX_ALIAS_BYTES", value_name = "SIZE", value_parser = size)]
    max_alias_bytes: Option<u64>,
    /// Deepest nesting of YAML, at most 1000 [default: 500]
    #[arg(long, env = "OUTRIGGER_MAX_NESTING", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    max_nesting: Option<u16>,
}

impl LimitArgs {
    /// A checkout may hold much that is never sent, so it is held only to limits that were asked for.
    pub fn check(&self, checkout: &Snapshot) -> Result<(), SnapshotError> {
        checkout.check_size(self.max_files, self.max_archive_bytes)
    }

    pub fn limits(&self) -> Limits {
        let defaults = Limits::default();
        Limits {
            max_archive_bytes: self.max_archive_bytes.unwrap_or(defaults.max_archive_bytes),
            max_files: self.max_files.unwrap_or(defaults.max_files),
            max_output_bytes: self.max_output_bytes.unwrap_or_else(grpc_message_bytes),
            yaml: outrigger_yaml::Limits {
                max_depth: self.max_nesting.map_or(defaults.yaml.max_depth, usize::from),
                max_alias_bytes: self
                    .max_alias_bytes
                    .map_or(defaults.yaml.max_alias_bytes, |bytes| bytes as usize),
            },
        }
    }
}

/// Argo CD's limit on a gRPC message. As there, a value that is no number means the default.
pub fn grpc_message_bytes() -> u64 {
    let mebibytes =
        std::env::var("ARGOCD_GRPC_MAX_SIZE_MB").ok().and_then(|text| text.parse::<u32>().ok());
    mebibytes.map_or(Limits::default().max_output_bytes, |mebibytes| u64::from(mebibytes) << 20)
}

/// Bytes, with or without the suffix of a Kubernetes quantity.
fn size(text: &str) -> Result<u64, &'static str> {
    let (digits, suffix) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match suffix.trim_end_matches('B') {
        "" => Some(1),
        "k" | "K" => Some(1000),
        "M" => Some(1_000_000),
        "G" => Some(1_000_000_000),
        "Ki" => Some(1 << 10),
        "Mi" => Some(1 << 20),
        "Gi" => Some(1 << 30),
        _ => None,
    };
    let bytes =
        digits.parse::<u64>().ok().zip(unit).and_then(|(count, unit)| count.checked_mul(unit));
    bytes.ok_or("write a whole number of bytes, or one with a unit such as 512Mi")
}
