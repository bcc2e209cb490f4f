//! The manual's table of rules is the code's.

use outrigger_doctor::rules;

#[test]
fn the_manual_lists_every_rule_as_the_code_has_it() {
    let row = |rule: &outrigger_doctor::Rule| {
        let (id, severity) = (rule.id, rule.severity.as_str());
        format!("| `{id}` | {severity} | {} | {} | {} |\n", rule.trigger, rule.symptom, rule.fix)
    };
    let head =
        "| Rule | Severity | Fires when | Symptom | Fix |\n| --- | --- | --- | --- | --- |\n";
    let table = format!("{head}{}", rules().map(row).collect::<String>());
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/doctor.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    assert!(manual.ends_with(&table), "docs/doctor.md must end with:\n{table}");
}
