//! An installed `gpg`, for keyrings of GnuPG 2.1 and later, which only it can read.

use std::ffi::OsStr;

use outrigger_sops::Unwrapped;

use super::Launcher;
use super::process::find_program;
use crate::{Sources, read_data_key};

const NO_PROMPT: &str = "--pinentry-mode=error";

pub struct Gpg<'a>(&'a OsStr);

impl<'a> Gpg<'a> {
    /// `None` where there is no keyring, since gpg would make one.
    pub fn find(sources: &'a Sources) -> Option<Self> {
        let installed = || {
            let is_usable = sources.gnupg_home()?.is_dir()
                && find_program("gpg".as_ref(), &sources.environment).is_some();
            is_usable.then_some("gpg".as_ref())
        };
        sources.variable("SOPS_GPG_EXEC").or_else(installed).map(Self)
    }

    pub fn unwrap(&self, launcher: &Launcher<'_>, enc: &str) -> Unwrapped {
        match self.decrypt(launcher, enc, &[NO_PROMPT]) {
            // GnuPG 1 lacks the option, and `--batch` is enough for it.
            Err(reason) if reason.contains("pinentry-mode") => self.decrypt(launcher, enc, &[]),
            result => result,
        }
        .map_or_else(Unwrapped::Failed, Unwrapped::Key)
    }

    fn decrypt(
        &self,
        launcher: &Launcher<'_>,
        enc: &str,
        options: &[&str],
    ) -> Result<crate::DataKey, String> {
        let failed = |reason: String| format!("{} {reason}", self.0.display());
        let mut command = launcher.command(self.0).map_err(failed)?;
        command.args(["--batch", "--no-tty", "--quiet"]).args(options).arg("-d").env("LC_ALL", "C");
        let mut process = launcher.start(command).map_err(failed)?;
        process.send(enc.as_bytes());
        let status = process.finish().map_err(failed)?;
        if let Some(key) = read_data_key(process.stdout.as_slice()).filter(|_| status.success()) {
            return Ok(key);
        }
        let said = String::from_utf8_lossy(&process.stderr);
        Err(match said.lines().last() {
            _ if said.contains("No pinentry") => {
                failed("has this key, but it is protected by a passphrase".into())
            }
            Some(line) => line.chars().filter(|c| !c.is_control()).take(200).collect(),
            None => failed(format!("gave no key ({status})")),
        })
    }
}
