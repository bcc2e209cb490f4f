//! The `identity-v1` protocol of age plugins (c2sp.org/age-plugin).
//!
//! The age crate has a client too, but it reads the process's `PATH`, has no deadline and never waits for the plugin.

use std::cell::Cell;

use age::DecryptError;
use age_core::format::{FileKey, Stanza};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use outrigger_sops::Unwrapped;
use zeroize::Zeroizing;

use super::Launcher;
use super::process::Process;
use crate::age_key;

/// The width of a stanza's body; a shorter line ends it.
const COLUMNS: usize = 64;

pub struct PluginKey {
    name: String,
    identity: Zeroizing<String>,
}

impl PluginKey {
    pub fn parse(word: &str) -> Option<Self> {
        let name = word.parse::<age::plugin::Identity>().ok()?.plugin().to_owned();
        Some(Self { name, identity: word.to_owned().into() })
    }

    pub fn program(&self) -> String {
        format!("age-plugin-{}", self.name)
    }

    pub fn unwrap(&self, launcher: &Launcher<'_>, enc: &str) -> Unwrapped {
        let call = Call { key: self, launcher, failure: Cell::default() };
        let unwrapped = age_key::unwrap_with(std::iter::once(&call as _), enc);
        call.failure
            .take()
            .map_or(unwrapped, |reason| Unwrapped::Failed(format!("{} {reason}", self.program())))
    }
}

struct Call<'a> {
    key: &'a PluginKey,
    launcher: &'a Launcher<'a>,
    failure: Cell<Option<String>>,
}

impl age::Identity for Call<'_> {
    fn unwrap_stanza(&self, stanza: &Stanza) -> Option<Result<FileKey, DecryptError>> {
        self.unwrap_stanzas(std::slice::from_ref(stanza))
    }

    fn unwrap_stanzas(&self, stanzas: &[Stanza]) -> Option<Result<FileKey, DecryptError>> {
        self.converse(stanzas).map_err(|reason| self.failure.set(Some(reason))).ok()?.map(Ok)
    }
}

impl Call<'_> {
    fn converse(&self, stanzas: &[Stanza]) -> Result<Option<FileKey>, String> {
        let mut command = self.launcher.command(self.key.program().as_ref())?;
        command.arg("--age-plugin=identity-v1");
        let mut plugin = self.launcher.start(command)?;
        send(&mut plugin, &["add-identity", &self.key.identity], &[]);
        for Stanza { tag, args, body } in stanzas {
            let words =
                ["recipient-stanza", "0", tag].into_iter().chain(args.iter().map(String::as_str));
            send(&mut plugin, &words.collect::<Vec<_>>(), body);
        }
        send(&mut plugin, &["done"], &[]);

        let (mut file_key, mut complaint) = (None, None);
        loop {
            let (request, body) = receive(&mut plugin)?;
            let reply = match request.as_str() {
                "done" => break,
                "msg" => "ok",
                "file-key" => {
                    let bytes = body
                        .as_slice()
                        .try_into()
                        .map_err(|_| "sent a file key of the wrong size")?;
                    file_key = Some(FileKey::new(Box::new(bytes)));
                    "ok"
                }
                "error" => {
                    let message: String =
                        String::from_utf8_lossy(&body).chars().take(200).collect();
                    complaint.get_or_insert(format!(
                        "says: {}",
                        message.replace(&*self.key.identity, "...").escape_debug()
                    ));
                    "ok"
                }
                "confirm" | "request-public" | "request-secret" => {
                    complaint.get_or_insert(
                        "asks for a PIN or an answer, and there is nobody to give one".into(),
                    );
                    "fail"
                }
                _ => "unsupported",
            };
            send(&mut plugin, &[reply], &[]);
        }
        complaint.filter(|_| file_key.is_none()).map_or(Ok(file_key), Err)
    }
}

fn send(plugin: &mut Process<'_>, words: &[&str], body: &[u8]) {
    plugin.send(b"->");
    for word in words {
        plugin.send(b" ");
        plugin.send(word.as_bytes());
    }
    let body = STANDARD_NO_PAD.encode(body);
    let empty_last_line = body.len().is_multiple_of(COLUMNS).then_some(&[][..]);
    for line in body.as_bytes().chunks(COLUMNS).chain(empty_last_line) {
        plugin.send(b"\n");
        plugin.send(line);
    }
    plugin.send(b"\n");
}

/// The stanza's command and body.
fn receive(plugin: &mut Process<'_>) -> Result<(String, Zeroizing<Vec<u8>>), String> {
    const GARBLED: &str = "does not speak the age plugin protocol";
    let header = plugin.line()?;
    let command = header
        .strip_prefix("-> ")
        .and_then(|words| words.split(' ').next())
        .ok_or(GARBLED)?
        .to_owned();
    let mut body = Zeroizing::new(Vec::new());
    loop {
        let line = plugin.line()?;
        STANDARD_NO_PAD.decode_vec(&*line, &mut body).map_err(|_| GARBLED)?;
        if line.len() < COLUMNS {
            return Ok((command, body));
        }
    }
}
