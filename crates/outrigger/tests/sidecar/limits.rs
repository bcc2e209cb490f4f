//! Each limit refuses what is over it, names itself, and lets the rest through.

use std::time::Duration;

use outrigger_testkit::argocd::{Archive, ArchiveBuilder, Method};

use crate::support::*;

/// Tries the limit as a flag and as a variable, on a command plugin and on a pipeline.
fn assert_limit(flag: &str, value: &str, under: &Archive, over: &Archive) {
    let variable = format!("OUTRIGGER{}", flag[1..].replace('-', "_").to_uppercase());
    let by_flag = running("cat cm.yaml").args([flag, value]);
    let by_variable = outrigger().plugin(PLUGIN, "pipeline: [directory]").env(&variable, value);
    for sidecar in [by_flag.start(), by_variable.start()] {
        assert_explains(&generate(&sidecar, over).error(), &[flag]);
        assert_eq!(names(&generate(&sidecar, under).ok()), ["web"]);
        assert_unharmed(&sidecar);
    }
}

fn web_with(more: &str) -> Archive {
    Archive::of_files([("apps/web/cm.yaml", config_map("web") + more)])
}

fn web_and(more: impl FnOnce(ArchiveBuilder) -> ArchiveBuilder) -> Archive {
    let builder = ArchiveBuilder::new().folder("apps").folder("apps/web");
    more(builder.file("apps/web/cm.yaml", config_map("web"))).finish()
}

#[test]
fn max_archive_bytes_counts_what_is_unpacked() {
    let of = |size| web_and(|archive| archive.zeros("a", size).zeros("b", size));
    assert_limit("--max-archive-bytes", "1000000", &of(450_000), &of(550_000));
}

#[test]
fn max_files_counts_folders_and_links_too() {
    let of = |count| {
        web_and(|archive| {
            (0..count).fold(archive, |archive, n| {
                let folder = format!("folder-{n}");
                archive.folder(&folder).symlink(&format!("link-{n}"), &folder)
            })
        })
    };
    assert_limit("--max-files", "100", &of(45), &of(55));
}

#[test]
fn max_output_bytes() {
    let of = |size| web_with(&format!("data: {{a: {}}}", "x".repeat(size)));
    assert_limit("--max-output-bytes", "100000", &of(90_000), &of(110_000));
}

#[test]
fn max_output_bytes_follows_the_grpc_message_limit_and_counts_the_reply() {
    let sidecar = running("cat cm.yaml").env("ARGOCD_GRPC_MAX_SIZE_MB", "1").start();
    // Each `<` becomes six bytes of JSON.
    let of = |count| web_with(&format!("data: {{a: '{}'}}", "<".repeat(count)));
    generate(&sidecar, &of(100_000)).ok();
    assert_explains(&generate(&sidecar, &of(200_000)).error(), &["--max-output-bytes"]);
}

#[test]
fn max_alias_bytes() {
    let of = |count| web_with(&format!("a: &a {}\nb: [{}]", "x".repeat(1000), "*a,".repeat(count)));
    assert_limit("--max-alias-bytes", "50000", &of(40), &of(60));
}

#[test]
fn max_nesting() {
    let of = |depth| web_with(&format!("a: {}{}", "[".repeat(depth), "]".repeat(depth)));
    assert_limit("--max-nesting", "20", &of(15), &of(25));
}

#[test]
fn by_default_deep_nesting_is_refused_before_it_overflows_the_stack() {
    let sidecar = running("cat cm.yaml").start();
    let nested = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    for output in [format!("a: {nested}"), format!("{{\"a\": {nested}}}")] {
        let archive = Archive::of_files([("apps/web/cm.yaml", output)]);
        assert_explains(&generate(&sidecar, &archive).error(), &["--max-nesting"]);
    }
    assert_unharmed(&sidecar);
}

#[test]
fn max_concurrent_queues_a_call_until_its_deadline_and_then_says_so() {
    let script = format!("echo >> $HOME/started; {WAIT}; cat cm.yaml");
    let sidecar = running(&script).args(["--max-concurrent", "1"]).start();
    let (mut first, archive) = (sidecar.named(PLUGIN), heavy_web());
    first.upload(Method::Generate, &call(&archive));
    await_note(&sidecar, "started");

    let hurried = call(&archive).deadline(Duration::from_secs(3));
    assert_explains(&sidecar.named(PLUGIN).generate(&hurried).error(), &["--max-concurrent"]);
    sidecar.named(PLUGIN).check().ok();
    release(&sidecar);
    assert_eq!(names(&first.generated().ok()), ["web"]);
    assert_unharmed(&sidecar);
}

#[test]
fn memory_does_not_grow_with_the_archive() {
    let sidecar = running("cat cm.yaml").plugin("files", "pipeline: [directory]").start();
    let peak_after = |archive: &Archive| {
        for plugin in [PLUGIN, "files"] {
            sidecar.named(plugin).generate(&call(archive)).ok();
        }
        sidecar.peak_memory()
    };
    let before = peak_after(&heavy_web());
    let after = peak_after(&web_and(|archive| archive.zeros("large", 150 << 20)));
    assert!(after < before + (32 << 20), "the peak grew from {before} to {after} bytes");
}

#[test]
fn a_limit_that_makes_no_sense_is_a_wrong_call() {
    for args in [["--max-files", "many"], ["--max-concurrent", "0"]] {
        let (status, log) = running("true").args(args).refusal();
        assert_eq!(status.code(), Some(2), "{log}");
        assert_holds(&log, &[args[0]]);
    }
}
