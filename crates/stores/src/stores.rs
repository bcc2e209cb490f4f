//! The blocking front of the crate.

use crate::error::{Fault, Result};
use crate::{Backend, Deadline, Secret, SecretRequest, Settings};

/// Connections and login tokens that outlive a render. It never keeps a secret's value.
#[derive(Default)]
pub struct Stores {}

impl Stores {
    /// Costs nothing until a service is first called.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads each distinct secret once, several at a time, and answers in the order of `requests`.
    /// With no requests there is no login.
    pub fn read(
        &self,
        _settings: &Settings,
        _backend: Backend,
        requests: &[SecretRequest],
        deadline: Deadline<'_>,
    ) -> Vec<Result<Secret>> {
        let _ = (deadline.at, deadline.cancelled);
        requests.iter().map(|_| Err(Fault::Down.error("no backend yet", "pull"))).collect()
    }

    /// Reads the Kubernetes Secret `[NAMESPACE:]NAME` that `avp generate -s` names. Unlike
    /// [`Backend::KubernetesSecret`] it is not held to `OUTRIGGER_SECRET_NAMESPACES`.
    pub fn read_settings_secret(
        &self,
        _settings: &Settings,
        _name: &str,
        _deadline: Deadline<'_>,
    ) -> Result<Secret> {
        Err(Fault::Down.error("no backend yet", "pull"))
    }
}
