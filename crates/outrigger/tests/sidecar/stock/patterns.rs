//! `fileName` and `find.glob` match the same applications. An error of the stock sidecar counts
//! as a miss, which is how the repo-server's discovery takes it.

use std::collections::BTreeSet;

use fastrand::Rng;
use outrigger_testkit::argocd::{Archive, ArchiveBuilder, Call, Launch, Sidecar, generating};
use serde_json::json;

use crate::support::*;

#[derive(Debug, Clone, Copy)]
enum Dialect {
    FileName,
    Glob,
}

impl Dialect {
    fn rule(self, pattern: &str) -> String {
        let rule = match self {
            Self::FileName => json!({"fileName": pattern}),
            Self::Glob => json!({"find": {"glob": pattern}}),
        };
        format!("discover: {rule}")
    }

    fn spec(self, pattern: &str) -> String {
        generating(&print_config_map("matched")) + &self.rule(pattern)
    }

    /// One outrigger, with the plugin `pN` for the Nth pattern. It renders nothing, quickly.
    fn ours(self, patterns: &[impl AsRef<str>]) -> Sidecar {
        let nothing = "pipeline: [directory: {recurse: false, include: nothing}]\nguards: warn\n";
        let add = |launch: Launch, (n, pattern): (usize, &str)| {
            launch.plugin(&format!("p{n}"), format!("{nothing}{}", self.rule(pattern)))
        };
        patterns.iter().map(AsRef::as_ref).enumerate().fold(outrigger(), add).start()
    }
}

/// Verdicts that differ, and a count that shows that the comparison is not an empty one.
#[derive(Default)]
struct Tally {
    differences: Vec<String>,
    matches: usize,
    misses: usize,
}

impl Tally {
    fn compare(&mut self, case: String, stock: (&Sidecar, Call), ours: (&Sidecar, usize, Call)) {
        let expected = stock.0.named(PLUGIN).matches(&stock.1).outcome;
        let matches = expected.as_ref().is_ok_and(|verdict| verdict.supported);
        let actual = ours.0.named(&format!("p{}", ours.1)).generate(&ours.2).outcome;
        *if matches { &mut self.matches } else { &mut self.misses } += 1;
        if actual.is_ok() != matches {
            self.differences.push(format!("{case}: stock {expected:?}, ours {actual:?}"));
        }
    }

    #[track_caller]
    fn assert_agreement(self) {
        assert!(self.differences.is_empty(), "{}", self.differences.join("\n"));
        assert!(self.matches > 20 && self.misses > 20, "{} to {}", self.matches, self.misses);
    }
}

const APPS: [&str; 12] = [
    "flat",
    "upper",
    "hidden",
    "one",
    "two",
    "hollow",
    "empty",
    "linked",
    "dangling",
    "literal",
    "nested/app",
    "absent",
];

fn fixed_tree() -> Archive {
    let files = [
        "flat/a.yaml",
        "upper/A.YAML",
        "hidden/.sub/.a.yaml",
        "hidden/.b.yaml",
        "one/sub/a.yaml",
        "two/sub/deep/b.yml",
        "literal/{a,b}.yaml",
        "literal/?.yaml",
        "literal/[a-c].yaml",
        "literal/x[",
        "nested/a.yaml",
        "nested/app/x.yaml",
    ];
    let folders = ["hollow", "hollow/a.yaml", "empty", "linked", "dangling"];
    let builder = folders.into_iter().fold(ArchiveBuilder::new(), ArchiveBuilder::folder);
    let builder = files.into_iter().fold(builder, |builder, file| builder.file(file, ""));
    builder.symlink("linked/sub", "../one/sub").symlink("dangling/a.yaml", "absent").finish()
}

fn compare_fixed(dialect: Dialect, patterns: &[&str]) {
    let (archive, ours) = (fixed_tree(), dialect.ours(patterns));
    let mut tally = Tally::default();
    for (n, pattern) in patterns.iter().enumerate() {
        let stock = Sidecar::stock().plugin(PLUGIN, dialect.spec(pattern)).start();
        for app in APPS {
            let call = || Call::new(&archive, app);
            tally.compare(format!("{pattern} in {app}"), (&stock, call()), (&ours, n, call()));
        }
    }
    tally.assert_agreement();
}

const FIXED: [&str; 15] = [
    "./a.yaml",
    "*.yaml",
    "/sub/",
    "sub/*",
    "*/*.yaml",
    "**/*.y*ml",
    "**.yaml",
    "sub/**",
    "{a,b}.yaml",
    "{sub/a,*}.y*",
    "?.yaml",
    "[a-c].yaml",
    "[!x].y*",
    "[^x]\\.y*",
    "../app/../*.yaml",
];

#[test]
fn file_name_on_fixed_patterns() {
    compare_fixed(Dialect::FileName, &FIXED);
}

#[test]
fn glob_on_fixed_patterns() {
    compare_fixed(Dialect::Glob, &FIXED);
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn random_pattern(rng: &mut Rng) -> String {
    let atoms =
        ["a", "b", "a", ".y", "*", "*", "*", "?", "[a-b]", "[^a]", "{a,b}", "{b/a,.y}", "\\a"];
    let segment = |rng: &mut Rng| match rng.u8(..6) {
        0 => "**".to_owned(),
        _ => (0..rng.usize(1..=2)).map(|_| pick(rng, &atoms)).collect(),
    };
    (0..rng.usize(1..=3)).map(|_| segment(rng)).collect::<Vec<_>>().join("/")
}

fn random_tree(rng: &mut Rng) -> Archive {
    let mut files = BTreeSet::new();
    for _ in 0..rng.usize(2..12) {
        let folders: String =
            (0..rng.usize(..4)).map(|_| pick(rng, &["a/", "b/", ".y/"])).collect();
        files.insert(format!("app/{folders}{}", pick(rng, &["aa", "ab", "a.y", "c", "?", "é"])));
    }
    Archive::of_files(files.into_iter().map(|file| (file, "")))
}

/// The stock sidecar reads the application's own path as part of the pattern. That fault lets one
/// process of it judge any number of patterns: its rule is `.`, and the pattern is in the path.
fn compare_seeded(dialect: Dialect, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let patterns: Vec<_> = (0..100).map(|_| random_pattern(rng)).collect();
    let stock = Sidecar::stock().plugin(PLUGIN, dialect.spec(".")).start();
    let (ours, mut tally) = (dialect.ours(&patterns), Tally::default());
    for tree in 0..4 {
        let archive = random_tree(rng);
        for (n, pattern) in patterns.iter().enumerate() {
            tally.compare(
                format!("{pattern} in tree {tree}"),
                (&stock, Call::new(&archive, &format!("app/{pattern}"))),
                (&ours, n, Call::new(&archive, "app")),
            );
        }
    }
    tally.assert_agreement();
}

#[test]
fn file_name_on_seeded_patterns() {
    compare_seeded(Dialect::FileName, 1);
}

#[test]
fn glob_on_seeded_patterns() {
    compare_seeded(Dialect::Glob, 2);
}

#[test]
fn only_the_first_kind_of_rule_that_is_set_counts() {
    let rules = [
        "{fileName: absent, find: {glob: '*', command: [echo, found]}}",
        "{find: {glob: '*.absent', command: [echo, found]}}",
    ];
    for rule in rules {
        let [stock, ours] = super::both(&format!("{}discover: {rule}", generating("cat cm.yaml")));
        assert!(!stock.named(PLUGIN).matches(&call(&web())).ok().supported);
        assert_explains(&generate(&ours, &web()).error(), &["absent"]);
    }
}

#[test]
fn unlike_on_the_stock_sidecar_the_applications_own_path_is_not_a_pattern() {
    for (dialect, app) in [(Dialect::FileName, "odd[1]"), (Dialect::Glob, "br{a,b}")] {
        let [stock, ours] = super::both(&dialect.spec("*.yaml"));
        let archive = Archive::of_files([(format!("{app}/a.yaml"), "")]);
        let call = Call::new(&archive, app);
        assert!(!stock.named(PLUGIN).matches(&call).outcome.is_ok_and(|it| it.supported));
        assert_eq!(names(&ours.named(PLUGIN).generate(&call).ok()), ["matched"]);
    }
}

#[test]
fn unlike_on_the_stock_sidecar_a_pattern_cannot_leave_the_repository() {
    for dialect in [Dialect::FileName, Dialect::Glob] {
        let [stock, ours] = super::both(&dialect.spec("../../../*"));
        assert!(stock.named(PLUGIN).matches(&call(&web())).ok().supported);
        assert_explains(&generate(&ours, &web()).error(), &["../../../*"]);
    }
}
