//! Hands `~/.aws/config` and `credentials` to reqsign as the Go SDK would understand them.

use reqsign_core::{Error, FileRead};

use crate::settings::read_credential;

/// Lowers the case of keys, and takes quotes and trailing comments off values.
#[derive(Debug)]
pub(super) struct ProfileFiles;

impl FileRead for ProfileFiles {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        let text = read_credential(path, "an AWS profile file");
        let text = text.map_err(|error| Error::unexpected(error.cause))?;
        Ok(text.lines().map(plain).collect::<Vec<_>>().join("\n").into())
    }
}

fn plain(line: &str) -> String {
    let comment = [" #", " ;", "\t#", "\t;"].iter().filter_map(|mark| line.find(mark)).min();
    let line = &line[..comment.unwrap_or(line.len())];
    let Some((key, value)) = line.split_once('=').filter(|_| !line.starts_with('[')) else {
        return line.to_owned();
    };
    let value = value.trim();
    let unquoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    format!("{}= {}", key.to_lowercase(), unquoted('"').or(unquoted('\'')).unwrap_or(value))
}
