//! Reads from AWS Secrets Manager.

use serde::Deserialize;
use serde_json::json;

use super::{Action, Caller, Region};
use crate::address::segments;
use crate::error::{Fault, Result};
use crate::request::describe;
use crate::secret::{Numbers, from_json};
use crate::session::Session;
use crate::stores::Location;
use crate::{Secret, SecretRequest, Settings, Value};

/// argocd-vault-plugin's choice.
const DEFAULT_REGION: &str = "us-east-2";

const GET_SECRET_VALUE: Action = Action {
    title: "AWS Secrets Manager",
    service: "secretsmanager",
    endpoint_variable: "AWS_ENDPOINT_URL_SECRETS_MANAGER",
    target: "secretsmanager.GetSecretValue",
    grant: "check the sidecar's AWS credentials, and allow them secretsmanager:GetSecretValue on it",
};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SecretId {
    /// A name or an ARN.
    id: String,
    region: Region,
    version: Option<String>,
}

impl Location for SecretId {
    const STORE: &'static str = GET_SECRET_VALUE.title;

    fn of(request: &SecretRequest, settings: &Settings) -> Result<Self> {
        segments(&request.path)?;
        let region = request.path.split(':').nth(3).or(settings.get("AWS_REGION").map(str::trim));
        Ok(Self {
            id: request.path.clone(),
            region: Region::parse(region.unwrap_or(DEFAULT_REGION))?,
            version: request.version().map(str::to_owned),
        })
    }

    async fn read(&self, session: &Session<'_>) -> Result<Secret> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Body {
            secret_string: Option<String>,
            secret_binary: Option<String>,
        }

        let version = self.version.as_deref();
        let body = match version {
            None => json!({"SecretId": self.id}),
            Some("AWSCURRENT" | "AWSPREVIOUS") => {
                json!({"SecretId": self.id, "VersionStage": version})
            }
            Some(_) => json!({"SecretId": self.id, "VersionId": version}),
        };
        let subject = format!("{} in {}", describe(&self.id, version), self.region.0);
        let caller = Caller { region: &self.region, profile: None, role: None };
        let reply = GET_SECRET_VALUE.call(session, caller, &subject, &body).await?;
        match reply.json()? {
            Body { secret_string: Some(json), .. } => {
                from_json(&json, Numbers::Floats).ok_or_else(|| {
                    Fault::Misconfigured.error(
                        format!("the AWS secret {subject} is not a JSON object"),
                        "store it as key/value pairs, or as a binary secret",
                    )
                })
            }
            Body { secret_binary: Some(encoded), .. } => {
                Ok([("SecretBinary".to_owned(), Value::Bytes(reply.base64(&encoded)?))].into())
            }
            _ => Err(reply.nonsense()),
        }
    }
}
