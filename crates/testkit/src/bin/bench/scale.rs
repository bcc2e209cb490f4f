//! outrigger under more load, against itself. The stock sidecar only vouches for the manifests,
//! from narrow archives: a hundred whole ones at once would fill a small disk.

use std::time::Instant;

use outrigger_testkit::argocd::{Call, Launch, Sidecar};
use serde_json::Value;

use crate::duel::{Cost, Meter, PLUGINS, match_and_generate};
use crate::monorepo::{App, Monorepo};
use crate::rows::{Bench, COMMAND, PIPELINE, RULE};

/// What `factor` times the work of one call on the monorepo cost.
pub struct Load {
    pub title: String,
    pub factor: usize,
    pub cost: Cost,
    pub baseline: Cost,
}

pub fn measure(bench: &mut Bench, ten_times: bool, at_once: Option<usize>) -> Vec<Load> {
    let mut larger = ten_times.then(|| Monorepo::new(bench.monorepo.apps * 10));
    let (mut loads, samples) = (Vec::new(), bench.samples);
    for (kind, action) in [("command plugin", COMMAND), ("pipeline", PIPELINE)] {
        eprintln!("Measuring: more load on a {kind}");
        let sidecars = bench.kustomizing(action, RULE).map(Launch::start);
        let baseline = cost_of(sidecars, &mut bench.monorepo, samples, 1);
        let mut add = |work: &str, factor, cost| {
            loads.push(Load { title: format!("{work}, {kind}"), factor, cost, baseline });
        };
        add("One call on the monorepo", 1, baseline);
        if let Some(larger) = &mut larger {
            let sidecars = bench.kustomizing(action, RULE).map(Launch::start);
            add("Ten times the repository", 10, cost_of(sidecars, larger, samples.min(3), 1));
        }
        if let Some(calls) = at_once {
            let sidecars = bench.kustomizing(action, RULE).map(Launch::start);
            let cost = cost_of(sidecars, &mut bench.monorepo, 1, calls);
            add(&format!("{calls} calls at once, none lost"), calls, cost);
        }
    }
    loads
}

/// The sample that is set aside is a single call.
fn cost_of(
    [stock, ours]: [Sidecar; 2],
    monorepo: &mut Monorepo,
    samples: usize,
    calls: usize,
) -> Cost {
    let mut meter = Meter::new(ours);
    for sample in 0..=samples {
        let calls = if sample == 0 { 1 } else { calls };
        let apps: Vec<_> = (0..calls).map(|_| monorepo.change_next_app()).collect();
        let expected: Vec<_> = apps.iter().flat_map(|app| vouch(&stock, monorepo, app)).collect();
        let archive = monorepo.repository.archive();
        let shared = Call::new(&archive, ".").revision(&monorepo.revision);
        let manifests = meter.sample(|sidecar| {
            let started = Instant::now();
            let manifests = std::thread::scope(|scope| {
                let start = |app: &App| {
                    let call = shared.clone().for_app(&app.overlay());
                    scope.spawn(move || match_and_generate(sidecar, PLUGINS[1], &call).0)
                };
                let callers: Vec<_> = apps.iter().map(start).collect();
                callers.into_iter().flat_map(|it| it.join().expect("no call is lost")).collect()
            });
            (manifests, started.elapsed())
        });
        assert_eq!(manifests, expected, "the manifests differ");
    }
    meter.cost()
}

fn vouch(stock: &Sidecar, monorepo: &Monorepo, app: &App) -> Vec<Value> {
    stock.named(PLUGINS[0]).generate(&Call::new(&monorepo.narrow_archive(app), "prod")).ok()
}
