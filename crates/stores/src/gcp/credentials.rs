//! Finds Google credentials: sops's two variables, then the application default ones.

use std::path::Path;

use reqsign_google::{
    AuthorizedUserCredentialProvider, Credential, ServiceAccountTokenCredentialProvider,
    StaticCredentialProvider, VmMetadataCredentialProvider,
};
use serde::Deserialize;
use serde_json::Value;
use zeroize::Zeroizing;

use crate::Settings;
use crate::cache::{Fingerprint, Lease};
use crate::error::{Fault, Result, StoreError};
use crate::net::Http;
use crate::session::{Login, Token, token};
use crate::settings::read_credential;
use crate::signing::{self, provide};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TOKEN_URI: &str = "https://oauth2.googleapis.com/token";
const SET_UP: &str =
    "bind the service account with Workload Identity, or set GOOGLE_APPLICATION_CREDENTIALS";

enum Source<'a> {
    AccessToken(&'a str),
    /// A service account's key, an external account, or a user's login.
    Json(Zeroizing<String>),
    /// Workload Identity on GKE, or a machine's own account.
    Metadata,
}

pub(super) struct Identity<'a> {
    settings: &'a Settings,
    http: &'a Http,
    source: Source<'a>,
}

impl<'a> Identity<'a> {
    pub fn find(settings: &'a Settings, http: &'a Http) -> Result<Self> {
        let file = |path: &Path| read_credential(path, "the Google credentials").map(Source::Json);
        let source = if let Some(path_or_json) = settings.get("GOOGLE_CREDENTIALS") {
            // What is not a file is never quoted as a path: it may be a mangled key.
            let path = Path::new(path_or_json);
            if path.exists() { file(path)? } else { Source::Json(path_or_json.to_owned().into()) }
        } else if let Some(token) = settings.get("GOOGLE_OAUTH_ACCESS_TOKEN") {
            Source::AccessToken(token.trim())
        } else if let Some(path) = settings.get("GOOGLE_APPLICATION_CREDENTIALS") {
            file(Path::new(path))?
        } else if let Some(path) =
            settings.home_file(".config/gcloud/application_default_credentials.json")
        {
            file(&path)?
        } else {
            Source::Metadata
        };
        Ok(Self { settings, http, source })
    }

    async fn exchange(&self, json: &str) -> Result<Credential> {
        let (settings, http) = (self.settings, self.http.for_service("Google's token service"));
        let (subject, grant) = (
            "the Google login",
            "check that the key or identity pool in the credentials is still valid",
        );
        let file: Value = serde_json::from_str(json).map_err(malformed)?;
        let field = |name| file.get(name).and_then(Value::as_str);
        // reqsign would not take the token endpoint from the file, as Google's clients do.
        let token_uri = field("token_uri").unwrap_or(TOKEN_URI);
        match field("type").ok_or_else(|| malformed(()))? {
            "service_account" => {
                let provider = ServiceAccountTokenCredentialProvider::new(
                    Deserialize::deserialize(&file).map_err(malformed)?,
                );
                let provider =
                    provider.with_scope(SCOPE).with_token_uri(token_uri).map_err(malformed)?;
                provide(provider, settings, http, subject, grant).await
            }
            "authorized_user" => {
                let provider = AuthorizedUserCredentialProvider::new(
                    Deserialize::deserialize(&file).map_err(malformed)?,
                );
                provide(
                    provider.with_token_uri(token_uri).map_err(malformed)?,
                    settings,
                    http,
                    subject,
                    grant,
                )
                .await
            }
            _ => {
                provide(
                    StaticCredentialProvider::new(json).with_scope(SCOPE),
                    settings,
                    http,
                    subject,
                    grant,
                )
                .await
            }
        }
    }

    async fn metadata(&self) -> Result<Credential> {
        let provider = VmMetadataCredentialProvider::new().with_scope(SCOPE);
        let http = self.http.for_metadata("Google's metadata service");
        provide(provider, self.settings, http, "the workload's token", SET_UP)
            .await
            .map_err(|error| error.of_last_resort("Google", SET_UP))
    }
}

impl Login for Identity<'_> {
    type Credential = Token;

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(match &self.source {
            Source::AccessToken(token) => ["google token", token],
            Source::Json(json) => ["google json", json],
            Source::Metadata => {
                ["google metadata", self.settings.get("GCE_METADATA_HOST").unwrap_or_default()]
            }
        })
    }

    async fn log_in(&self) -> Result<Lease<Token>> {
        let credential = match &self.source {
            Source::AccessToken(text) => {
                return Ok(Lease { value: token(*text), lifetime: signing::lifetime(None) });
            }
            Source::Json(json) => self.exchange(json).await?,
            Source::Metadata => self.metadata().await?,
        };
        let issued = credential.token.ok_or_else(|| malformed(()))?;
        Ok(Lease {
            value: token(issued.access_token),
            lifetime: signing::lifetime(issued.expires_at),
        })
    }
}

/// Drops the reason, which may quote a key.
fn malformed<E>(_reason: E) -> StoreError {
    Fault::Misconfigured.error(
        "the Google credentials are not a valid credentials file",
        "check GOOGLE_CREDENTIALS (a path or JSON) and GOOGLE_APPLICATION_CREDENTIALS (a path)",
    )
}
