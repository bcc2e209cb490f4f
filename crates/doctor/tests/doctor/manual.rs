//! The manual's rules and messages are the code's.

use outrigger_doctor::{explain, rules};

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

#[test]
fn every_message_on_the_troubleshooting_page_is_explained() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/troubleshooting.md");
    let page = std::fs::read_to_string(page).unwrap();
    let cells = page.lines().filter_map(|row| row.strip_prefix("| ")?.split(" | ").next());
    let messages: Vec<_> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(messages.len() > 20, "{messages:?}");
    for message in messages.into_iter().filter(|message| *message != "(cached)") {
        let answer = explain(message).expect(message);
        let cached = explain(&format!("Manifest generation error (cached): {message}")).unwrap();
        assert_eq!(cached.lines().next(), answer.lines().next());
        assert!(cached.contains("repeating an old error"), "{cached}");
    }
}
