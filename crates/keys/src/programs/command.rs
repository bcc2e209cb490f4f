//! `SOPS_AGE_KEY_CMD` and its SSH twin.

use std::ffi::OsStr;

use super::Launcher;
use crate::parse::{Key, parse};

/// A failure names the variable only: the command's words and its stderr may both hold secrets.
pub fn keys_from_command(
    launcher: &Launcher<'_>,
    variable: &str,
    command: &OsStr,
    recipient: &str,
) -> Result<Vec<Key>, String> {
    let failed = |reason: String| format!("{variable} {reason}");
    let words = command.to_str().and_then(shlex::split).unwrap_or_default();
    let (program, arguments) =
        words.split_first().ok_or_else(|| failed("cannot be split into words".into()))?;

    let mut command = launcher.command(program.as_ref()).map_err(failed)?;
    command.args(arguments).env("SOPS_AGE_RECIPIENT", recipient);
    let mut process = launcher.start(command).map_err(failed)?;
    let status = process.finish().map_err(failed)?;
    if !status.success() {
        return Err(failed(format!("failed ({status}); run it by hand to see why")));
    }

    let (keys, problems): (Vec<_>, Vec<_>) =
        parse(&process.stdout).into_iter().partition(Result::is_ok);
    match problems.into_iter().find_map(Result::err) {
        Some(reason) if keys.is_empty() => Err(format!("the output of {variable} {reason}")),
        _ => Ok(keys.into_iter().flatten().collect()),
    }
}
