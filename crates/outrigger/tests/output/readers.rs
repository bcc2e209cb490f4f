//! The ways in which a command's output can be turned into manifests.

use outrigger_testkit::argocd::{Archive, Call, Client, Launch, Sidecar};
use outrigger_yaml::{Limits, kube};

/// The manifests byte for byte, or the error.
pub type Outcome = Result<Vec<String>, String>;

/// A sidecar whose plugin prints whatever it is sent.
pub struct Echo {
    client: Client,
    _sidecar: Sidecar,
}

impl Echo {
    pub fn stock() -> Self {
        Self::start(Sidecar::stock())
    }

    pub fn outrigger() -> Self {
        Self::start(Sidecar::outrigger(env!("CARGO_BIN_EXE_outrigger")))
    }

    fn start(launch: Launch) -> Self {
        let sidecar = launch.plugin("echo", "generate: {command: [cat, output]}").start();
        Self { client: sidecar.named("echo"), _sidecar: sidecar }
    }

    pub fn read(&mut self, output: &[u8]) -> Outcome {
        let archive = Archive::of_files([("output", output)]);
        let reply = self.client.generate_text(&Call::new(&archive, "."));
        reply.outcome.map_err(|status| status.message)
    }
}

pub fn split(output: &[u8]) -> Outcome {
    let split = kube::split(output, &Limits::default()).map_err(|error| error.to_string())?;
    Ok(split.manifests.into_iter().map(|manifest| manifest.json).collect())
}

/// Describes how two readings of `output` differ, if they do. Errors need not be worded alike.
pub fn difference(output: &[u8], stock: &Outcome, ours: &Outcome) -> Option<String> {
    if let Err(error) = stock {
        assert!(error.contains("failed to unmarshal manifest"), "stock did not parse: {error}");
    }
    (stock.as_ref().ok() != ours.as_ref().ok()).then(|| {
        let output = String::from_utf8_lossy(output);
        format!("output: {output:.1500?}\n stock: {stock:?}\n  ours: {ours:?}\n")
    })
}
