//! HTTP/2 and gRPC, as the repo-server speaks them.

mod adapter;
mod rewriter;

use std::time::Duration;

pub(crate) use adapter::Adapter;
pub use rewriter::Rewriter;
pub(crate) use rewriter::{MAX_FRAME, MAX_HEADERS};
use tonic::metadata::MetadataMap;

#[allow(clippy::enum_variant_names)]
pub(crate) mod plugin {
    tonic::include_proto!("plugin");
}

pub(crate) mod repository {
    tonic::include_proto!("repository");
}

pub(crate) const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

/// The time that the caller allows. We keep it ourselves, because tonic would answer a bare `Cancelled`.
pub(crate) fn timeout(metadata: &MetadataMap) -> Option<Duration> {
    let text = metadata.get("grpc-timeout")?.to_str().ok()?;
    let (digits, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(digits.parse().ok()?)
}
