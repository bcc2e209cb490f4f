//! `doctor --explain`: what a rule means, and what an error message is likely to mean.

mod argo_cd;
mod outrigger;
mod vague;

use crate::{Rule, rules};

struct Message {
    /// Any of these identifies it. Case, spaces and punctuation do not count.
    marks: &'static [&'static str],
    meaning: &'static str,
    /// The likeliest first.
    causes: &'static [Cause],
}

enum Cause {
    /// A rule, by id.
    Rule(&'static str),
    /// A cause that no file shows, and its fix.
    Other(&'static str, &'static str),
}

/// What Argo CD puts before any error that it repeats.
const CACHED: Message = Message {
    marks: &["(cached)"],
    meaning: "Argo CD is repeating an old error.",
    causes: &[Cause::Other(
        "After three failures it stops trying for an hour, so a fix does not show.",
        "mend the error that follows `(cached)`, then hard-refresh the application",
    )],
};

/// A question that is neither a rule's id nor holds a known message.
#[derive(Debug, thiserror::Error)]
#[error("this is neither a rule nor an error that the doctor knows\nhint: {hint}")]
pub struct UnknownQuestion {
    hint: String,
}

/// Describes the rule with this id, or gives the likely causes of each known error in the text.
pub fn explain(question: &str) -> Result<String, UnknownQuestion> {
    let id = question.trim().to_lowercase();
    if let Some(rule) = rule(&id) {
        return Ok(describe(rule));
    }
    let text = simplified(question);
    let is_in_text =
        |message: &&Message| message.marks.iter().any(|it| text.contains(&simplified(it)));
    let mut found: Vec<_> =
        outrigger::MESSAGES.iter().chain(argo_cd::MESSAGES).filter(is_in_text).collect();
    if found.is_empty() {
        found.extend(vague::MESSAGES.iter().filter(is_in_text));
    }
    // Without its brackets the word is too common.
    found.extend(CACHED.marks.iter().any(|mark| question.contains(mark)).then_some(&CACHED));
    let answers: Vec<_> = found.into_iter().map(list_causes).collect();
    if !answers.is_empty() {
        return Ok(answers.join("\n") + HARD_REFRESH);
    }
    let is_near = |rule: &&Rule| id.len() < 64 && strsim::jaro_winkler(rule.id, &id) > 0.85;
    let nearest = rules().filter(is_near).min_by_key(|rule| strsim::levenshtein(rule.id, &id));
    Err(UnknownQuestion {
        hint: match nearest {
            Some(rule) => format!("did you mean `{}`?", rule.id),
            None => {
                "paste the whole message, or run `outrigger doctor` on the installation's files"
                    .into()
            }
        },
    })
}

const HARD_REFRESH: &str = "
`outrigger doctor PATH` checks the causes that have an id. After any fix, run
`argocd app get APP --hard-refresh`: Argo CD caches errors, even across restarts.
";

fn rule(id: &str) -> Option<&'static Rule> {
    rules().find(|rule| rule.id == id)
}

/// Letters and digits only, since the UI, logs and terminals each quote and wrap in their own way.
fn simplified(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

fn describe(rule: &Rule) -> String {
    let Rule { id, severity, trigger, symptom, fix } = rule;
    let severity = severity.as_str();
    format!(
        "{id} ({severity})\n{trigger}\n  symptom: {symptom}\n  fix: {fix}\n  \
         to silence it: # outrigger: ignore {id}\n"
    )
}

fn list_causes(message: &Message) -> String {
    let causes = message.causes.iter().filter_map(|cause| match cause {
        Cause::Rule(id) => rule(id).map(|rule| (format!("[{id}] {}", rule.trigger), rule.fix)),
        Cause::Other(what, fix) => Some(((*what).to_owned(), *fix)),
    });
    let numbered =
        causes.zip(1..).map(|((what, fix), n)| format!("{n:>3}. {what}\n     fix: {fix}\n"));
    format!("{} Likely causes, in order:\n{}", message.meaning, numbered.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cause_names_a_rule_that_exists() {
        let tables = [outrigger::MESSAGES, argo_cd::MESSAGES, vague::MESSAGES];
        for cause in tables.into_iter().flatten().flat_map(|message| message.causes) {
            if let Cause::Rule(id) = cause {
                assert!(rule(id).is_some(), "{id}");
            }
        }
    }
}
