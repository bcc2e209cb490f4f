//! Seeded outputs. `SEEDS=5000..9000` tries others.

use std::ops::Range;

use crate::generator;
use crate::readers::{Echo, Outcome, difference, split};

fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return default };
    let (first, end) = range.split_once("..").expect("SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// go-yaml can end a document at `{}` or `[]` and lose the rest of the line, which we refuse.
fn has_text_after_empty_root(output: &[u8]) -> bool {
    let mut lines = output.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.any(|line| matches!(line, [b'{', b'}', _, ..] | [b'[', b']', _, ..]))
}

fn agrees_with_stock(seeds: Range<u64>, mut ours: impl FnMut(&[u8]) -> Outcome) {
    let mut stock = Echo::stock();
    let (mut differences, mut accepted) = (Vec::new(), 0);
    for seed in seeds.clone() {
        let output = generator::output(seed);
        let (theirs, ours) = (stock.read(&output), ours(&output));
        accepted += u64::from(theirs.is_ok());
        if ours.is_err() && has_text_after_empty_root(&output) {
            continue;
        }
        if let Some(difference) = difference(&output, &theirs, &ours) {
            // A mutation can make keys collide, and then stock picks a winner at random.
            if (0..100).all(|_| stock.read(&output).ok() == theirs.clone().ok()) {
                differences.push(format!("seed {seed}\n{difference}"));
            }
        }
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    let percent = 100 * accepted / (seeds.end - seeds.start);
    assert!((30..90).contains(&percent), "{percent}% are valid: both outcomes must be common");
}

#[test]
fn the_library_agrees_with_stock() {
    agrees_with_stock(seeds(0..1500), split);
}

#[test]
fn the_sidecar_agrees_with_stock() {
    let mut sidecar = Echo::outrigger();
    agrees_with_stock(seeds(1500..1900), |output| sidecar.read(output));
}
