//! Where a call's time went.

use std::fmt;
use std::time::{Duration, SystemTime};

/// One stretch of a call: the queue, the upload, discovery, a command or a step.
#[derive(Debug, Clone)]
pub struct Phase {
    /// Its name in logs, metrics and traces.
    pub name: &'static str,
    /// When it began.
    pub started: SystemTime,
    /// How long it lasted.
    pub took: Duration,
}

/// A call's phases, in the order in which they ended.
#[derive(Debug, Clone, Default)]
pub struct Timings(Vec<Phase>);

impl Timings {
    pub(crate) fn record(&mut self, name: &'static str, took: Duration) {
        self.0.push(Phase { name, started: SystemTime::now() - took, took });
    }

    /// Every phase.
    pub fn phases(&self) -> &[Phase] {
        &self.0
    }

    /// The time under each name, in the order of first appearance.
    pub fn totals(&self) -> Vec<(&'static str, Duration)> {
        let mut totals: Vec<(&str, Duration)> = Vec::new();
        for phase in &self.0 {
            match totals.iter_mut().find(|(name, _)| *name == phase.name) {
                Some((_, total)) => *total += phase.took,
                None => totals.push((phase.name, phase.took)),
            }
        }
        totals
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> = self
            .totals()
            .iter()
            .map(|(name, took)| format!("{name} {:.2}s", took.as_secs_f64()))
            .collect();
        f.write_str(&parts.join(", "))
    }
}
