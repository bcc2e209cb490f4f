//! The variables that say where the services are and who we are.

use std::collections::BTreeMap;
use std::fmt;

/// Variables by name, already ranked and vetted by the caller: all of them are trusted.
///
/// Passing the sidecar's whole environment is fine. Besides the clouds' own variables, the ones
/// read are `OUTRIGGER_*`, `SSL_CERT_*`, `GCE_*`, `IDENTITY_*`, `HOME` and the proxy settings.
/// `Debug` shows only the names.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    /// The value of `name`. An empty one counts as unset, as it does for the Go clients.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Sets `name`, replacing any earlier value.
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Settings {
    /// Of two values for one name, the later wins.
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let mut settings = Self::default();
        variables.into_iter().for_each(|(name, value)| settings.set(name, value));
        settings
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}
