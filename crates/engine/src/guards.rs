//! Checks for output that would harm a cluster.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use outrigger_yaml::kube::Manifest;
use serde_json::Value;

const CIPHERTEXT: &str = "ENC[AES256_GCM,";
const FINDINGS_SHOWN: usize = 5;

/// One harmful thing in the output. It says where, and never what the text there is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finding {
    /// There is no manifest, so Argo CD would prune every resource.
    Empty,
    /// A document lacks `apiVersion` or `kind`.
    NoObject {
        /// The file or the output, and the line.
        place: String,
    },
    /// The parser passes over some text without an error.
    DroppedText {
        /// The file or the output, and the line.
        place: String,
        /// Why the parser stops before it.
        reason: &'static str,
    },
    /// A Secret or ConfigMap holds a value that SOPS encrypted.
    Ciphertext {
        /// The resource and its field.
        place: String,
    },
    /// A `<path:...#...>` was not replaced.
    Placeholder {
        /// The resource and its field.
        place: String,
    },
}

impl Finding {
    /// The guard's name in logs and metrics.
    pub fn guard(&self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::NoObject { .. } => "no-object",
            Self::DroppedText { .. } => "dropped-text",
            Self::Ciphertext { .. } => "ciphertext",
            Self::Placeholder { .. } => "placeholder",
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Empty => {
                "look for a failed stage of a pipe or a wrong path; if nothing is right, set the application's parameter `allow-empty` to \"true\"."
            }
            Self::NoObject { .. } => {
                "send log text to stderr, and keep other files out of a `directory` source with `exclude`."
            }
            Self::DroppedText { .. } => {
                "separate documents with a line of `---`, and check the indentation there."
            }
            Self::Ciphertext { .. } => {
                "decrypt the file with a pipeline source, and keep its `sops` metadata intact."
            }
            Self::Placeholder { .. } => {
                "add the `vault` step to the pipeline, or check that argocd-vault-plugin runs last."
            }
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str(
                "the output is empty: with no manifests, Argo CD would prune every resource",
            ),
            Self::NoObject { place } => write!(
                f,
                "the document at {place} is no Kubernetes object: it needs apiVersion and kind"
            ),
            Self::DroppedText { place, reason } => {
                write!(f, "the parser would drop the text at {place}: {reason}")
            }
            Self::Ciphertext { place } => write!(
                f,
                "{place} is still SOPS ciphertext (ENC[...]), which would replace the live value"
            ),
            Self::Placeholder { place } => {
                write!(f, "{place} holds an unreplaced <path:...#...> placeholder")
            }
        }
    }
}

/// The findings that stopped a render.
#[derive(Debug, thiserror::Error)]
pub struct Refusal {
    pub(crate) findings: Vec<Finding>,
    /// When the first stage of a pipe failed, only this says why.
    pub(crate) stderr: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = &self.findings[..self.findings.len().min(FINDINGS_SHOWN)];
        let lines: Vec<String> = shown.iter().map(Finding::to_string).collect();
        write!(f, "{}.", lines.join(";\n"))?;
        if self.findings.len() > shown.len() {
            write!(f, " There are {} more.", self.findings.len() - shown.len())?;
        }
        crate::process::write_excerpt(f, &self.stderr)?;
        let mut hints: Vec<&str> = shown.iter().map(Finding::hint).collect();
        hints.dedup();
        hints.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

/// Looks at each manifest in turn.
#[derive(Default)]
pub(crate) struct Inspection {
    findings: Vec<Finding>,
    documents: usize,
}

impl Inspection {
    /// Enough to show that something is wrong, however many documents are.
    const FINDINGS_KEPT: usize = 100;

    pub fn note(&mut self, finding: Finding) {
        if self.findings.len() < Self::FINDINGS_KEPT {
            self.findings.push(finding);
        }
    }

    pub fn inspect(&mut self, manifest: &Manifest, place: &dyn Fn() -> String) {
        let json = &manifest.json;
        match manifest.value() {
            Ok(manifest) => self.document(&manifest, place),
            // JSON is passed on as written, and may hold a number too large for us: the text alone must do.
            Err(_) => {
                self.documents += 1;
                if json.contains(CIPHERTEXT) {
                    self.note(Finding::Ciphertext { place: format!("a value at {}", place()) });
                }
                if !(json.starts_with('{')
                    && json.contains("\"apiVersion\"")
                    && json.contains("\"kind\""))
                {
                    self.note(Finding::NoObject { place: place() });
                }
            }
        }
    }

    pub fn finish(mut self, allow_empty: bool) -> Vec<Finding> {
        if self.documents == 0 && !allow_empty {
            self.findings.push(Finding::Empty);
        }
        self.findings
    }

    fn document(&mut self, manifest: &Value, place: &dyn Fn() -> String) {
        let text = |field: &str| {
            manifest[field]
                .as_str()
                .filter(|text| !text.is_empty() && !text.starts_with(CIPHERTEXT))
        };
        let (Some(_), Some(kind)) = (text("apiVersion"), text("kind")) else {
            self.documents += 1;
            let encrypted =
                manifest["kind"].as_str().is_some_and(|kind| kind.starts_with(CIPHERTEXT));
            return self.note(if encrypted {
                Finding::Ciphertext { place: format!("the document at {}", place()) }
            } else {
                Finding::NoObject { place: place() }
            });
        };
        // Argo CD unpacks a list into its items.
        if let (true, Some(items)) = (kind.ends_with("List"), manifest.get("items")) {
            return items
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|item| self.document(item, place));
        }
        self.documents += 1;
        let metadata = &manifest["metadata"];
        let name = metadata["name"]
            .as_str()
            .filter(|name| !name.starts_with(CIPHERTEXT))
            .unwrap_or("with no name");
        let ignored = metadata["annotations"]["avp.kubernetes.io/ignore"].as_str();
        let keeps_placeholders =
            matches!(ignored, Some("1" | "t" | "T" | "true" | "True" | "TRUE"));
        each_string(manifest, &mut Vec::new(), &mut |field, value| {
            let encoded =
                matches!((kind, field), ("Secret", ["data", _]) | ("ConfigMap", ["binaryData", _]));
            let decoded =
                encoded.then(|| STANDARD.decode(value.replace(['\r', '\n'], "")).ok()).flatten();
            let value = decoded.as_deref().map_or(value.into(), String::from_utf8_lossy);
            let place = || format!("{} of {kind} {name}", field.join("."));
            if matches!(kind, "Secret" | "ConfigMap")
                && field.first() != Some(&"sops")
                && value.contains(CIPHERTEXT)
            {
                self.note(Finding::Ciphertext { place: place() });
            } else if !keeps_placeholders
                && outrigger_placeholders::holds_inline_placeholder(&value)
            {
                self.note(Finding::Placeholder { place: place() });
            }
        });
    }
}

fn each_string<'a>(
    value: &'a Value,
    field: &mut Vec<&'a str>,
    visit: &mut impl FnMut(&[&str], &str),
) {
    match value {
        Value::String(text) => visit(field, text),
        Value::Array(items) => items.iter().for_each(|item| each_string(item, field, visit)),
        Value::Object(entries) => {
            for (key, value) in entries {
                field.push(key);
                each_string(value, field, visit);
                field.pop();
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn guards(manifest: Value) -> Vec<&'static str> {
        let mut inspection = Inspection::default();
        inspection
            .inspect(&Manifest { json: manifest.to_string(), line: 1 }, &|| "line 1".to_owned());
        inspection.finish(false).iter().map(Finding::guard).collect()
    }

    #[test]
    fn a_list_is_judged_by_its_items() {
        assert_eq!(guards(json!({"apiVersion": "v1", "kind": "List", "items": []})), ["empty"]);
        assert_eq!(
            guards(json!({"apiVersion": "v1", "kind": "List", "items": [{"a": 1}]})),
            ["no-object"]
        );
    }

    #[test]
    fn base64_hides_nothing() {
        let secret = |text: &str| json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": STANDARD.encode(text)}});
        assert_eq!(guards(secret("a: ENC[AES256_GCM,data:x]")), ["ciphertext"]);
        assert_eq!(guards(secret("<path:a#b>")), ["placeholder"]);
        assert_eq!(guards(secret("fine")), [""; 0]);
    }

    #[test]
    fn ciphertext_for_an_operator_in_the_cluster_passes() {
        let resource = json!({"apiVersion": "x/v1", "kind": "SopsSecret", "spec": {"a": "ENC[AES256_GCM,data:x]"}});
        assert_eq!(guards(resource), [""; 0]);
    }
}
