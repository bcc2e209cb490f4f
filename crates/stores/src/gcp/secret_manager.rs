//! Reads from GCP Secret Manager.

use reqwest::Method;
use serde::Deserialize;

use super::{call, is_resource};
use crate::address::{Address, is_name};
use crate::error::{Fault, Result};
use crate::request::describe;
use crate::session::Session;
use crate::stores::Location;
use crate::{Secret, SecretRequest, Settings, Value};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SecretVersion {
    name: String,
    version: String,
}

impl Location for SecretVersion {
    const STORE: &'static str = "GCP Secret Manager";

    fn of(request: &SecretRequest, _: &Settings) -> Result<Self> {
        let version = request.version().unwrap_or("latest");
        if !is_resource(&request.path, &["projects", "secrets"]) || !is_name(version, "-_") {
            return Err(Fault::Misconfigured.error(
                format!(
                    "{} does not name a GCP secret",
                    describe(&request.path, request.version())
                ),
                "the path is projects/PROJECT/secrets/ID, and a version is a number or an alias",
            ));
        }
        Ok(Self { name: request.path.clone(), version: version.to_owned() })
    }

    async fn read(&self, session: &Session<'_>) -> Result<Secret> {
        #[derive(Deserialize)]
        struct Body {
            payload: Payload,
        }
        #[derive(Deserialize)]
        struct Payload {
            #[serde(default)]
            data: String,
        }

        let endpoint = Address::from_setting_or(
            session.settings,
            "OUTRIGGER_GCP_SECRET_MANAGER_ENDPOINT",
            "https://secretmanager.googleapis.com",
        )?;
        let url =
            endpoint.join(format!("v1/{}/versions/{}:access", self.name, self.version).split('/'));
        let subject = describe(&self.name, Some(&self.version));
        let role = "roles/secretmanager.secretAccessor";
        let reply = call(session, Self::STORE, &subject, role, |http| {
            http.request(Method::GET, url.clone())
        })
        .await?;
        let payload = reply.base64(&reply.json::<Body>()?.payload.data)?;
        // As in the original, the only key is the secret's own id.
        let id = self.name.rsplit('/').next().unwrap_or_default();
        Ok([(id.to_owned(), Value::Text(payload))].into())
    }
}
